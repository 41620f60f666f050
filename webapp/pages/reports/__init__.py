"""Reports and their mailings."""
