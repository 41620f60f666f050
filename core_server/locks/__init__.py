"""Locks for work that has no row of its own to lock."""
