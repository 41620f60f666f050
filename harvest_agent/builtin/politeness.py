"""How hard one host may be pressed. The figures are those of the Web Curator Tool's profiles."""

import math
from dataclasses import dataclass, replace

from harvestry_common.profile import Profile


@dataclass(frozen=True, slots=True)
class Politeness:
    delay_factor: float
    min_delay: float
    max_delay: float
    max_crawl_delay: float
    bytes_per_second: float
    connections: int = 1

    def pause_after(self, seconds: float, size: int, crawl_delay: float, throttled: float = 0) -> float:
        """The rest that a host gets after a fetch that took `seconds` and brought `size` bytes.

        For `throttled` of those seconds it was the crawl that was slow, not the host.
        """
        return max(
            min(max(self.delay_factor * (seconds - throttled), self.min_delay), self.max_delay),
            min(crawl_delay, self.max_crawl_delay),
            size / self.bytes_per_second - seconds,
        )


POLITENESS = {
    "polite": Politeness(10, 9, 90, 180, 400 * 1024),
    "medium": Politeness(5, 3, 30, 30, 800 * 1024),
    "aggressive": Politeness(1, 1, 10, 2, 2000 * 1024),
    "none": Politeness(0, 0, 0, 0, math.inf, connections=6),
}


def politeness_for(profile: Profile) -> Politeness:
    politeness = POLITENESS[profile.politeness]
    return replace(politeness, connections=profile.host_connections or politeness.connections)
