"""Durable steps: whatever must happen later, and must not be forgotten."""
