"""Groups of targets."""
