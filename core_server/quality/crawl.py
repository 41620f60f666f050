"""Indicators of how the crawl went."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from sqlalchemy.orm import Session

from core_server.database import fetch
from core_server.harvests.models import Result
from core_server.quality.indicator import Advice, Measurement, Unit
from core_server.quality.installed import indicator
from core_server.review.api import Review
from harvestry_common import wording
from harvestry_common.findings import Findings
from harvestry_common.left_out_rules import LIMITS, words_for
from harvestry_common.wording import counted
from wsdl.exploring import Selection, UrlOutcome
from wsdl.inspecting import EXAMPLES
from wsdl.jobs import JobEnding

_UNANSWERED = Selection(outcome=UrlOutcome.FAILED)
_MOST_SEARCHED = 1000
_GIVEN_UP = "The crawl was given up before it ended. The harvest's history says why."
_IMPORTED = "The files were imported, and do not tell how their crawl went."


@contextmanager
def result_under(review: Review) -> Iterator[tuple[Session, Result]]:
    with review.core.database.reading() as session:
        yield session, fetch(session, Result, review.result)


def is_comparable(result: Result) -> bool:
    """A test and a feed harvest are small on purpose."""
    return not result.harvest.is_test and result.attempt.ran_with["settings"].get("mode") != "feed"


def examples(review: Review, *selections: Selection) -> list[str]:
    urls = (record.url for each in selections for record in review.list_urls(each).urls)
    return list(islice(urls, EXAMPLES))


@indicator("Crawl runtime", "How long the crawl ran.", Unit.SECONDS, Advice.REJECT)
def runtime(review: Review) -> Measurement:
    with result_under(review) as (_, result):
        if result.harvest.is_import:
            return Measurement(None, _IMPORTED)
        seconds = result.attempt.seconds
    remedy = "See in the log whether the site was slow, or the crawl went astray."
    return Measurement(seconds, f"The crawl ran for {wording.duration(seconds)}.", remedy=remedy)


@indicator("URLs downloaded", "URLs that answered with a status below 400.", lowest=1, fall=25, rise=100)
def urls_downloaded(review: Review) -> Measurement:
    count = review.count().succeeded
    remedy = "See under Seeds and Compare what was not reached, or what is new."
    return Measurement(count, f"The result holds {counted(count, 'URL')} that succeeded.", remedy=remedy)


@indicator("Content downloaded", "Bytes, before deduplication.", Unit.BYTES, fall=50, rise=200)
def content_downloaded(review: Review) -> Measurement:
    with result_under(review) as (_, result):
        if result.harvest.is_import:
            return Measurement(None, _IMPORTED)
        size = result.attempt.bytes
    remedy = "See under Explore which hosts and types make up the size."
    return Measurement(size, f"The crawl downloaded {wording.size(size)}.", remedy=remedy)


@indicator("Error codes", "URLs that gave no response, or a status of 400 or more.")
def error_codes(review: Review) -> Measurement:
    selections = (_UNANSWERED, Selection(outcome=UrlOutcome.ERROR))
    unanswered, errors = (review.count(each).urls for each in selections)
    return Measurement(
        unanswered + errors,
        f"{counted(unanswered, 'URL')} gave no response, and {errors:,} an error status.",
        examples(review, *selections),
        "See under Explore whether they are the site's own dead links.",
    )


@indicator(
    "Server failures", "The share of URLs that gave no response, or a 5xx status.", Unit.PERCENT, highest=10
)
def server_failures(review: Review) -> Measurement:
    selections = (_UNANSWERED, Selection(status="5xx"))
    failed, totals = sum(review.count(each).urls for each in selections), review.count()
    asked = max(totals.succeeded + totals.failed, failed, 1)
    return Measurement(
        100 * failed / asked,
        f"{failed:,} of {counted(asked, 'URL')} gave no response, or a server error.",
        examples(review, *selections) if failed else (),
        "The site may have been down or overloaded. Fetch them again under Repair, or harvest again.",
    )


@indicator("Failed seeds", "Seeds that did not lead to a capture.", highest=0)
def failed_seeds(review: Review) -> Measurement:
    sound = (UrlOutcome.CAPTURED, UrlOutcome.PRUNED)
    seeds = review.describe_seeds(review.seeds)
    failed = [each.seed.url for each in seeds if each.destination.outcome not in sound]
    return Measurement(
        len(failed),
        f"{len(failed):,} of {counted(len(seeds), 'seed')} led to no capture.",
        failed,
        "See why under Seeds, and correct or harvest them again.",
    )


@indicator("Limit reached", "URLs left out because the crawl met a limit, or was cut short.", highest=0)
def limit_reached(review: Review) -> Measurement:
    with result_under(review) as (_, result):
        attempt = result.attempt
        if result.harvest.is_test:
            return Measurement(None, "A test is meant to stop at its limit.")
        if result.harvest.is_import and attempt.ending is JobEnding.FINISHED:
            return Measurement(None, _IMPORTED)
        findings, explanation = Findings.from_dict(attempt.findings), attempt.explanation or _GIVEN_UP
        cut_short, queued = attempt.abandoned or attempt.ending is not JobEnding.FINISHED, attempt.queued
    rules = [each for each in findings.rules if each.rule in LIMITS]
    if not (rules or cut_short):
        return Measurement(0, "The crawl ran to its end.")
    told = [f"{words_for(each.rule).label}: {counted(each.urls, 'URL')}." for each in rules]
    left_out = islice(review.urls(Selection(outcome=UrlOutcome.LEFT_OUT)), _MOST_SEARCHED)
    return Measurement(
        sum(each.urls for each in rules) or max(queued, 1),
        " ".join([explanation, *told] if cut_short else told).strip(),
        list(islice((each.url for each in left_out if each.rule in LIMITS), EXAMPLES)),
        " ".join(words_for(each.rule).remedy for each in rules) or words_for("stopped").remedy,
    )
