"""Targets from spreadsheets and lists, and back."""
