"""The checks on what describes a target or a group, shared by creating, editing and importing."""

from collections.abc import Mapping
from itertools import count
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server import text
from core_server.accounts.models import Agency
from core_server.audit.editing import cleaned
from core_server.authority import Actor
from core_server.profiles.choosing import default_profile, profiles_to_offer
from core_server.profiles.models import HarvestProfile
from core_server.targets.models import DUBLIN_CORE, AccessZone, Target
from harvestry_common.errors import Invalid
from harvestry_common.profile import make_profile

SHARED = (
    "name",
    "description",
    "reference",
    "overrides",
    "profile_note",
    "may_start_early",
    "repeat_prunes",
    "purpose",
    "dublin_core",
    "note_to_archivists",
    "access_zone",
    "displayed",
    "display_note",
)
OF_A_TARGET = (
    *SHARED,
    "run_on_approval",
    "selection_type",
    "selection_note",
    "evaluation_note",
    "harvest_type",
)
OF_A_GROUP = (*SHARED, "group_type", "one_package", "starts_on", "ends_on", "ownership")


def checked(details: Mapping[str, Any], profile: HarvestProfile, *, is_group: bool) -> dict[str, Any]:
    if strangers := details.keys() - set(OF_A_GROUP if is_group else OF_A_TARGET):
        raise Invalid(f"These cannot be set here: {', '.join(sorted(strangers))}.")
    values = cleaned(Target, details, required=["name"])
    if "dublin_core" in values:
        values["dublin_core"] = _dublin_core(values["dublin_core"])
    if "overrides" in values:
        settings = make_profile(profile.settings | values["overrides"]).model_dump(mode="json")
        values["overrides"] = {name: settings[name] for name in values["overrides"]}
    if "access_zone" in values:
        if values["access_zone"] not in list(AccessZone):
            raise Invalid(f"Choose an access zone from: {', '.join(AccessZone)}.", field="access_zone")
        values["access_zone"] = AccessZone(values["access_zone"])
    return values


def _dublin_core(typed: Mapping[str, str]) -> dict[str, str]:
    if strangers := typed.keys() - set(DUBLIN_CORE):
        raise Invalid(f"Dublin Core has no element called {min(strangers)!r}.")
    tidied = {
        name: text.note(typed.get(name) or "", field=f"dc_{name}", called=f"the {name}")
        for name in DUBLIN_CORE
    }
    return {name: value for name, value in tidied.items() if value}


def chosen_profile(
    session: Session,
    actor: Actor,
    agency_id: int,
    profile_id: int | None,
    current: HarvestProfile | None = None,
) -> HarvestProfile:
    if not profile_id:
        return current or default_profile(session, agency_id)
    for profile in profiles_to_offer(session, actor, agency_id, current):
        if profile.id == profile_id:
            return profile
    raise Invalid(
        "You cannot choose that profile: it is inactive, above your level or another agency's.",
        field="profile_id",
    )


def index_for_search(target: Target) -> None:
    parts = (target.name, target.reference, target.description, *(seed.url for seed in target.seeds))
    target.search_text = text.folded("\n".join(filter(None, parts)))


def hold_names(session: Session, agency_id: int) -> None:
    """Two people may be choosing the same name."""
    session.execute(select(Agency.id).where(Agency.id == agency_id).with_for_update(key_share=True))


def _holder(session: Session, agency_id: int, name: str, is_group: bool) -> int | None:
    return session.scalar(
        select(Target.id).where(
            Target.agency_id == agency_id, Target.is_group == is_group, Target.name == name
        )
    )


def claim_name(
    session: Session, agency_id: int, name: str, *, is_group: bool, holder: int | None = None
) -> None:
    hold_names(session, agency_id)
    if _holder(session, agency_id, name, is_group) not in (None, holder):
        noun = "group" if is_group else "target"
        raise Invalid(f"Another {noun} is called “{name}”. Choose another name.", field="name")


def free_name(session: Session, agency_id: int, wish: str, *, is_group: bool = False) -> str:
    wish = wish[: text.NAME_LENGTH - 10].strip()
    names = (wish if number == 1 else f"{wish} ({number})" for number in count(1))
    return next(name for name in names if _holder(session, agency_id, name, is_group) is None)
