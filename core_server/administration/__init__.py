"""What administrators do that reaches into every feature."""
