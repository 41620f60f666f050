"""What the core does about fixity unasked: begin audits, heed the store's notes, and clear away the old."""

from contextlib import suppress
from datetime import timedelta

from sqlalchemy import delete, exists, func, select
from sqlalchemy.orm import Session

from core_server.columns import now
from core_server.database import Database
from core_server.events.models import Event, EventKind
from core_server.events.services import record_event
from core_server.fixity.auditing import begin_audit, end_audit
from core_server.fixity.damage import Case, open_damage, order_mends
from core_server.fixity.holdings import held_by, holders_of, is_held, places
from core_server.fixity.models import AUDIT, MANIFEST, MEND, RESCUE, Casualty, FixityAudit
from core_server.harvests.models import Attempt, Result
from core_server.locks.services import hold_lock
from core_server.system.parameters import parameters
from core_server.workflow.models import SETTLED, UNSETTLED, Step, StepStatus
from core_server.workflow.steps import add_step, retry
from harvestry_common.errors import Unavailable
from wsdl.asset_store import AssetStore
from wsdl.auditing import PRIMARY, SuspectFile

FIRST_AUDIT_AFTER = timedelta(days=1)
SECOND_TRY_AFTER = timedelta(hours=1)
KEEP = timedelta(days=1)
AUDITS_KEPT = 20
AT_A_TIME = 200


def latest_audit(session: Session, place: str, *, complete: bool = False) -> FixityAudit | None:
    query = select(FixityAudit).where(FixityAudit.place == place, FixityAudit.result_id.is_(None))
    if complete:
        query = query.where(FixityAudit.finished_at.is_not(None), ~FixityAudit.stopped)
    return session.scalar(query.order_by(FixityAudit.id.desc()).limit(1))


def keep_schedule(database: Database, core_url: str) -> None:
    with database.writing() as session:
        hold_lock(session, AUDIT)
        for place in places(session):
            _begin_if_due(session, place)
        _unstick(session)
        _forget_the_old(session)
    with database.reading() as session:
        # As a join, SQLite would go through every result.
        gone = select(Casualty.result_id).where(Casualty.result.has(~is_held())).limit(AT_A_TIME)
        purged = session.scalars(gone).all()
    for result in purged:
        with database.writing() as session:
            Case(session, result).settle(core_url)


def _begin_if_due(session: Session, place: str) -> None:
    days, latest = parameters(session).audit_every_days, latest_audit(session, place)
    if latest is None:
        # What has just arrived has just been checked.
        aged = held_by(place).join(Result.attempt).where(Attempt.started_at < now() - FIRST_AUDIT_AFTER)
        if days and session.scalar(aged.limit(1)):
            begin_audit(session, place)
    elif latest.finished_at is None:
        return
    elif days and latest.started_at <= now() - timedelta(days=days):
        begin_audit(session, place)
    elif latest.unread and not latest.stopped and latest.finished_at < now() - SECOND_TRY_AFTER:
        latest.finished_at, latest.at_result, latest.after_file, latest.unread = None, None, "", 0
        add_step(session, latest, AUDIT)


def _unstick(session: Session) -> None:
    """Nobody need watch: a failed step is tried again, and one that was skipped ends its work cleanly."""
    failed = select(Step).where(Step.status == StepStatus.EXCEPTION, Step.name.in_((AUDIT, MEND)))
    for step in session.scalars(failed.where(Step.finished_at < now() - SECOND_TRY_AFTER)).all():
        retry(step)
    unsettled = Step.status.in_(UNSETTLED)
    no_step = ~exists().where(Step.subject_id == FixityAudit.uuid, unsettled)
    for audit in session.scalars(select(FixityAudit).where(FixityAudit.finished_at.is_(None), no_step)).all():
        end_audit(session, audit, "Its step was skipped.")
    no_step = ~exists().where(Step.subject_id == Casualty.uuid, Step.name == MEND, unsettled)
    for casualty in session.scalars(select(Casualty).where(Casualty.mend_at.is_(None), no_step)).all():
        casualty.mend_at = now() + SECOND_TRY_AFTER
    order_mends(session)


def _forget_the_old(session: Session) -> None:
    """A result's events and each place's last audits say all that these steps did."""
    own = Step.subject_type.in_((FixityAudit.__tablename__, Casualty.__tablename__))
    old = Step.status.in_(SETTLED), Step.name.in_((AUDIT, MEND, RESCUE)), Step.finished_at < now() - KEEP
    session.execute(delete(Step).where(own, *old))
    ended = FixityAudit.finished_at < now() - KEEP
    session.execute(delete(FixityAudit).where(ended, FixityAudit.result_id.is_not(None)))
    whole = select(FixityAudit.place).where(FixityAudit.result_id.is_(None)).group_by(FixityAudit.place)
    for place in session.scalars(whole.having(func.count() > AUDITS_KEPT)).all():
        ids = select(FixityAudit.id).where(FixityAudit.place == place, FixityAudit.result_id.is_(None))
        surplus = session.scalars(ids.order_by(FixityAudit.id.desc())).all()[AUDITS_KEPT:]
        session.execute(delete(FixityAudit).where(ended, FixityAudit.id.in_(surplus)))


def heed_suspicions(database: Database, store: AssetStore) -> None:
    with suppress(Unavailable):
        if noted := store.list_suspicions():
            with database.writing() as session:
                hold_lock(session, AUDIT)
                for suspicion in noted:
                    _heed(session, suspicion)
            store.forget_suspicions([each.key for each in noted])


def _heed(session: Session, suspicion: SuspectFile) -> None:
    result = session.get(Result, suspicion.result)
    if result is None or not holders_of(session, result):
        return
    known = [each.file for each in open_damage(session, result.id) if each.place == PRIMARY]
    if MANIFEST in known or any(f" {file} " in suspicion.message for file in known):
        return
    same = Event.result_id == result.id, Event.message == suspicion.message, Event.made_at > now() - KEEP
    if not session.scalar(select(Event.id).where(*same).limit(1)):
        kind = EventKind.FIXITY_CHECK
        record_event(session, result.id, kind, suspicion.message, succeeded=False, replica=PRIMARY)
    begin_audit(session, PRIMARY, result.id)
