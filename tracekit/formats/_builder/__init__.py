"""The run builder: what a reader says happened becomes events."""
