"""Backups of the database: dumping and loading it, the folders that hold them, and the record of runs."""
