"""Fetching again what a result lacks: by a staged repair, by one click, or by itself."""
