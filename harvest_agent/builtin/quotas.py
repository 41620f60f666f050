"""How much one registered domain may give. A URL meets its quota in its turn, so requisites go first."""

from collections import Counter

from harvest_agent.builtin.domains import domain_of
from harvest_agent.builtin.failures import Failure
from harvest_agent.builtin.frontier import Candidate
from harvest_agent.builtin.marks import Marks
from harvestry_common import wording
from harvestry_common.left_out_rules import WORDS
from harvestry_common.profile import Profile
from harvestry_common.urls import host_of

_OVER_QUOTA = -5003


class Quotas:
    def __init__(self, profile: Profile, marks: Marks) -> None:
        self._documents, self._bytes = profile.max_domain_documents, profile.max_domain_bytes
        self._marks = marks
        # These are not committed: after a crash they are back in the queue, and take their places again.
        self._under_way: dict[int, str] = {}
        self._places: Counter[str] = Counter()

    def __bool__(self) -> bool:
        return bool(self._documents or self._bytes)

    def have_changed(self) -> bool:
        """Since this was last asked, in any run."""
        changed = False
        for name, quota in (("quota of documents", self._documents), ("quota of bytes", self._bytes)):
            # SQLite's integers end at 2**63.
            if difference := min(quota, 2**62) - self._marks.count(name):
                self._marks.add(name, difference)
                changed = True
        return changed

    def refusal(self, candidate: Candidate) -> Failure | None:
        if candidate.id in self._under_way:
            return None
        domain = domain_of(host_of(candidate.url))
        if self._documents and (
            self._marks.count(f"documents {domain}") + self._places[domain] >= self._documents
        ):
            return _over("max_domain_documents", domain, wording.counted(self._documents, "document"))
        if self._bytes and self._marks.count(f"bytes {domain}") >= self._bytes:
            return _over("max_domain_bytes", domain, wording.size(self._bytes))
        return None

    def begin(self, candidate: Candidate) -> None:
        if candidate.id not in self._under_way:
            domain = self._under_way[candidate.id] = domain_of(host_of(candidate.url))
            self._places[domain] += 1

    def charge(self, candidate: Candidate, size: int = 0) -> None:
        """The URL is done with. One that was never requested costs nothing."""
        if domain := self._under_way.pop(candidate.id, None):
            self._places[domain] -= 1
            if not self._places[domain]:
                del self._places[domain]
            self._marks.add(f"documents {domain}")
            self._marks.add(f"bytes {domain}", size)


def _over(rule: str, domain: str, amount: str) -> Failure:
    return Failure(_OVER_QUOTA, f"{domain} has given its quota of {amount}", WORDS[rule].remedy, rule=rule)
