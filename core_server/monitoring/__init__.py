"""Watching the agents, and alerting those who manage them."""
