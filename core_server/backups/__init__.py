"""The record of backups, and the hold that each puts on removals."""
