"""Harvests, their attempts and their results."""
