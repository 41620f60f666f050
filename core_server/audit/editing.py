"""Creating, changing and deleting records, each with its audit entry. Callers check authority first."""

from collections.abc import Collection, Mapping
from typing import Any, TypeVar

from sqlalchemy import Enum, String, Text, inspect
from sqlalchemy.orm import Session

from core_server import text
from core_server.audit.services import audit, entries_about, plain
from core_server.authority import Actor
from harvestry_common.errors import EditedMeanwhile

T = TypeVar("T")


def cleaned(model: type, values: Mapping[str, Any], required: Collection[str] = ()) -> dict[str, Any]:
    """Text is tidied and held to its column's length. A refusal names the field."""
    columns = inspect(model).columns  # type: ignore[var-annotated]
    result = dict(values)
    for name, value in values.items():
        kind = columns[name].type if name in columns else None
        if (
            isinstance(kind, String)
            and not isinstance(kind, Enum)
            and not (value is None and columns[name].nullable)
        ):
            about = {"field": name, "called": f"the {name.replace('_', ' ')}", "required": name in required}
            if isinstance(kind, Text) or kind.length is None:
                limit = columns[name].info.get("limit", text.NOTE_LENGTH)
                result[name] = text.note(value or "", limit=limit, **about)  # type: ignore[arg-type]
            else:
                result[name] = text.line(value or "", limit=kind.length, **about)  # type: ignore[arg-type]
    return result


def create(
    session: Session,
    actor: Actor,
    model: type[T],
    values: Mapping[str, Any],
    message: str,
    *,
    required: Collection[str] = (),
    under: Any = None,
) -> T:
    """`under` is the record whose history shows it, if not its own."""
    values = cleaned(model, values, required)
    record = model(**values)
    session.add(record)
    given = {name: (None, value) for name, value in values.items() if value not in (None, "", [], {})}
    audit(session, actor, "create", under or record, message, given)
    return record


def amend(
    session: Session,
    actor: Actor,
    record: Any,
    values: Mapping[str, Any],
    message: str,
    *,
    revision: int | None = None,
    required: Collection[str] = (),
    action: str = "change",
    under: Any = None,
) -> bool:
    """Returns whether anything changed. `record` was fetched with a lock; `revision` is the one edited."""
    values = cleaned(type(record), values, required)
    changes = {
        name: (list(old) if isinstance(old, list) else old, value)
        for name, value in values.items()
        if (old := getattr(record, name)) != value
    }
    if not changes:
        return False
    if revision is not None and revision != record.revision:
        raise _edited_meanwhile(session, under or record, record.revision, changes)
    for name, (_, value) in changes.items():
        setattr(record, name, value)
    if hasattr(record, "revision"):
        record.revision += 1
    audit(session, actor, action, under or record, message, changes)
    return True


def delete(session: Session, actor: Actor, record: Any, message: str, *, under: Any = None) -> None:
    """The audit entry keeps what the record held."""
    held = {
        each.key: getattr(record, each.key)
        for each in inspect(type(record)).column_attrs
        if not each.deferred
    }
    gone = {name: (value, None) for name, value in held.items() if value and name not in ("id", "revision")}
    audit(session, actor, "delete", under or record, message, gone)
    session.delete(record)
    session.flush()


def _edited_meanwhile(
    session: Session, subject: Any, revision: int, changes: Mapping[str, tuple[Any, Any]]
) -> EditedMeanwhile:
    latest = next(iter(entries_about(session, subject, most=1)), None)
    theirs = "; ".join(
        f"{name.removesuffix('_id').replace('_', ' ')} is “{str(plain(old) or '')[:200]}”"
        for name, (old, _) in changes.items()
    )
    return EditedMeanwhile(
        f"{latest.actor if latest else 'Someone'} changed this while you were editing, so nothing of yours "
        f"is saved yet. Where yours differs, the saved {theirs}. Copy in what you want to keep of that, and "
        "save again.",
        revision=revision,
    )
