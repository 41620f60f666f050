"""An audit's rounds. The store reads for a while, and the core records the verdicts and how far they go."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from uuid import UUID, uuid5

from sqlalchemy import delete, exists, func, select, update
from sqlalchemy.orm import Session

from core_server.columns import now
from core_server.database import Database, fetch
from core_server.events.models import Event, EventKind
from core_server.fixity.damage import Case, order_mends
from core_server.fixity.holdings import held_by, places, vouch_for
from core_server.fixity.models import AUDIT, Casualty, Damage, FixityAudit, Reading, in_words
from core_server.harvests.models import Result
from core_server.locks.services import hold_lock
from core_server.replication.models import Copy
from core_server.system.parameters import parameters
from core_server.workflow.models import Step, StepStatus
from core_server.workflow.robots import Assignment, Completed, Skipped, Underway
from core_server.workflow.steps import add_step, settle
from harvestry_common import wording
from harvestry_common.errors import Busy, NotFound
from wsdl.asset_store import AssetStore
from wsdl.auditing import PRIMARY, AuditOrder, FixityReport, Verdict

RESULTS_PER_ROUND = 250
ROUND_SECONDS = 120.0
TAKING_TURNS = "It waits for its turn among the store's jobs."


def begin_audit(session: Session, place: str, result: UUID | None = None, by: str = "") -> FixityAudit:
    """One like it that is under way goes on instead."""
    hold_lock(session, AUDIT)
    alike = select(FixityAudit).where(FixityAudit.place == place, FixityAudit.result_id == result)
    if running := session.scalar(alike.where(FixityAudit.finished_at.is_(None)).limit(1)):
        return running
    session.add(audit := FixityAudit(place=place, result_id=result, asked_by=by))
    session.flush()
    add_step(session, audit, AUDIT)
    return audit


def end_audit(session: Session, audit: FixityAudit, why: str) -> None:
    audit.finished_at, audit.stopped = now(), True
    settle(session, audit.uuid, AUDIT, StepStatus.SKIPPED, why)


@dataclass(frozen=True)
class Auditor:
    database: Database
    store: AssetStore
    core_url: str
    round_seconds: float = ROUND_SECONDS

    def audit(self, assignment: Assignment) -> Completed | Underway:
        with self.database.reading() as session:
            audit = session.scalars(select(FixityAudit).where(FixityAudit.uuid == assignment.subject)).one()
            if audit.place not in places(session):
                return Skipped("The replica has left the store's settings.", partial(_finish, audit.id, True))
        key = uuid5(assignment.job_key, str(audit.rounds))
        try:
            report = self.store.get_fixity_report(key)
        except NotFound:
            report = FixityReport(done=False)
            if outcome := self._start(key, audit):
                return outcome
        if report.done:
            with self.database.writing() as session:
                self._record(session, audit.id, audit.rounds, report.verdicts)
                # Failures count against a round, not against weeks of them.
                fetch(session, Step, assignment.step_id, lock=True).attempts = 0
            with self.database.reading() as session:
                audit = fetch(session, FixityAudit, audit.id)
                if not self._order(session, audit).results:
                    return _completed(audit)
        return Underway(f"The store is reading the copies on {in_words(audit.place)}.")

    def _start(self, key: UUID, audit: FixityAudit) -> Completed | Underway | None:
        with self.database.reading() as session:
            order = self._order(session, audit)
            # Adding up a million results takes seconds, for which no writer should have to wait.
            extent = (
                (audit.results_in_all, audit.bytes_in_all)
                if audit.results_in_all
                else _extent(session, audit)
            )
        if not order.results:
            return _completed(audit)
        with self.database.writing() as session:
            row = fetch(session, FixityAudit, audit.id)
            row.round_began_at, (row.results_in_all, row.bytes_in_all) = now(), extent
        try:
            self.store.start_audit(key, order)
        except Busy:
            return Underway(TAKING_TURNS)
        return None

    def _order(self, session: Session, audit: FixityAudit) -> AuditOrder:
        read_since = exists().where(
            Reading.result_id == Result.id, Reading.place == audit.place, Reading.read_at >= audit.started_at
        )
        query = held_by(audit.place).where(Result.id == audit.result_id if audit.result_id else ~read_since)
        # By the column of the index that holds this place's results in order.
        key = Result.id if audit.place == PRIMARY else Copy.result_id
        if at := audit.at_result:
            query = query.where(key >= at if audit.after_file else key > at)
        results = [
            vouch_for(session, each, audit.after_file if each.id == at else "")
            for each in session.scalars(query.order_by(key).limit(RESULTS_PER_ROUND)).all()
        ]
        return AuditOrder(
            place=audit.place,
            results=results,
            rate=parameters(session).audit_mb_per_second * 10**6,
            seconds=self.round_seconds,
            urgent=audit.result_id is not None,
        )

    def _record(self, session: Session, audit_id: int, rounds: int, verdicts: Iterable[Verdict]) -> None:
        audit = fetch(session, FixityAudit, audit_id, lock=True)
        if audit.rounds != rounds:
            return
        audit.rounds += 1
        for verdict in map(partial(_unless_purged_unasked, session), verdicts):
            audit.at_unread = bool(verdict.unread) or (audit.at_unread and bool(verdict.after))
            audit.at_result, audit.after_file = verdict.result, verdict.through
            audit.why_unread = verdict.unread or audit.why_unread
            audit.bytes += verdict.bytes
            is_sound = verdict.gone or self._judge(session, audit, verdict)
            if verdict.through:
                continue
            if audit.at_unread:
                audit.unread += 1
            else:
                audit.results += 1
                if not verdict.gone:
                    _record_reading(session, audit, verdict.result, is_sound=is_sound)
        order_mends(session)

    def _judge(self, session: Session, audit: FixityAudit, verdict: Verdict) -> bool:
        result = fetch(session, Result, verdict.result)
        result.manifest_sha256 = result.manifest_sha256 or verdict.manifest_sha256
        if not (verdict.flaws or session.scalar(select(Casualty.id).where(Casualty.result_id == result.id))):
            return True
        case = Case(session, result.id)
        # A purge may have overtaken the round.
        flaws = {flaw.file: flaw for flaw in verdict.flaws if audit.place in case.holders}
        mended_meanwhile = select(Damage.file).where(
            Damage.result_id == result.id,
            Damage.place == audit.place,
            Damage.closed_at > audit.round_began_at,
        )
        for file in sorted(flaws.keys() - set(session.scalars(mended_meanwhile))):
            case.note(audit.place, flaws[file], audit.asked_by)
        audit.flaws += len(flaws)
        for (place, file), damage in list(case.damage.items()):
            was_read = verdict.after < file <= (verdict.through or file) and not verdict.unread
            is_sound = was_read and verdict.manifest_sha256 and file not in flaws
            if place == audit.place and is_sound and damage.found_at < audit.round_began_at:
                case.close(damage, "An audit found it so.")
        case.settle(self.core_url, now())
        return not (verdict.flaws or any(place == audit.place for place, _ in case.damage))


def _extent(session: Session, audit: FixityAudit) -> tuple[int, int]:
    held = held_by(audit.place).where(*([Result.id == audit.result_id] if audit.result_id else []))
    count, size = session.execute(held.with_only_columns(func.count(Result.id), func.sum(Result.bytes))).one()
    return count, int(size or 0)


def _unless_purged_unasked(session: Session, verdict: Verdict) -> Verdict:
    """As when the core's database was restored from before a purge. That is no sound copy."""
    result = fetch(session, Result, verdict.result) if verdict.gone else None
    if result is None or result.is_leaving:
        return verdict
    called = f"result {result.number} of harvest {result.harvest_id}"
    return replace(verdict, unread=f"The store has purged {called}, which the core has as kept.")


