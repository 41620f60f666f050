"""Which profile a target gets, and which a user may give it."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.authority import Actor, Privilege
from core_server.profiles.models import HarvestProfile, ProfileVersion
from harvestry_common.profile import Profile

LEVELS = {1: Privilege.PROFILE_LEVEL_1, 2: Privilege.PROFILE_LEVEL_2, 3: Privilege.PROFILE_LEVEL_3}


def add_standard_profile(session: Session, agency_id: int) -> None:
    settings = Profile().model_dump(mode="json")
    session.add(
        HarvestProfile(
            agency_id=agency_id,
            name="Standard",
            description="Polite to servers, with limits that suit most websites.",
            is_default=True,
            settings=settings,
            versions=[ProfileVersion(version=1, settings=settings, made_by="Set-up")],
        )
    )


def default_profile(session: Session, agency_id: int) -> HarvestProfile:
    """Every agency has exactly one."""
    query = select(HarvestProfile).where(HarvestProfile.agency_id == agency_id, HarvestProfile.is_default)
    return session.scalars(query).one()


def profiles_to_offer(
    session: Session, actor: Actor, agency_id: int, current: HarvestProfile | None = None
) -> Sequence[HarvestProfile]:
    """The default first, then the current one and the active ones up to the actor's level."""
    level = max((level for level, privilege in LEVELS.items() if actor.may(privilege)), default=0)
    query = select(HarvestProfile).where(HarvestProfile.agency_id == agency_id)
    offered = [
        each
        for each in session.scalars(query.order_by(HarvestProfile.name))
        if each.is_default or each is current or (each.active and each.level <= level)
    ]
    return sorted(offered, key=lambda each: not each.is_default)
