"""The pages, as one file (`file`) and for the server, from one set of templates."""
