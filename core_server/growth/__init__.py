"""Bounds on the tables that would otherwise only grow. docs/operating/growth.md has them all."""
