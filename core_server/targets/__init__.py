"""Targets: what to harvest, under which permissions."""
