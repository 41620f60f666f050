"""Making, changing, copying and disabling authorisations."""

from collections.abc import Mapping
from itertools import count
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server import text
from core_server.accounts.models import Agency
from core_server.audit import editing
from core_server.authorisations.models import Authorisation, Exclusion, Permission, PermissionStatus
from core_server.authorisations.patterns import clean_patterns, title_for
from core_server.authorisations.permissions import COPIED_TERMS, new_permission
from core_server.authorisations.services import get_authorisation
from core_server.authority import Actor, InAgency, Privilege
from core_server.database import fetch
from harvestry_common.errors import Invalid

FIELDS = ("title", "description", "order_number", "notes", "published")


def _namesake(session: Session, agency_id: int, title: str) -> int | None:
    same = (Authorisation.agency_id == agency_id, Authorisation.folded_title == text.folded(title)[:200])
    return session.scalar(select(Authorisation.id).where(*same).limit(1))


def _refuse_namesake(session: Session, agency_id: int, title: str) -> None:
    if number := _namesake(session, agency_id, title):
        raise Invalid(
            f"Authorisation {number} is called “{title}” already. Add a permission to that one, "
            "or give this one another title.",
            field="title",
        )


def _own(values: Mapping[str, Any]) -> dict[str, Any]:
    return editing.cleaned(Authorisation, {name: values[name] for name in FIELDS if name in values})


def create_authorisation(
    session: Session, actor: Actor, agency_id: int, values: Mapping[str, Any]
) -> Permission:
    """With its first permission, which is returned. `values` has the fields of both."""
    actor.require(Privilege.CREATE_AUTHORISATION, over=InAgency(agency_id))
    own: dict[str, Any] = _own(values) | {"agency": fetch(session, Agency, agency_id)}
    own["title"] = own.get("title") or title_for(clean_patterns(values.get("patterns", [])))
    _refuse_namesake(session, agency_id, own["title"])
    authorisation = editing.create(session, actor, Authorisation, own, "Made the authorisation.")
    return new_permission(session, actor, authorisation, values)


def change_authorisation(
    session: Session,
    actor: Actor,
    authorisation_id: int,
    values: Mapping[str, Any],
    *,
    revision: int | None = None,
) -> None:
    authorisation = get_authorisation(
        session, actor, authorisation_id, Privilege.MODIFY_AUTHORISATION, lock=True
    )
    own = _own(values)
    if own.get("title") and text.folded(own["title"]) != text.folded(authorisation.title):
        _refuse_namesake(session, authorisation.agency_id, own["title"])
    editing.amend(
        session,
        actor,
        authorisation,
        own,
        "Changed the authorisation.",
        revision=revision,
        required=["title"],
    )


def set_active(session: Session, actor: Actor, authorisation_id: int, active: bool) -> None:
    """Enabling puts approvals back in force, and disabling sets refusals and exclusions aside."""
    least = Privilege.CONFIRM_PERMISSION if active else Privilege.MODIFY_AUTHORISATION
    authorisation = get_authorisation(session, actor, authorisation_id, least, lock=True)
    if authorisation.has_answers:
        actor.require(Privilege.CONFIRM_PERMISSION, over=authorisation)
    verb = "enable" if active else "disable"
    editing.amend(
        session,
        actor,
        authorisation,
        {"active": active},
        f"{verb.capitalize()}d the authorisation.",
        action=verb,
    )


def copy_authorisation(session: Session, actor: Actor, authorisation_id: int) -> Authorisation:
    """Terms are copied, but not answers: each permission of the copy is pending, and has no seeds."""
    original = get_authorisation(session, actor, authorisation_id, Privilege.CREATE_AUTHORISATION)
    actor.require(Privilege.VIEW_RECORDS, over=original)
    titles = (f"{original.title[:180]} (copy{f' {each}' if each > 1 else ''})" for each in count(1))
    values = {name: getattr(original, name) for name in (*FIELDS, "agency")}
    values["title"] = next(each for each in titles if not _namesake(session, original.agency_id, each))
    copy = editing.create(
        session, actor, Authorisation, values, f"Copied it from authorisation {original.id}."
    )
    for permission in original.permissions:
        terms = {name: getattr(permission, name) for name in COPIED_TERMS} | {
            "exclusions": [
                Exclusion(pattern=each.pattern, reason=each.reason) for each in permission.exclusions
            ],
            "authorisation": copy,
            "status": PermissionStatus.PENDING,
            "evidence": "",
        }
        editing.create(session, actor, Permission, terms, f"Copied it from permission {permission.id}.")
    return copy
