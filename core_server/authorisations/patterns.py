"""URL patterns. They live in the common package, because agents read exclusions in the same way."""

from collections.abc import Sequence

from harvestry_common.errors import Invalid
from harvestry_common.url_patterns import Pattern, hosts_above

__all__ = ["Pattern", "clean_patterns", "hosts_above", "title_for"]

MAX_PATTERNS = 1000


def clean_patterns(texts: Sequence[str]) -> list[str]:
    """Each in its usual spelling, and once."""
    if not texts:
        raise Invalid("Give at least one URL pattern, such as example.org.", field="patterns")
    if len(texts) > MAX_PATTERNS:
        raise Invalid(f"Give at most {MAX_PATTERNS:,} patterns.", field="patterns")
    return list(dict.fromkeys(str(Pattern.parse(each)) for each in texts))


def title_for(patterns: Sequence[str]) -> str:
    return patterns[0][:180] + (f" and {len(patterns) - 1} more" if len(patterns) > 1 else "")
