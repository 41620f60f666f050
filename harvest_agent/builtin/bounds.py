"""How large and how long one transfer may grow, so that an endless one cannot use up the harvest."""

import math
from dataclasses import dataclass

from harvestry_common.profile import Profile

# A transfer has this long, and a second more for every so many bytes: enough for a film, not for a drip.
TRANSFER_SECONDS, BYTES_PER_EXTRA_SECOND = 1200, 10_000
# The slowest drips are cut sooner: after this many time-outs' worth, and a second for every so many bytes.
DRIP_TIMEOUTS, DRIP_BYTES_PER_SECOND = 6, 100
UNSIZED_SECONDS = 3600
UNSIZED_LEAST, UNSIZED_MOST = 64 * 10**6, 2500 * 10**6

_LIVE_TYPES = ("text/event-stream", "multipart/x-mixed-replace")


@dataclass(frozen=True, slots=True)
class Bounds:
    size: float
    seconds: float = math.inf
    why: str = ""
    """Ends the sentence "URL was cut short, …". Empty if the curator need not be told."""


UNBOUNDED = Bounds(math.inf)
AUXILIARY = Bounds(1024 * 1024)
"""For robots.txt and login pages."""
LIVE = Bounds(16 * 10**6, 30, "because it is a live stream. Its beginning is kept.")


def bounds_for(fields: dict[str, str], profile: Profile) -> Bounds:
    if "icy-name" in fields or "icy-br" in fields or fields.get("content-type", "").startswith(_LIVE_TYPES):
        return Bounds(min(LIVE.size, profile.max_file_size or math.inf), LIVE.seconds, LIVE.why)
    if profile.max_file_size:
        return Bounds(profile.max_file_size, why="at the largest size for one file (max_file_size).")
    budget = profile.max_bytes or math.inf
    length = "" if "transfer-encoding" in fields else fields.get("content-length", "")
    if len(length) < 19 and length.isdecimal() and int(length) <= budget:
        return UNBOUNDED
    return Bounds(
        min(max(budget / 4, UNSIZED_LEAST), UNSIZED_MOST),
        UNSIZED_SECONDS,
        "because it might have used up the whole harvest. To take more of it, set max_file_size.",
    )


def seconds_allowed(size: int, timeout: float) -> float:
    """For a transfer that has brought `size` bytes."""
    dripping = DRIP_TIMEOUTS * timeout
    return min(
        max(TRANSFER_SECONDS, dripping) + size / BYTES_PER_EXTRA_SECOND,
        dripping + size / DRIP_BYTES_PER_SECOND,
    )
