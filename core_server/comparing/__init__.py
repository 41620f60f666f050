"""Comparing a harvest with the previous one, or with its target's reference harvest."""
