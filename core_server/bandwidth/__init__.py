"""The weekly table of bandwidth limits."""
