"""The copies of letters, and how far each has got."""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server import text
from core_server.authority import Actor, Privilege, fetch_for
from core_server.letters.models import Channel, Letter
from core_server.mail.models import Mail
from core_server.mail.outbox import SENT, Standing, standing_of
from core_server.paging import Page, page_of


def get_letter(session: Session, actor: Actor, letter_id: int) -> Letter:
    return fetch_for(session, actor, Privilege.VIEW_RECORDS, Letter, letter_id)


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


def deliveries(session: Session, letters: Sequence[Letter]) -> dict[int, Standing]:
    """By the letter's number."""
    mails = session.scalars(
        select(Mail).where(Mail.uuid.in_([each.mail_uuid for each in letters if each.mail_uuid]))
    ).all()
    standings = standing_of(session, mails)
    known: dict[UUID | None, Standing] = {each.uuid: standings[each.id] for each in mails}
    known[None] = Standing("completed", "Made for printing", "")
    # Only mail that was sent is ever purged.
    return {each.id: known.get(each.mail_uuid, SENT) for each in letters}
