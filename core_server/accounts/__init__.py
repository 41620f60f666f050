"""Agencies, users, roles and logins."""
