"""The secrets that have been issued to hosts, and their rotation."""
