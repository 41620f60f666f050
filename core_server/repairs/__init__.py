"""Repairs: changes staged on a result, and applied as a derived result that leaves it as it was."""
