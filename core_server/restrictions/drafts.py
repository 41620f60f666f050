"""Checking what is typed or imported for the do-not-harvest list and the slow-down list."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from core_server import text
from core_server.restrictions.models import Kind
from harvestry_common.errors import Invalid
from harvestry_common.restrictions import LONGEST_REST, SHORTEST_REST
from harvestry_common.url_patterns import Pattern

REASON_LENGTH = 500

_LONGEST_HOST = 253
_LONGEST_PATTERN = 2000


@dataclass(frozen=True, kw_only=True)
class Terms:
    reason: str
    dated: date
    seconds: float = 0

    def checked(self, kind: Kind) -> dict[str, Any]:
        """As an entry's columns."""
        reason = text.line(
            self.reason, field="reason", called="the reason", required=True, limit=REASON_LENGTH
        )
        if kind is Kind.BAN:
            return {"reason": reason, "dated": self.dated}
        if not SHORTEST_REST <= self.seconds <= LONGEST_REST:
            raise Invalid(f"Give a rest of {SHORTEST_REST} to {LONGEST_REST} seconds.", field="seconds")
        return {"reason": reason, "dated": self.dated, "seconds": self.seconds}


def read_pattern(kind: Kind, typed: str) -> Pattern:
    if len(typed) > _LONGEST_PATTERN:
        raise Invalid(f"A site takes at most {_LONGEST_PATTERN:,} characters. Give a folder above it.")
    if "@" in typed.rpartition("://")[2].partition("/")[0]:
        raise Invalid("That is a mail address, or holds a login. Give the site alone, such as example.org.")
    pattern = Pattern.parse(typed)
    if len(pattern.host) > _LONGEST_HOST:
        raise Invalid(f"A host name has at most {_LONGEST_HOST} characters. Check the address.")
    if any(mark in pattern.host for mark in ",;") or "" in pattern.host.split("."):
        raise Invalid(f"{pattern} is no host name. Put each site on a line of its own, without commas.")
    # Any word would pass for a host, and leave the site that was meant unlisted.
    if not any(mark in typed for mark in ".:"):
        raise Invalid(f"“{typed.strip()}” has no domain. Write a site such as example.org.")
    if kind is Kind.SLOW_DOWN and (pattern.path or pattern.port):
        whole = Pattern(pattern.host, subdomains=pattern.subdomains)
        raise Invalid(f"A slow-down holds for a whole host, so write {whole} without a port or a folder.")
    return pattern


def read_seconds(typed: str) -> float:
    """No rest reaches a thousand seconds, so a comma can only be a decimal one."""
    try:
        return float(typed.strip().removesuffix("s").replace(",", "."))
    except ValueError:
        raise Invalid("Give the rest as a number of seconds, such as 5 or 0.5.", field="seconds") from None
