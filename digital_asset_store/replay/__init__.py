"""Showing captures in a browser, cut off from the live web."""
