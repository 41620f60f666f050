"""Deleting rows that are no record of anything, once they are too old to be of use."""

from contextlib import suppress
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, exists, inspect, select, tuple_
from sqlalchemy.orm import Session

from core_server.agents.models import Alert
from core_server.columns import Base, now
from core_server.curator.models import CallKey
from core_server.database import Database
from core_server.intray.models import Notification, Task
from core_server.letters.models import Letter
from core_server.mail.models import SENDING, Mail
from core_server.probes import login_tests, robots
from core_server.probes.models import Check
from core_server.site_logins.models import SiteLogin
from core_server.system.parameters import parameters
from core_server.workflow.models import OPEN, Step, StepStatus
from harvestry_common.errors import Unavailable

AT_ONCE = 500
KEYS_KEPT = timedelta(days=90)
ALERTS_KEPT = timedelta(days=365)
CHECK_STEPS_KEPT = timedelta(days=7)
UNREAD_FOR = timedelta(days=365)


def prune(database: Database) -> bool:
    """Returns whether there may be more. It writes only if there is something to delete."""
    more = False
    with database.reading() as session:
        rules = _spent(session)
    for model, spent in rules:
        # On a full disk even deleting may fail, and the next turn is soon enough.
        with suppress(Unavailable):
            more |= _delete_some(database, model, spent)
    return more


def _spent(session: Session) -> list[tuple[type[Base], ColumnElement[bool]]]:
    kept, present = parameters(session), now()
    unread_since = present - UNREAD_FOR - timedelta(kept.keep_notifications_days)
    cancelled = (
        (Step.name == SENDING)
        & (Step.status == StepStatus.SKIPPED)
        & (Step.finished_at < present - timedelta(kept.keep_mail_days))
    )
    # A letter whose message is no longer there counts as sent.
    of_no_letter = ~exists().where(Letter.mail_uuid == Mail.uuid)
    # What a check found is in its own row, and in the target's history.
    of_past_checks = (
        Step.name.in_((robots.STEP, login_tests.STEP))
        & Step.status.not_in(OPEN)
        & (Step.not_before < present - CHECK_STEPS_KEPT)
        & ~exists().where(Check.step_id == Step.id)
        & ~exists().where(SiteLogin.test_step_id == Step.id)
        & ~exists().where(Task.step_id == Step.id)
    )
    return [
        (CallKey, CallKey.made_at < present - KEYS_KEPT),
        (Alert, Alert.ended_at < present - ALERTS_KEPT),
        (Notification, Notification.read_at.is_(None) & (Notification.made_at < unread_since)),
        (Mail, exists().where(Step.subject_id == Mail.uuid, cancelled) & of_no_letter),
        (Step, cancelled & ~exists().where(Mail.uuid == Step.subject_id)),
        (Step, of_past_checks),
    ]


def _delete_some(database: Database, model: type[Base], spent: ColumnElement[bool]) -> bool:
    key = inspect(model).primary_key
    with database.reading() as session:
        rows = session.execute(select(*key).where(spent).limit(AT_ONCE)).all()
    if rows:
        chosen = tuple_(*key).in_(rows) if len(key) > 1 else key[0].in_([each for (each,) in rows])
        with database.writing() as session:
            # Asked again: a row may have come back into use meanwhile, as when a step is retried.
            session.connection().execute(delete(model).where(chosen, spent))
    return len(rows) == AT_ONCE
