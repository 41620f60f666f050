"""Adding permissions to an authorisation, and changing their terms."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy.orm import Session

from core_server.audit import editing
from core_server.audit.services import audit
from core_server.authorisations.agents import AGENT_FIELDS, agent_for
from core_server.authorisations.lifecycle import UNDECIDED, may_change_terms
from core_server.authorisations.models import (
    AccessStatus,
    Authorisation,
    AuthorisingAgent,
    Permission,
    PermissionStatus,
    Scheme,
)
from core_server.authorisations.patterns import clean_patterns
from core_server.authorisations.services import get_authorisation, get_permission
from core_server.authority import Actor, Privilege
from harvestry_common.errors import Forbidden, Invalid

COPIED_TERMS = (
    "url_patterns",
    "authorising_agent",
    "starts_on",
    "ends_on",
    "scheme",
    "waives_robots",
    "access_status",
    "open_access_on",
    "available",
    "special_restrictions",
    "copyright_statement",
    "copyright_url",
)
TERMS = (*COPIED_TERMS, "evidence", "granted_on", "quick_pick")
"""What was agreed. Once a permission has been decided, only those who decide may change these."""
DETAILS = ("requested_on", "file_reference")


def _agent(session: Session, actor: Actor, agency_id: int, values: Mapping[str, Any]) -> AuthorisingAgent:
    try:
        if not (values.get("agent_name") or "").strip():
            raise Invalid(
                "Give the name of the authorising agent: whoever can grant the permission.", field="name"
            )
        return agent_for(
            session, actor, agency_id, {name: values.get(f"agent_{name}") for name in AGENT_FIELDS}
        )
    except Invalid as error:
        raise Invalid(str(error), field=f"agent_{error.field}") from None


def _checked(session: Session, actor: Actor, agency_id: int, values: Mapping[str, Any]) -> dict[str, Any]:
    """`values` has Permission's columns, `patterns`, and the agent's fields as `agent_name` and so on."""
    checked = editing.cleaned(
        Permission, {name: values[name] for name in (*TERMS[2:], *DETAILS) if name in values}
    )
    if "patterns" in values:
        checked["url_patterns"] = clean_patterns(values["patterns"])
    if "agent_name" in values:
        checked["authorising_agent"] = _agent(session, actor, agency_id, values)
    if "scheme" in checked:
        if checked["scheme"] not in list(Scheme):
            raise Invalid(f"Choose a scheme from: {', '.join(Scheme)}.", field="scheme")
        checked["scheme"] = Scheme(checked["scheme"])
    if "access_status" in checked:
        checked["access_status"] = AccessStatus(checked["access_status"])
    if checked.get("copyright_url") and not checked["copyright_url"].lower().startswith(
        ("http://", "https://")
    ):
        raise Invalid("Give an address that begins with http:// or https://.", field="copyright_url")
    return checked


def _check_dates(terms: Mapping[str, Any]) -> None:
    if terms["starts_on"] is None:
        raise Invalid("Give the first day that the permission holds.", field="starts_on")
    if terms.get("ends_on") and terms["ends_on"] < terms["starts_on"]:
        raise Invalid(
            "The last day is before the first. Give a later one, or leave it empty.", field="ends_on"
        )


def new_permission(
    session: Session, actor: Actor, authorisation: Authorisation, values: Mapping[str, Any]
) -> Permission:
    """Callers check authority over the authorisation. It is pending, unless `values` has a `status`."""
    status = PermissionStatus(values.get("status") or PermissionStatus.PENDING)
    if status not in UNDECIDED:
        actor.require(Privilege.CONFIRM_PERMISSION, over=authorisation)
    today = authorisation.agency.today
    terms = {"access_status": AccessStatus.OPEN, "evidence": ""} | _checked(
        session, actor, authorisation.agency_id, {"patterns": [], "agent_name": "", **values}
    )
    dated = {PermissionStatus.REQUESTED: ["requested_on"], PermissionStatus.APPROVED: ["granted_on"]}
    for name in ("starts_on", *dated.get(status, [])):
        terms[name] = terms.get(name) or today
    _check_dates(terms)
    terms |= {"authorisation": authorisation, "status": status}
    permission = editing.create(session, actor, Permission, terms, f"Recorded the permission as {status}.")
    audit(
        session,
        actor,
        "record_permission",
        authorisation,
        f"Added permission {permission.id}, from {permission.authorising_agent}, as {status}.",
    )
    return permission


def add_permission(
    session: Session, actor: Actor, authorisation_id: int, values: Mapping[str, Any]
) -> Permission:
    authorisation = get_authorisation(
        session, actor, authorisation_id, Privilege.MODIFY_AUTHORISATION, lock=True
    )
    return new_permission(session, actor, authorisation, values)


def require_terms(actor: Actor, permission: Permission) -> None:
    if not may_change_terms(actor, permission):
        raise Forbidden(
            "This permission has had an answer, so changing its terms takes the privilege "
            f"“{Privilege.CONFIRM_PERMISSION.label}”. Ask someone who has it, or add a new permission."
        )


def change_permission(
    session: Session,
    actor: Actor,
    permission_id: int,
    values: Mapping[str, Any],
    *,
    revision: int | None = None,
) -> bool:
    """Returns whether its patterns changed."""
    permission = get_permission(session, actor, permission_id, Privilege.MODIFY_AUTHORISATION, lock=True)
    checked = _checked(session, actor, permission.agency_id, values)
    changed = {name for name, value in checked.items() if value != getattr(permission, name)}
    if changed & set(TERMS):
        require_terms(actor, permission)
    _check_dates({"starts_on": permission.starts_on, "ends_on": permission.ends_on} | checked)
    editing.amend(session, actor, permission, checked, "Changed the permission.", revision=revision)
    return "url_patterns" in changed
