"""Notes that curators leave on records."""
