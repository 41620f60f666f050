"""Keeping the named lists of crawler traps."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server import text
from core_server.audit import editing
from core_server.audit.services import audit
from core_server.authority import Actor
from core_server.restrictions.editions import begin_change, require_keeper
from core_server.restrictions.models import TrapList, expressions_in
from harvestry_common.errors import EditedMeanwhile, Invalid, NotFound
from harvestry_common.expressions import fault_in, matcher

MAX_LISTS = 100
MAX_EXPRESSIONS = 10_000
"""In all lists together."""

_MAX_LINES = 3 * MAX_EXPRESSIONS
_NAMED_IN_HISTORY = 200
_ANY_HOME_PAGES = ("https://www.example.org/", "http://library.test/")


def all_trap_lists(session: Session) -> Sequence[TrapList]:
    return session.scalars(select(TrapList).order_by(TrapList.name)).all()


def list_trap_lists(session: Session, actor: Actor, words: str = "") -> list[TrapList]:
    require_keeper(actor)
    return [
        each
        for each in all_trap_lists(session)
        if not words or text.folded(words) in text.folded(f"{each.name}\n{each.description}\n{each.lines}")
    ]


def get_trap_list(session: Session, actor: Actor, list_id: int) -> TrapList:
    require_keeper(actor)
    if trap_list := session.get(TrapList, list_id):
        return trap_list
    raise NotFound(
        "There is no such trap list. If it has been deleted, the history of the restrictions says so."
    )


def create_trap_list(
    session: Session, actor: Actor, *, name: str, lines: str, description: str = "", active: bool = True
) -> TrapList:
    require_keeper(actor)
    lines = _checked_lines(lines)
    begin_change(session, actor)
    values = _checked(session, 0, lines, name=name, description=description, active=active)
    message = f"Created the trap list “{values['name']}”."
    trap_list = editing.create(session, actor, TrapList, values | {"added_by": actor.name}, message)
    _set_lines(session, actor, trap_list, lines)
    return trap_list


def change_trap_list(
    session: Session,
    actor: Actor,
    list_id: int,
    *,
    name: str,
    lines: str,
    description: str,
    active: bool,
    revision: int | None = None,
) -> None:
    require_keeper(actor)
    lines = _checked_lines(lines)
    begin_change(session, actor)
    trap_list = get_trap_list(session, actor, list_id)
    values = _checked(session, list_id, lines, name=name, description=description, active=active)
    if lines != trap_list.lines and revision not in (None, trap_list.revision):
        raise EditedMeanwhile(
            "Someone changed this list while you were editing, so nothing of yours is saved yet. Its history "
            "shows what they did. Save again to replace their version.",
            revision=trap_list.revision,
        )
    editing.amend(
        session, actor, trap_list, values, f"Changed the trap list “{trap_list}”.", revision=revision
    )
    _set_lines(session, actor, trap_list, lines)


def switch_trap_list(session: Session, actor: Actor, list_id: int, *, on: bool) -> None:
    begin_change(session, actor)
    trap_list = get_trap_list(session, actor, list_id)
    message = f"Switched the trap list “{trap_list}” {'on' if on else 'off'}."
    editing.amend(session, actor, trap_list, {"active": on}, message)


def delete_trap_list(session: Session, actor: Actor, list_id: int) -> None:
    begin_change(session, actor)
    trap_list = get_trap_list(session, actor, list_id)
    editing.delete(session, actor, trap_list, f"Deleted the trap list “{trap_list}”.")


def _checked_lines(typed: str) -> str:
    lines = [line.strip() for line in typed.split("\n")]
    if len(lines) > _MAX_LINES or len(expressions_in("\n".join(lines))) > MAX_EXPRESSIONS:
        raise _too_many()
    for number, line in enumerate(lines, 1):
        if line.startswith("#"):
            lines[number - 1] = text.line(line, field="lines", called=f"line {number:,}", limit=1000)
        elif line and (fault := fault_in(line) or _catches_all(line)):
            shown = line[:80] if line.isprintable() else ascii(line[:80])
            raise Invalid(f"Line {number:,}, {shown}, {fault}.", field="lines")
    return "\n".join(lines).strip()


def _catches_all(expression: str) -> str | None:
    if all(map(matcher(expression), _ANY_HOME_PAGES)):
        return "matches any site's home page, and would end every harvest. Narrow it"
    return None


def _checked(session: Session, list_id: int, lines: str, **values: Any) -> dict[str, Any]:
    values = editing.cleaned(TrapList, values, required=["name"])
    others = [each for each in all_trap_lists(session) if each.id != list_id]
    if len(others) >= MAX_LISTS:
        raise Invalid(f"There may be {MAX_LISTS} trap lists. Add these expressions to one of them.")
    if text.folded(values["name"]) in [text.folded(each.name) for each in others]:
        raise Invalid(f"The name “{values['name']}” is already in use. Choose another.", field="name")
    if sum(len(each.expressions) for each in others) + len(expressions_in(lines)) > MAX_EXPRESSIONS:
        raise _too_many()
    return values


def _too_many() -> Invalid:
    return Invalid(
        f"The trap lists take {MAX_EXPRESSIONS:,} expressions between them. Move those that concern one site "
        "to its target's exclusions.",
        field="lines",
    )


def _set_lines(session: Session, actor: Actor, trap_list: TrapList, lines: str) -> None:
    """The history gets the difference, since a long list's two versions could not be compared by eye."""
    if lines == trap_list.lines:
        return
    old, new = set(trap_list.expressions), set(expressions_in(lines))
    added, removed = sorted(new - old), sorted(old - new)
    trap_list.lines, trap_list.revision = lines, trap_list.revision + 1
    counts = [f"{len(each):,} {verb}" for verb, each in (("added", added), ("removed", removed)) if each]
    message = f"Changed the trap list “{trap_list}”: {', '.join(counts) or 'only its remarks'}."
    changes = {"expressions": (removed[:_NAMED_IN_HISTORY], added[:_NAMED_IN_HISTORY])}
    audit(session, actor, "change", trap_list, message, changes if added or removed else None)
