"""URL patterns. They live in the common package, because agents read exclusions in the same way."""

from harvestry_common.url_patterns import Pattern, hosts_above

__all__ = ["Pattern", "hosts_above"]
