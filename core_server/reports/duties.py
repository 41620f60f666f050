"""Sending the mailings that are due."""

import logging
from functools import partial

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from core_server.accounts.services import actor_for
from core_server.audit.services import audit
from core_server.authority import Actor
from core_server.columns import now
from core_server.core import Core
from core_server.database import fetch, minding_outages
from core_server.intray.telling import notify
from core_server.reports.catalogue import REPORTS
from core_server.reports.criteria import Criteria
from core_server.reports.emailing import Envelope, Message, draw_up
from core_server.reports.models import Mailing
from core_server.workflow.duty import Duty
from harvestry_common.errors import Forbidden, HarvestryError, Unavailable

SCHEDULER = Actor.system("Scheduler")

log = logging.getLogger(__name__)


def duties(core: Core) -> list[Duty]:
    return [Duty(partial(send_due_mailing, core), 20)]


def send_due_mailing(core: Core) -> bool:
    """Returns whether one was due. However many of its sendings were missed, it is sent once."""
    with core.database.reading() as session:
        due = session.scalar(
            select(Mailing).where(Mailing.next_at <= now()).order_by(Mailing.next_at).limit(1)
        )
        if due is None:
            return False
        number, following = due.id, due.timetable.next_firing(now())
        unchanged = (Mailing.id == due.id, Mailing.next_at == due.next_at, Mailing.revision == due.revision)
        outcome = _message_or_trouble(session, due, core.settings.url)
    with core.database.writing() as session:
        # Only one core can move it on, and the message enters the outbox in the same transaction.
        if session.connection().execute(update(Mailing).where(*unchanged).values(next_at=following)).rowcount:
            _record(session, fetch(session, Mailing, number), outcome)
    return True


def _message_or_trouble(session: Session, mailing: Mailing, site: str) -> Message | str:
    owner = mailing.owner
    if not owner.active:
        return f"Its owner, {owner.username}, has been deactivated."
    start, end = mailing.span.days(owner.agency.today)
    envelope = Envelope(mailing.recipients, mailing.subject, mailing.note, mailing.file_type)
    try:
        with minding_outages():
            criteria = Criteria(start, end, **mailing.criteria)
            return draw_up(session, actor_for(owner), REPORTS[mailing.report], criteria, envelope, site)
    except Unavailable:
        raise
    except Forbidden:
        return f"Its owner, {owner.username}, may no longer see this report."
    except HarvestryError as error:
        return str(error)
    except Exception:
        # Or it would stay first in line, and hold up every other.
        log.exception("The mailing %d failed.", mailing.id)
        return "The report failed. The core's log has the details, for its operator."


def _record(session: Session, mailing: Mailing, outcome: Message | str) -> None:
    if isinstance(outcome, Message):
        mailing.sent_at, mailing.trouble = now(), ""
        outcome.post(session, mailing.owner, mailing.path)
        audit(session, SCHEDULER, "email_report", mailing, outcome.account)
        return
    if outcome != mailing.trouble:
        notify(
            session, [mailing.owner], f"The mailing “{mailing.subject}” was not sent", outcome, mailing.path
        )
    mailing.trouble = outcome
    audit(session, SCHEDULER, "skip_mailing", mailing, f"Not sent. {outcome}")
