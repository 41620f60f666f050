"""The copies of letters, and how far each has got."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server import text
from core_server.authority import Actor, Privilege
from core_server.database import fetch
from core_server.letters.models import Channel, Letter
from core_server.paging import Page, page_of
from core_server.workflow.models import StepStatus
from core_server.workflow.steps import steps_of

_LABELS = {
    StepStatus.WAITING: "Waiting to be sent",
    StepStatus.RUNNING: "Being sent",
    StepStatus.COMPLETED: "Sent",
    StepStatus.EXCEPTION: "Not sent",
    StepStatus.SKIPPED: "Discarded",
}


@dataclass(frozen=True)
class Delivery:
    status: StepStatus
    label: str
    detail: str = ""


def get_letter(session: Session, actor: Actor, letter_id: int) -> Letter:
    actor.require(Privilege.VIEW_RECORDS)
    letter = fetch(session, Letter, letter_id)
    actor.require(Privilege.VIEW_RECORDS, over=letter)
    return letter


def batch_of(session: Session, actor: Actor, letter: Letter) -> Sequence[Letter]:
    return session.scalars(
        select(Letter).where(actor.sees(Letter), Letter.batch == letter.batch).order_by(Letter.id)
    ).all()


def list_letters(
    session: Session,
    actor: Actor,
    *,
    words: str = "",
    channel: str = "",
    permission_id: int = 0,
    page: int = 1,
) -> Page[Letter]:
    query = select(Letter).where(actor.sees(Letter)).order_by(Letter.id.desc())
    for word in text.folded(words).split()[:10]:
        query = query.where(Letter.search_text.contains(word, autoescape=True))
    if channel in list(Channel):
        query = query.where(Letter.channel == Channel(channel))
    if permission_id:
        query = query.where(Letter.permission_id == permission_id)
    return page_of(session, query, page)


def deliveries(session: Session, letters: Sequence[Letter]) -> dict[int, Delivery]:
    """By the letter's number."""
    steps = {
        each.subject_id: each
        for each in steps_of(session, [each.mail_uuid for each in letters if each.mail_uuid])
    }
    found = {}
    for letter in letters:
        if letter.mail_uuid is None:
            found[letter.id] = Delivery(StepStatus.COMPLETED, "Made for printing")
        elif step := steps.get(letter.mail_uuid):
            found[letter.id] = Delivery(step.status, _LABELS[step.status], step.message)
        else:
            found[letter.id] = Delivery(StepStatus.SKIPPED, "No longer in the outbox")
    return found
