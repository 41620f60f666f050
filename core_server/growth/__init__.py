"""Bounds on the tables that would otherwise only grow. docs/growth.md has them all."""
