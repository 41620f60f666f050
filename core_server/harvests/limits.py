"""The limits that can be amended: how much of each is used, and how far the rest would reach."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from core_server.harvests.models import Attempt
from harvestry_common import wording


@dataclass(frozen=True)
class Limit:
    setting: str
    label: str
    amount: Callable[[Any], str]
    used_by: Callable[[Attempt], float] | None = None
    """None for one that keeps some URLs out, rather than end the crawl. That can only be raised."""

    def shown(self, value: int) -> str:
        return self.amount(value) if value else "no limit"


def _documents(attempt: Attempt) -> int:
    # The limit counts neither robots.txt, which is in the one, nor URLs without an answer, in the other.
    return min(attempt.downloaded, attempt.done)


LIMITS = {
    each.setting: each
    for each in (
        Limit(
            "max_documents", "document limit", lambda count: wording.counted(count, "document"), _documents
        ),
        Limit("max_bytes", "size limit", wording.size, lambda attempt: attempt.bytes),
        Limit("max_time", "time limit", wording.duration, lambda attempt: attempt.seconds),
        Limit("max_hops", "link depth", lambda count: wording.counted(count, "hop")),
        Limit(
            "max_domain_documents",
            "document limit per domain",
            lambda count: wording.counted(count, "document"),
        ),
        Limit("max_domain_bytes", "size limit per domain", wording.size),
    )
}


@dataclass(frozen=True)
class Outlook:
    """How far a crawl would get under some settings, if it went on at its average size and pace."""

    limit: Limit | None
    """The first that it would meet. None if it has none, or there is nothing to judge by yet."""
    is_reached: bool = False
    documents: int = 0
    """How many more it would take until then."""
    bytes: float = 0
    seconds: float = 0


def outlook_of(attempt: Attempt, settings: Mapping[str, Any]) -> Outlook:
    done, room = _documents(attempt), {}
    for limit in LIMITS.values():
        if not limit.used_by:
            continue
        allowed, used = settings[limit.setting], limit.used_by(attempt)
        if 0 < allowed <= used:
            return Outlook(limit, is_reached=True)
        if allowed and used and done:
            room[limit] = (allowed - used) * done / used
    if not room:
        return Outlook(None)
    limit, more = min(room.items(), key=lambda each: each[1])
    return Outlook(
        limit, documents=int(more), bytes=more * attempt.bytes / done, seconds=more * attempt.seconds / done
    )
