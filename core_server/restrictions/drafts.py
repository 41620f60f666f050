"""Checking what is typed or imported for the do-not-harvest list and the slow-down list."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from core_server import text
from core_server.restrictions.models import Kind
from harvestry_common.errors import Invalid
from harvestry_common.restrictions import LONGEST_REST, SHORTEST_REST
from harvestry_common.url_patterns import Pattern, parse_listed

REASON_LENGTH = 500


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
    return parse_listed(typed, whole_host=kind is Kind.SLOW_DOWN)


def read_seconds(typed: str) -> float:
    """No rest reaches a thousand seconds, so a comma can only be a decimal one."""
    try:
        return float(typed.strip().removesuffix("s").replace(",", "."))
    except ValueError:
        raise Invalid("Give the rest as a number of seconds, such as 5 or 0.5.", field="seconds") from None
