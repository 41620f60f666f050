"""What a crawl tells the curator about its scope, while it runs and at its end."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

MOST_CUTS = 20
MOST_MOVES = 1000


@dataclass(frozen=True)
class RuleCount:
    rule: str
    urls: int


@dataclass(frozen=True)
class Cut:
    """A place where a trap, a quota or the limit on sub-domains left URLs out."""

    rule: str
    place: str
    urls: int
    example: str


@dataclass(frozen=True)
class Move:
    """A seed that redirects to another host, which is then in scope. A change of `www.` is no move."""

    seed: str
    destination: str


@dataclass(frozen=True, kw_only=True)
class Findings:
    rules: list[RuleCount] = field(default_factory=list)
    """How many URLs each rule left out, the most first."""
    cuts: list[Cut] = field(default_factory=list)
    """The largest first."""
    moves: list[Move] = field(default_factory=list)
    more_moves: int = 0
    """How many there was no room for."""

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            rules=[RuleCount(**each) for each in stored.get("rules", ())],
            cuts=[Cut(**each) for each in stored.get("cuts", ())],
            moves=[Move(**each) for each in stored.get("moves", ())],
            more_moves=stored.get("more_moves", 0),
        )
