"""Giving due harvests to agents."""
