"""What binds every harvest, whatever its profile says: owners' wishes and known traps."""

from dataclasses import dataclass, field

SHORTEST_REST, LONGEST_REST = 0.1, 600
"""The seconds that a slow-down may ask for."""


@dataclass(frozen=True, kw_only=True)
class Ban:
    """An entry in the do-not-harvest list."""

    pattern: str
    """A URL pattern, as in a permission."""
    reason: str


@dataclass(frozen=True, kw_only=True)
class SlowDown:
    pattern: str
    """A host, or `*.` and a domain."""
    seconds: float
    """The least time from the end of one request to the start of the next."""
    reason: str


@dataclass(frozen=True, kw_only=True)
class Trap:
    expression: str
    """Matches the whole URL, as a profile's `exclude` does."""
    reason: str


@dataclass(frozen=True, kw_only=True)
class Restrictions:
    version: str = ""
    """Differs whenever the lists do."""
    bans: list[Ban] = field(default_factory=list)
    slow_downs: list[SlowDown] = field(default_factory=list)
    traps: list[Trap] = field(default_factory=list)
