"""How much one registered domain may give. A URL meets its quota in its turn, so requisites go first."""

from harvest_agent.builtin.failures import Failure
from harvest_agent.builtin.frontier import Candidate
from harvest_agent.builtin.marks import Marks
from harvest_agent.builtin.state import State
from harvest_agent.domain_shares import JobDomains
from harvestry_common import wording
from harvestry_common.domain_jobs import StopReason
from harvestry_common.domains import domain_of
from harvestry_common.left_out_rules import WORDS
from harvestry_common.urls import host_of

_OVER_QUOTA = -5003


class Quotas:
    def __init__(self, state: State, marks: Marks) -> None:
        self._documents, self._bytes = state.profile.max_domain_documents, state.profile.max_domain_bytes
        self._job, self._seeds = JobDomains(state.domains), state.seeds
        self._marks = marks
        # These are not committed: after a crash they are back in the queue, and take their places again.
        self._under_way: dict[str, dict[int, int]] = {}
        """By domain, the id of each URL and the bytes that it has brought."""
        self._guesses: set[int] = set()

    def __bool__(self) -> bool:
        return bool(self._documents or self._bytes or self._job.plans)

    def have_changed(self) -> bool:
        """Since this was last asked, in any run."""
        changed = False
        for name, quota in (("quota of documents", self._documents), ("quota of bytes", self._bytes)):
            # SQLite's integers end at 2**63.
            if difference := min(quota, 2**62) - self._marks.count(name):
                self._marks.add(name, difference)
                changed = True
        return changed

    def domain_of(self, candidate: Candidate) -> str:
        """The one whose quota it counts against."""
        url, job = candidate.url, self._job
        plan = job.charged_for(url, candidate.via, self._seeds[candidate.seed]) if job.plans else None
        return plan.name if plan else domain_of(host_of(url))

    def _quotas_of(self, domain: str) -> tuple[int, int]:
        plan = self._job.plans.get(domain)
        return (plan.max_documents, plan.max_bytes) if plan else (self._documents, self._bytes)

    def reached_by(self, domain: str) -> StopReason | None:
        documents, size = self._quotas_of(domain)
        under_way = self._under_way.get(domain, {})
        if documents and self._marks.count(f"documents {domain}") + len(under_way) >= documents:
            return StopReason.DOCUMENT_LIMIT
        if size and self._marks.count(f"bytes {domain}") + sum(under_way.values()) >= size:
            return StopReason.SIZE_LIMIT
        return None

    def refusal(self, candidate: Candidate) -> Failure | None:
        domain = self.domain_of(candidate)
        if candidate.id in self._under_way.get(domain, ()) or not (reached := self.reached_by(domain)):
            return None
        documents, size = self._quotas_of(domain)
        if reached is StopReason.DOCUMENT_LIMIT:
            return _over("max_domain_documents", domain, wording.counted(documents, "document"))
        return _over("max_domain_bytes", domain, wording.size(size))

    def may_lift(self, candidate: Candidate) -> bool:
        """Whether a refusal hangs on a guess that is under way, whose place is free if it is wrong."""
        return not self._guesses.isdisjoint(self._under_way.get(self.domain_of(candidate), ()))

    def note(self, candidate: Candidate, size: int = 0) -> None:
        """It is being requested, or has brought this much and is still to be entered."""
        if not candidate.robots_of:
            self._under_way.setdefault(self.domain_of(candidate), {})[candidate.id] = size
            if candidate.is_guess:
                self._guesses.add(candidate.id)

    def release(self, candidate: Candidate) -> None:
        """It is back in the queue, and takes a place again when its turn comes."""
        if candidate.id in self._under_way.get(domain := self.domain_of(candidate), ()):
            self._free_place(domain, candidate)

    def charge(self, candidate: Candidate, *, exists: bool) -> None:
        """It has been entered. One that was never requested costs nothing."""
        if self._under_way and candidate.id in self._under_way.get(domain := self.domain_of(candidate), ()):
            self._marks.add(f"documents {domain}", exists or not candidate.is_guess)
            self._marks.add(f"bytes {domain}", self._free_place(domain, candidate))

    def _free_place(self, domain: str, candidate: Candidate) -> int:
        """Returns the bytes that it has brought."""
        self._guesses.discard(candidate.id)
        size = self._under_way[domain].pop(candidate.id)
        if not self._under_way[domain]:
            del self._under_way[domain]
        return size


def _over(rule: str, domain: str, amount: str) -> Failure:
    return Failure(_OVER_QUOTA, f"{domain} has given its quota of {amount}", WORDS[rule].remedy, rule=rule)