def _record_reading(session: Session, audit: FixityAudit, result: UUID, *, is_sound: bool) -> None:
    """Of a run of sound audits, the first and the latest have an event. So events do not pile up."""
    reading = session.get(Reading, (result, audit.place))
    reading = reading or Reading(result_id=result, place=audit.place, passes=0)
    reading.read_at = now()
    session.add(reading)
    session.execute(update(Copy).filter_by(result_id=result, replica=audit.place).values(checked_at=now()))
    if not is_sound:
        return
    reading.passes += 1
    if reading.event_id:
        session.execute(delete(Event).where(Event.id == reading.event_id))
    run = f" That makes {reading.passes:,} audits in a row." if reading.passes > 1 else ""
    event = Event(
        result_id=result,
        kind=EventKind.FIXITY_CHECK,
        succeeded=True,
        message=f"Every file on {in_words(audit.place)} has the SHA-256 that it had at ingest.{run}",
        actor=audit.asked_by,
        file="",
        replica=audit.place,
    )
    session.add(event)
    session.flush()
    reading.event_id = event.id if reading.passes > 1 else None


def outcome_of(audit: FixityAudit) -> str:
    found = f"{wording.counted(audit.flaws, 'bad file')} found" if audit.flaws else "no damage found"
    read = f"{wording.counted(audit.results, 'result')} read, {wording.size(audit.bytes)}: {found}."
    if audit.unread:
        return f"{read} {wording.counted(audit.unread, 'result')} could not be read. {audit.why_unread}"
    return read


def _completed(audit: FixityAudit) -> Completed:
    return Completed(outcome_of(audit), partial(_finish, audit.id, False))


def _finish(audit_id: int, stopped: bool, session: Session) -> None:
    audit = fetch(session, FixityAudit, audit_id, lock=True)
    audit.finished_at, audit.stopped = now(), stopped
