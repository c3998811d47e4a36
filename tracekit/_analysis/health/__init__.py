"""What goes wrong, what is slow, what wastes money and what changed. It needs no grades."""
