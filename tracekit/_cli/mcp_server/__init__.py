"""The commands as tools of the Model Context Protocol. A reply is what its command prints."""
