import logging
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from core_server.audit.models import AuditEntry
from core_server.authority import Actor, Privilege
from core_server.committed_lines import log_on_commit

HISTORY_LENGTH = 500

log = logging.getLogger(__name__)


def audit(
    session: Session,
    actor: Actor,
    action: str,
    subject: Any,
    message: str,
    changes: Mapping[str, tuple[object, object]] | None = None,
) -> None:
    session.flush()
    session.add(
        AuditEntry(
            user_id=actor.user_id,
            actor=actor.name,
            agency_id=getattr(subject, "agency_id", None),
            action=action,
            subject_type=subject.__tablename__,
            subject_id=subject.id,
            message=message,
            changes={name: [plain(each) for each in pair] for name, pair in (changes or {}).items()},
        )
    )
    if subject.__tablename__ == "harvests":
        _log(session, actor, action, subject, message)


def _log(session: Session, actor: Actor, action: str, harvest: Any, message: str) -> None:
    level = logging.WARNING if action == "fail" else logging.INFO
    what = f"{action.replace('_', ' ').capitalize()}, by {actor.name}. The harvest is {harvest.state}."
    log_on_commit(session, log, level, harvest.id, f"{what} {message}".strip())


def plain(value: object) -> object:
    """As JSON can hold it. A record is known by what `str` gives."""
    if isinstance(value, Mapping):
        return {name: plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple | set):
        return [plain(each) for each in value]
    return value if value is None or isinstance(value, str | int | float) else str(value)


def history_of(session: Session, actor: Actor, subject: Any) -> Sequence[AuditEntry]:
    """Newest first."""
    actor.require(Privilege.VIEW_RECORDS, over=subject)
    return entries_about(session, subject)


def entries_about(
    session: Session, subject: Any, *conditions: ColumnElement[bool], most: int = HISTORY_LENGTH
) -> Sequence[AuditEntry]:
    """Newest first. The caller has checked authority."""
    about = (AuditEntry.subject_type == subject.__tablename__, AuditEntry.subject_id == subject.id)
    query = select(AuditEntry).where(*about, *conditions).order_by(AuditEntry.id.desc())
    return session.scalars(query.limit(most)).all()
