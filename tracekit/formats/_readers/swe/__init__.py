"""mini-swe-agent and SWE-agent, with the SWE-bench results that lie beside their logs."""
