"""What an agency's named settings share: reasons, flags and profiles."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import insert, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from core_server import text
from core_server.audit.models import AuditEntry
from core_server.audit.services import entries_about
from core_server.authority import Actor
from harvestry_common.errors import Invalid


def comparable(name: str) -> str:
    """MariaDB disregards case and accents in names, so all databases are held to that."""
    return text.folded(text.line(name, field="name", called="the name", limit=len(name)))


def names_in(session: Session, model: Any, agency_id: int, *, but: int = 0) -> set[str]:
    query = select(model.name).where(model.agency_id == agency_id, model.id != but)
    return set(map(comparable, session.scalars(query)))


@contextmanager
def naming(session: Session, model: Any, agency_id: int, name: str, *, of: int = 0) -> Iterator[None]:
    """Around the change that gives a record this name. `of` is the record's id, if it has one."""
    taken = Invalid(f"The name “{name.strip()}” is already in use. Choose another.", field="name")
    if comparable(name) in names_in(session, model, agency_id, but=of):
        raise taken
    try:
        yield
    except IntegrityError:
        raise taken from None


def changes_to(session: Session, record: Any) -> Sequence[AuditEntry]:
    """Whoever may manage a setting may see its history, so the caller's check of that is enough."""
    return entries_about(session, record)


def audit_each(
    session: Session,
    actor: Actor,
    agency_id: int,
    table: str,
    ids: Sequence[int],
    message: str,
    changes: dict[str, list[str | None]],
) -> None:
    """The same entry in the history of many rows, without loading them."""
    entry = {"user_id": actor.user_id, "actor": actor.name, "agency_id": agency_id, "action": "change"}
    entry_of = entry | {"subject_type": table, "message": message, "changes": changes}
    if ids:
        session.execute(insert(AuditEntry), [entry_of | {"subject_id": each} for each in ids])
