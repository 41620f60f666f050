"""Keeping the do-not-harvest list and the slow-down list."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import delete, insert, or_, select
from sqlalchemy.orm import Session

from core_server import text
from core_server.audit.editing import amend
from core_server.audit.models import AuditEntry
from core_server.audit.services import plain
from core_server.authority import Actor
from core_server.paging import Page, batches, page_of
from core_server.restrictions.drafts import Terms, read_pattern
from core_server.restrictions.editions import begin_change, require_keeper
from core_server.restrictions.models import Entry, Kind, TrapList
from harvestry_common.errors import Invalid, NotFound
from harvestry_common.url_patterns import Pattern

MAX_ENTRIES = 20_000


@dataclass(frozen=True)
class Added:
    entries: list[Entry]
    repeats: int
    """Patterns that were on the list already, and stay as they were."""


def list_entries(
    session: Session, actor: Actor, kind: Kind, *, words: str = "", page: int = 1
) -> Page[Entry]:
    require_keeper(actor)
    query = select(Entry).where(Entry.kind == kind)
    for word in words.split()[:10]:
        spellings = {text.folded(word)}
        # A pasted address finds the entry that it would make.
        with suppress(Invalid):
            spellings.add(text.folded(str(Pattern.parse(word))))
        query = query.where(or_(*(Entry.search_text.contains(it, autoescape=True) for it in spellings)))
    return page_of(session, query.order_by(Entry.id.desc()), page)


def all_entries(session: Session, actor: Actor, kind: Kind) -> Sequence[Entry]:
    require_keeper(actor)
    return session.scalars(select(Entry).where(Entry.kind == kind).order_by(Entry.id)).all()


def get_entry(session: Session, actor: Actor, entry_id: int) -> Entry:
    require_keeper(actor)
    if entry := session.get(Entry, entry_id):
        return entry
    raise NotFound("There is no such entry. If it has been removed, the history of the restrictions says so.")


def entries_between(session: Session, actor: Actor, kind: Kind, first: int, last: int) -> Sequence[Entry]:
    require_keeper(actor)
    return session.scalars(select(Entry).where(Entry.kind == kind, Entry.id.between(first, last))).all()


def add_entries(session: Session, actor: Actor, kind: Kind, patterns: Sequence[str], terms: Terms) -> Added:
    """`patterns` are lines as pasted. One that cannot be read refuses them all."""
    require_keeper(actor)
    if sum(1 for each in patterns if each.strip()) > MAX_ENTRIES:
        raise _too_many(kind)
    parsed = list(_read_lines(kind, patterns))
    if not parsed:
        raise Invalid("Give at least one site, such as example.org.", field="patterns")
    return add_checked(session, actor, kind, dict.fromkeys(parsed, terms.checked(kind)))


def add_checked(
    session: Session, actor: Actor, kind: Kind, drafts: Mapping[Pattern, dict[str, Any]]
) -> Added:
    """Each pattern is from `read_pattern`, and has what `Terms.checked` gave."""
    begin_change(session, actor)
    listed = set(session.scalars(select(Entry.pattern).where(Entry.kind == kind)))
    entries = [
        Entry(kind=kind, pattern=str(each), host=each.host, added_by=actor.name, **terms)
        for each, terms in drafts.items()
        if str(each) not in listed
    ]
    if len(listed) + len(entries) > MAX_ENTRIES:
        raise _too_many(kind)
    for entry in entries:
        _index(entry)
    session.add_all(entries)
    session.flush()
    _audit_each(session, actor, "create", entries)
    return Added(entries, len(drafts) - len(entries))


def change_entry(
    session: Session,
    actor: Actor,
    entry_id: int,
    *,
    pattern: str,
    terms: Terms,
    revision: int | None = None,
) -> None:
    begin_change(session, actor)
    entry = get_entry(session, actor, entry_id)
    try:
        parsed = read_pattern(entry.kind, pattern)
    except Invalid as error:
        raise Invalid(str(error), field="pattern") from None
    near = select(Entry.pattern).where(
        Entry.host == parsed.host, Entry.kind == entry.kind, Entry.id != entry.id
    )
    if str(parsed) in session.scalars(near).all():
        raise Invalid(f"{parsed} is on the list already. Edit that entry instead.", field="pattern")
    values = {"pattern": str(parsed), **terms.checked(entry.kind)}
    amend(session, actor, entry, values, f"Changed {entry} on the {entry.kind.list_name}.", revision=revision)
    entry.host = parsed.host
    _index(entry)


def remove_entries(session: Session, actor: Actor, entry_ids: Sequence[int]) -> int:
    begin_change(session, actor)
    removed = 0
    for batch in batches(entry_ids):
        chosen = Entry.id.in_(batch)
        entries = session.scalars(select(Entry).where(chosen)).all()
        _audit_each(session, actor, "delete", entries)
        session.execute(delete(Entry).where(chosen))
        removed += len(entries)
    return removed


def history_of_lists(session: Session, actor: Actor, page: int = 1) -> Page[AuditEntry]:
    """Of all the lists, with what has been removed from them."""
    require_keeper(actor)
    ours = AuditEntry.subject_type.in_((Entry.__tablename__, TrapList.__tablename__))
    return page_of(session, select(AuditEntry).where(ours).order_by(AuditEntry.id.desc()), page)


def _read_lines(kind: Kind, lines: Iterable[str]) -> Iterable[Pattern]:
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                yield read_pattern(kind, line)
        except Invalid as error:
            raise Invalid(f"Line {number:,}: {error}", field="patterns") from None


def _too_many(kind: Kind) -> Invalid:
    return Invalid(
        f"The {kind.list_name} takes {MAX_ENTRIES:,} entries. Replace several with one for their domain.",
        field="patterns",
    )


def _index(entry: Entry) -> None:
    entry.search_text = text.folded(f"{entry.pattern}\n{entry.reason}\n{entry.added_by}")


def _audit_each(session: Session, actor: Actor, action: str, entries: Sequence[Entry]) -> None:
    """In one statement, as thousands may be pasted at once."""
    rows = []
    for entry in entries:
        held = {name: plain(getattr(entry, name)) for name in ("pattern", "reason", "dated", "seconds")}
        adding = action == "create"
        deed = f"Added {entry} to" if adding else f"Removed {entry} from"
        rows.append(
            {
                "user_id": actor.user_id,
                "actor": actor.name,
                "action": action,
                "subject_type": Entry.__tablename__,
                "subject_id": entry.id,
                "message": f"{deed} the {entry.kind.list_name}.",
                "changes": {name: [None, it] if adding else [it, None] for name, it in held.items() if it},
            }
        )
    if rows:
        session.execute(insert(AuditEntry), rows)
