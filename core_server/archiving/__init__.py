"""Submitting an endorsed result to the digital archive."""
