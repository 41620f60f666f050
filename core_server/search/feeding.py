"""The step that makes a result searchable, and the sweep that orders it where it is missing or outdated."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from uuid import UUID

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session, joinedload

from core_server.audit.models import AuditEntry
from core_server.core import Core
from core_server.database import fetch
from core_server.harvests.aftercare import EXTRACT_TEXT
from core_server.harvests.models import Harvest, Result, ResultState
from core_server.harvests.transitions import lock_result
from core_server.paging import batches
from core_server.targets.models import Target
from core_server.workflow.models import OPEN, Step, StepStatus
from core_server.workflow.robots import Assignment, Completed, Skipped, Underway
from core_server.workflow.steps import add_step, steps_of
from core_server.workflow.store_jobs import follow_job
from harvestry_common.errors import Unavailable
from wsdl.searching import EDITIONS_AT_A_TIME, Edition, SiteRecord

SWEEP_SECONDS = 24 * 3600
MOST_WAITING = 20
"""The sweep orders no more than this, so that a new harvest never waits behind the whole archive."""
MOST_SEEDS = 1000

SEARCHABLE = (
    Result.state.in_(
        (ResultState.UNASSESSED, ResultState.ENDORSED, ResultState.REJECTED, ResultState.RESTORED)
    ),
    ~Result.purged,
    ~Harvest.purging | Result.restored_at.is_not(None),
    ~Harvest.is_test,
)


def record_of(result: Result) -> SiteRecord:
    if result.harvest.in_snapshot:
        return SiteRecord()
    target = result.harvest.target
    said = (target.name, target.description, *(value for _, value in sorted(target.dublin_core.items())))
    return SiteRecord(seeds=_plain(result.attempt.ran_with["seeds"][:MOST_SEEDS]), values=_plain(said))


def _plain(texts: Iterable[str]) -> list[str]:
    """As they will arrive, so that both sides work out the same edition."""
    spaced = ("".join(it if it.isprintable() else " " for it in text).strip() for text in texts)
    return list(filter(None, spaced))


@dataclass(frozen=True)
class Extracting:
    core: Core

    def __call__(self, assignment: Assignment) -> Completed | Underway:
        with self.core.database.reading() as session:
            result = fetch(session, Result, assignment.subject)
            if result.is_leaving:
                return Skipped("The files are purged.")
            if result.captures is None:
                return Skipped("The result was not indexed.")
            record = record_of(result)
        start = partial(self.core.store.start_extracting, assignment.job_key, assignment.subject, record)
        return follow_job(self.core.store, assignment, start=start, doing="The store is indexing the text.")


class Sweep:
    """The store knows what it has indexed, so a lost index or a new primary heals like an old result."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._after: UUID | None = None
        self._due = 0.0
        self._entry: int | None = None

    def turn(self) -> None:
        with suppress(Unavailable):
            self._follow_edits()
            if time.monotonic() >= self._due:
                self._sweep_on()

    def _follow_edits(self) -> None:
        with self._core.database.reading() as session:
            last = session.scalar(select(func.max(AuditEntry.id))) or 0
            if self._entry is None or last <= self._entry:
                self._entry = last
                return
            last = min(last, self._entry + EDITIONS_AT_A_TIME)
            entries = select(AuditEntry.subject_type, AuditEntry.subject_id)
            since = session.execute(entries.where(AuditEntry.id > self._entry, AuditEntry.id <= last))
            edited = {subject for kind, subject in since if kind == Target.__tablename__}
            wanted = _editions(session, _results().where(Harvest.target_id.in_(edited), ~Harvest.in_snapshot))
        editions = {each.result: each.edition for each in wanted}
        for result in self._lacking(wanted):
            self._order(result, edited_to=editions[result])
        self._entry = last

    def _sweep_on(self) -> None:
        with self._core.database.reading() as session:
            waiting = select(func.count()).where(Step.name == EXTRACT_TEXT, Step.status.in_(OPEN))
            if (room := MOST_WAITING - (session.scalar(waiting) or 0)) <= 0:
                return
            later = _results().where(Result.id > self._after) if self._after else _results()
            wanted = _editions(session, later.order_by(Result.id).limit(EDITIONS_AT_A_TIME))
        for result in self._lacking(wanted):
            if not (room := room - self._order(result)):
                self._after = result
                return
        if len(wanted) == EDITIONS_AT_A_TIME:
            self._after = wanted[-1].result
        else:
            self._after, self._due = None, time.monotonic() + SWEEP_SECONDS

    def _lacking(self, wanted: Sequence[Edition]) -> list[UUID]:
        parts = batches(wanted, EDITIONS_AT_A_TIME)
        return [each for part in parts for each in self._core.store.list_unextracted(part)]

    def _order(self, result_id: UUID, *, edited_to: str = "") -> bool:
        """A step that failed or was skipped is left to people."""
        with self._core.database.writing() as session:
            result = lock_result(session, result_id)
            for step in steps_of(session, [result_id], EXTRACT_TEXT)[-1:]:
                # Every core hears of an edit, and one may have ordered this step for it.
                is_for_another = edited_to not in ("", step.parameters.get("edition"))
                took_old_record = is_for_another and step.status is StepStatus.RUNNING
                if not (step.status is StepStatus.COMPLETED or took_old_record):
                    return False
            add_step(session, result, EXTRACT_TEXT, edition=edited_to)
            return True


def _results() -> Select[Result]:
    details = joinedload(Result.attempt), joinedload(Result.harvest).joinedload(Harvest.target)
    return select(Result).join(Result.harvest).where(*SEARCHABLE).options(*details)


def _editions(session: Session, results: Select[Result]) -> list[Edition]:
    return [Edition(result=each.id, edition=record_of(each).edition) for each in session.scalars(results)]
