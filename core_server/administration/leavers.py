"""Taking someone who has left off the mailings of reports."""

from collections.abc import Sequence
from types import SimpleNamespace

from sqlalchemy import Table, func, select, update
from sqlalchemy.orm import Session

from core_server.accounts.models import User
from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.database import fetch
from core_server.intray.telling import notify


def mailings_to(session: Session, actor: Actor, mailings: Table, leaver: User) -> Sequence[int]:
    """Anyone can give a user any address, so this keeps to what the actor manages."""
    address = leaver.email.lower()
    shared = select(User.id).where(User.active, User.id != leaver.id, func.lower(User.email) == address)
    if not address or session.scalar(shared.limit(1)):
        return []
    query = select(mailings.c.id, mailings.c.recipients).order_by(mailings.c.id)
    if not actor.may_everywhere(Privilege.MANAGE_USERS):
        query = query.where((mailings.c.owner_id == leaver.id) | (mailings.c.agency_id == leaver.agency_id))
    return [number for number, to in session.execute(query) if address in map(str.lower, to)]


def drop_address(session: Session, actor: Actor, mailings: Table, number: int, leaver: User) -> None:
    this = mailings.c.id == number
    mailing = session.execute(select(mailings).where(this).with_for_update()).one_or_none()
    if mailing is None:
        return
    rest = [each for each in mailing.recipients if each.lower() != leaver.email.lower()]
    session.execute(update(mailings).where(this).values(recipients=rest, revision=mailing.revision + 1))
    news = f"It no longer goes to {leaver.email}, as {leaver} has been deactivated."
    subject = SimpleNamespace(__tablename__=mailings.name, id=number, agency_id=mailing.agency_id)
    audit(session, actor, "change", subject, news, {"recipients": (mailing.recipients, rest)})
    notify(
        session,
        [fetch(session, User, mailing.owner_id)],
        f"Your mailing “{mailing.subject}” has lost a recipient",
        f"{news} It still goes to {', '.join(rest)}." if rest else f"{news} Give it another, or delete it.",
        f"/reports/mailings/{number}",
    )
