"""The harvest gate: why a harvest may not start, or may not go on."""

from collections.abc import Collection
from typing import Any
from xml.sax.saxutils import escape
from zoneinfo import ZoneInfo

from sqlalchemy.orm import Session

from core_server.authorisations.lifecycle import REFUSED
from core_server.authorisations.models import Permission
from core_server.authorisations.services import linkable_permissions
from core_server.authorisations.site_exclusions import exclusion_refusal
from core_server.database import fetch
from core_server.groups.members import members_to_harvest
from core_server.harvests.freezing import Material, material_of
from core_server.harvests.models import Harvest
from core_server.restrictions.editions import current_rulebook
from core_server.restrictions.listed import listed_refusal
from core_server.schedules.models import Schedule
from core_server.targets.gates import harvest_refusal
from core_server.targets.models import SCHEDULABLE, Target, TargetState
from wsdl.mtom import MAX_ENVELOPE_BYTES

# A harvest's lists are not all that goes in the envelope: a patch adds its own URLs.
MOST_BYTES = MAX_ENVELOPE_BYTES // 2
TURNED_DOWN = (TargetState.REJECTED, TargetState.CANCELLED)


def refusal_to_start(
    session: Session, target: Target, *, is_test: bool, only_seeds: Collection[str] = ()
) -> str | None:
    """A test harvest needs permission like any other, but no approval."""
    return state_refusal(target, is_test=is_test) or _material_refusal(session, target, only_seeds)


def refusal_in_queue(session: Session, harvest: Harvest) -> str | None:
    """A group's harvest that fell due within its dates may start after them."""
    if harvest.in_snapshot:
        return _snapshot_refusal(session, harvest)
    if harvest.target.is_group and fell_due_within_dates(session, harvest):
        return _material_refusal(session, harvest.target, harvest.only_seeds)
    return refusal_to_start(session, harvest.target, is_test=harvest.is_test, only_seeds=harvest.only_seeds)


def _snapshot_refusal(session: Session, harvest: Harvest) -> str | None:
    for each in harvest.permissions:
        if not (permission := fetch(session, Permission, each["permission_id"])).in_force:
            return f"The permission “{permission}” is {permission.standing}, so the snapshot may not crawl."
    if harvest.target.state is not TargetState.ACTIVE:
        return "Its snapshot is not running. Start or resume the snapshot as a whole."
    return None


def state_refusal(target: Target, *, is_test: bool) -> str | None:
    if target.state in SCHEDULABLE or (is_test and target.state not in TURNED_DOWN):
        return None
    remedy = "Reinstate it first." if target.state in TURNED_DOWN else "Approve it first."
    if target.is_group:
        remedy = "Add an approved member, or change its dates."
    return f"{target.name} is {target.state}, so it may not be harvested. {remedy}"


def fell_due_within_dates(session: Session, harvest: Harvest) -> bool:
    group = harvest.target
    schedule = session.get(Schedule, harvest.schedule_id) if harvest.schedule_id else None
    zone = ZoneInfo(schedule.time_zone) if schedule else harvest.agency.zone
    day = (harvest.scheduled_for or harvest.due_at).astimezone(zone).date()
    return (group.starts_on or day) <= day <= (group.ends_on or day)


def _material_refusal(session: Session, target: Target, only_seeds: Collection[str]) -> str | None:
    if not target.is_group and (refusal := harvest_refusal(target) or _unapproved_refusal(session, target)):
        return refusal
    material = material_of(session, target, only_seeds)
    if only_seeds and not material.seeds:
        return f"None of those seeds is an active seed of {target.name} any more. Harvest all of it instead."
    if not material.seeds:
        reasons = " ".join(f"{each['name']}: {each['reason']}" for each in material.left_out[:5])
        return f"No member of {target.name} can be harvested. {reasons}".strip()
    if refusal := listed_refusal(current_rulebook(session), material.seeds):
        return refusal
    if refusal := exclusion_refusal(session, target.agency_id, material.seeds):
        return refusal
    if _bytes_to_send(material, target.settings) > MOST_BYTES:
        remedy = "Harvest it as many packages, or divide it." if target.is_group else "Divide it."
        return (
            f"{target.name} is too large for one harvest: its {len(material.seeds):,} seeds "
            f"would not fit in a message to an agent. {remedy}"
        )
    return None


def _unapproved_refusal(session: Session, target: Target) -> str | None:
    """Anyone who may edit a target can link any permission, so a link counts only once it is approved."""
    if target.state in SCHEDULABLE:
        return None
    for seed in target.active_seeds:
        for permission in linkable_permissions(session, target.agency_id, seed.url):
            if permission.status in REFUSED:
                return (
                    f"{seed.url} may not be tested before approval: the permission “{permission}”, which "
                    f"covers it, was {permission.status}. Ask an approver to decide on the target."
                )
        if not any(each.in_force and each.covers(seed.url) for each in seed.permissions):
            return (
                f"{seed.url} may not be tested before approval: no permission that it is linked to covers "
                "its address. Link it to one that does, or have the target approved."
            )
    return None


def _bytes_to_send(material: Material, settings: dict[str, Any]) -> int:
    plan = {"seeds": material.seeds, "exclusions": material.exclusions}
    return _as_xml("", plan) + _as_xml("settings", settings)


def _as_xml(name: str, value: object) -> int:
    if isinstance(value, list):
        return sum(_as_xml(name, each) for each in value)
    tags = len(f"<tns:{name}></tns:{name}>")
    if isinstance(value, dict):
        return tags + sum(_as_xml(*each) for each in value.items())
    return tags + len(escape(str(value)).encode())


def refusal_to_resume(session: Session, harvest: Harvest) -> str | None:
    """Its agent would go on with the seeds that it was given at the start."""
    if harvest.in_snapshot:
        return _snapshot_refusal(session, harvest)
    stop = "Stop the harvest to keep what it has"
    permissions = [fetch(session, Permission, each["permission_id"]) for each in harvest.permissions]
    for permission in permissions:
        if not permission.in_force:
            return (
                f"The permission from {permission.authorising_agent.name} is no longer in force, so the "
                "harvest may not go on. Renew the permission, or stop the harvest."
            )
    if site := _site_without_approval(session, harvest):
        return f"{site.name} is {site.state} now, so the harvest may not go on. {stop}."
    if not harvest.target.is_group and (refusal := _unapproved_refusal(session, harvest.target)):
        return f"{refusal} {stop}."
    return None


def _site_without_approval(session: Session, harvest: Harvest) -> Target | None:
    target = harvest.target
    if not target.is_group:
        return target if state_refusal(target, is_test=harvest.is_test) else None
    members = members_to_harvest(session, target, harvest.agency_id)
    in_doubt = set(harvest.seeds) - {seed.url for site in members.targets for seed in site.active_seeds}
    for member, _ in members.left_out:
        unapproved = member.agency_id == harvest.agency_id and member.state not in SCHEDULABLE
        if unapproved and any(seed.url in in_doubt for seed in member.seeds):
            return member
    return None
