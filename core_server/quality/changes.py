"""Indicators that set a harvest beside its target's others."""

from dataclasses import dataclass
from uuid import UUID

from core_server.comparing.baselines import previous_of, reference_of
from core_server.harvests.models import Attempt
from core_server.quality.crawl import is_comparable, result_under
from core_server.quality.indicator import Advice, Measurement, Unit
from core_server.quality.installed import NotReady, indicator
from core_server.review.api import Review
from harvestry_common import wording
from harvestry_common.wording import counted
from wsdl.comparing import Change, Comparison

_LONGEST_RUN = 100
_SLIGHT = 10
_COMPARE = "See under Compare what has changed. If the site has, make a later harvest the reference."
_NOT_COMPARED = Measurement(None, "A test or a feed harvest is compared with no other.")


@dataclass(frozen=True)
class _Beside:
    result: UUID
    counts: Comparison

    @property
    def theirs(self) -> int:
        return self.counts.matching + self.counts.changed + self.counts.gone

    def share(self, count: int) -> float:
        return 100 * count / max(self.theirs, 1)


def _compared(review: Review, other: UUID) -> _Beside:
    counts = review.core.store.compare_results(review.result, other)
    if not counts.ready:
        raise NotReady("The store is comparing the result with an earlier one.")
    return _Beside(other, counts)


def _differences(review: Review, beside: _Beside, change: Change) -> list[str]:
    found = review.core.store.list_differences(review.result, beside.result, change, "", 0)
    return [each.url for each in found.differences]


def _beside_reference(review: Review) -> _Beside | Measurement:
    with result_under(review) as (session, result):
        if not is_comparable(result):
            return _NOT_COMPARED
        reference = reference_of(session, result.harvest)
        if reference is None:
            return Measurement(None, "There is no reference harvest to compare it with.")
        if reference.purged or reference.harvest.purging:
            return Measurement(None, "The reference harvest's files are purged.")
        other = reference.id
    return _compared(review, other)


@indicator("Matching URLs", "The share of the reference harvest's URLs that this one has too.", Unit.PERCENT)
def matching_urls(review: Review) -> Measurement:
    if isinstance(beside := _beside_reference(review), Measurement):
        return beside
    count = beside.counts.matching + beside.counts.changed
    words = (
        f"It has {count:,} of the reference harvest's {counted(beside.theirs, 'URL')}, "
        f"{beside.counts.changed:,} of them with other content."
    )
    return Measurement(beside.share(count), words, _differences(review, beside, Change.CHANGED), _COMPARE)


@indicator(
    "Missing URLs", "The share of the reference harvest's URLs that this one lacks.", Unit.PERCENT, highest=25
)
def missing_urls(review: Review) -> Measurement:
    if isinstance(beside := _beside_reference(review), Measurement):
        return beside
    count = beside.counts.gone
    words = f"It lacks {count:,} of the reference harvest's {counted(beside.theirs, 'URL')}."
    return Measurement(beside.share(count), words, _differences(review, beside, Change.GONE), _COMPARE)


@indicator(
    "New URLs", "URLs that the reference harvest lacks, as a share of its own.", Unit.PERCENT, highest=100
)
def new_urls(review: Review) -> Measurement:
    if isinstance(beside := _beside_reference(review), Measurement):
        return beside
    count = beside.counts.new
    words = f"It has {counted(count, 'URL')} beyond the reference harvest's {beside.theirs:,}."
    return Measurement(beside.share(count), words, _differences(review, beside, Change.NEW), _COMPARE)


@indicator(
    "Sudden shrink", "The fall in documents or in bytes since the previous harvest.", Unit.PERCENT, highest=50
)
def shrink(review: Review) -> Measurement:
    """Of the crawls, so that neither a prune nor a purge counts."""
    with result_under(review) as (session, result):
        if not is_comparable(result):
            return _NOT_COMPARED
        previous = previous_of(session, result.harvest)
        if previous is None:
            return Measurement(None, "There is no previous harvest to compare it with.")
        ours, theirs = result.attempt, previous.attempt
        if ours.abandoned or theirs.abandoned:
            crawl = "The crawl" if ours.abandoned else f"The crawl of harvest {previous.harvest_id}"
            return Measurement(None, f"{crawl} was given up, so its last figures are not known.")
        pairs = ((ours.captured, theirs.captured), (ours.bytes, theirs.bytes))
        fall = max(0, *(100 * (before - after) / max(before, 1) for after, before in pairs))
        words = f"It took {_haul(ours)}, and harvest {previous.harvest_id} took {_haul(theirs)}."
        other = None if previous.purged or previous.harvest.purging else previous.id
    gone = _differences(review, _compared(review, other), Change.GONE) if other and fall > _SLIGHT else []
    remedy = "See under Compare what has gone. The site may have moved, or may now shut the crawler out."
    return Measurement(fall, words, gone, remedy)


def _haul(attempt: Attempt) -> str:
    return f"{counted(attempt.captured, 'document')} ({wording.size(attempt.bytes)})"


@indicator("Delist", "Harvests in a row with exactly the same size.", Unit.COUNT, Advice.DELIST, highest=5)
def delist(review: Review) -> Measurement:
    with result_under(review) as (session, result):
        if result.harvest.is_test:
            return _NOT_COMPARED
        size, run = result.attempt.bytes, 1
        while run < _LONGEST_RUN and (before := previous_of(session, result.harvest)):
            if before.attempt.bytes != size:
                break
            result, run = before, run + 1
    words = f"{run} harvests in a row have had exactly the same size, {wording.size(size)}."
    remedy = "If the site is no longer kept up, end the target's schedule, or harvest it less often."
    return Measurement(run, words if run > 1 else "No harvest just before it had the same size.", (), remedy)
