"""Bounds on the tables that would otherwise only grow. docs/operating/limits.md has them all."""
