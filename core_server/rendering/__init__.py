"""Render jobs: screenshots, and loading archived pages so that replay notes what they miss."""
