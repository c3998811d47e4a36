"""How often the selected runs pass, and what they use."""
