"""The pages, for a report file and for the server, from one set of templates."""
