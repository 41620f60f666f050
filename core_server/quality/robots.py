"""The steps `inspect` and `assess`."""

import logging
import time
from collections.abc import Iterable
from concurrent.futures import wait
from dataclasses import asdict

from sqlalchemy import update
from sqlalchemy.orm import Session

from core_server.comparing.baselines import reference_of
from core_server.core import Core
from core_server.database import fetch
from core_server.harvests.models import Result
from core_server.harvests.receiving import ROBOT
from core_server.quality.assessments import findings_in, record_assessment
from core_server.quality.crawl import is_comparable
from core_server.quality.indicator import Limits
from core_server.quality.installed import Described, NotReady, installed
from core_server.quality.judging import LABELS, Finding, failure, judge, worst
from core_server.quality.models import Assessment
from core_server.quality.thresholds import limits_in, thresholds_of
from core_server.review.api import Review, open_review
from core_server.review.plug_ins import in_own_thread
from core_server.workflow.models import Step
from core_server.workflow.robots import Assignment, Completed, Underway
from core_server.workflow.store_jobs import follow_job
from harvestry_common.errors import Conflict, HarvestryError, Unavailable

log = logging.getLogger(__name__)

TURN_SECONDS = 4
PATIENCE_SECONDS = 25


class Assessing:
    def __init__(self, core: Core) -> None:
        self._core = core

    def inspect(self, assignment: Assignment) -> Completed | Underway:
        store = self._core.store
        return follow_job(
            store,
            assignment,
            start=lambda: store.start_inspecting(assignment.job_key, assignment.subject),
            doing="The store is reading the pages, to see what each needs.",
        )

    def assess(self, assignment: Assignment) -> Completed | Underway:
        with self._core.database.reading() as session:
            result = fetch(session, Result, assignment.subject)
            harvest_id, number = result.harvest_id, result.number
            thresholds = thresholds_of(session, result.harvest.agency_id)
            reference = reference_of(session, result.harvest) if is_comparable(result) else None
            theirs = findings_in(session.get(Assessment, reference.id)) if reference else []
            indicators = installed()
            limits = {name: limits_in(thresholds.get(name), each.limits) for name, each in indicators.items()}
        review = open_review(self._core, ROBOT, harvest_id, number)
        try:
            review.survey()
        except Conflict:
            # The inspection is lost or damaged.
            if isinstance(outcome := self.inspect(assignment), Underway):
                return outcome
            review.survey()
        kept = assignment.parameters.get(str(assignment.job_key), [])
        found, end = {each["name"]: Finding.from_dict(each) for each in kept}, time.monotonic() + TURN_SECONDS
        for name in [each for each in indicators if limits[each].enabled and each not in found]:
            value = next((each.value for each in theirs if each.name == name), None)
            try:
                found[name] = _finding(name, indicators[name], limits[name], review, value)
            except NotReady as reason:
                return self._pause(assignment, found.values(), str(reason))
            if time.monotonic() > end:
                return self._pause(assignment, found.values(), "The indicators are being measured.")
        findings = list(found.values())

        def record(session: Session) -> None:
            record_assessment(assignment.subject, findings, session)
            fetch(session, Step, assignment.step_id).parameters = {}

        return Completed(_summary(findings), record)

    def _pause(self, assignment: Assignment, found: Iterable[Finding], reason: str) -> Underway:
        """The next turn may be another core's, or come after a thousand other results have had theirs."""
        kept = {str(assignment.job_key): [asdict(each) for each in found]}
        leased = update(Step).filter_by(id=assignment.step_id, lease_token=assignment.lease_token)
        with self._core.database.writing() as session:
            session.execute(leased.values(parameters=kept))
        return Underway(reason)


def _finding(
    name: str, indicator: Described, limits: Limits, review: Review, theirs: float | None
) -> Finding:
    # An outage is no finding. If it lasts, the step waits; if it has just ended, the second try succeeds.
    for _ in range(2):
        answer = in_own_thread(
            lambda: judge(name, indicator, limits, indicator.measure(review), theirs), f"indicator {name}"
        )
        in_time = bool(wait([answer], PATIENCE_SECONDS).done)
        if in_time and not isinstance(answer.exception(), Unavailable):
            break
        _require_services(review)
    if not in_time:
        return failure(name, indicator, f"It took more than {PATIENCE_SECONDS} seconds.")
    error = answer.exception()
    if error is None or isinstance(error, NotReady):
        return answer.result()
    log.error("The indicator %s failed on the result %s.", name, review.result, exc_info=error)
    told = (
        str(error) if isinstance(error, HarvestryError) else f"It raised {error!r}. The core's log has more."
    )
    return failure(name, indicator, told)


def _require_services(review: Review) -> None:
    """Raises Unavailable if the store or the database is down."""
    review.survey()
    with review.core.database.reading() as session:
        fetch(session, Result, review.result)


def _summary(findings: list[Finding]) -> str:
    advice, warnings = worst(findings), [each.label for each in findings if each.warns]
    if advice is None:
        return "No indicator is on that applies."
    return f"Recommendation: {LABELS[advice]}." + (f" See: {'; '.join(warnings)}." if warnings else "")
