"""Who can render a result's pages, and whether the live ones may be visited."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.agents.models import Agent
from core_server.agents.services import known_agents
from core_server.authorisations.models import Permission
from core_server.harvests.freezing import exclusions_for
from core_server.harvests.models import Harvest, Result
from harvestry_common.profile import make_profile

_REASONS_GIVEN = 3


def agents_with_browsers(session: Session, harvest: Harvest) -> list[Agent]:
    return [each for each in known_agents(session) if each.has_browser and each.allows(harvest.agency_id)]


def lack_of_browser(session: Session, harvest: Harvest) -> str:
    if agents_with_browsers(session, harvest):
        return ""
    agents = [each for each in known_agents(session) if each.allows(harvest.agency_id)]
    reasons = [f"{each.name}: {each.browser_trouble}" for each in agents if each.browser_trouble]
    return " ".join(["No agent has a browser.", *reasons[:_REASONS_GIVEN]])


def _permissions(session: Session, result: Result) -> list[Permission]:
    """Those that it ran under, and any that have been linked to its seeds since."""
    ran_with = result.attempt.ran_with
    ids, seeds = [each["permission_id"] for each in ran_with["permissions"]], set(ran_with["seeds"])
    linked = [each for seed in result.harvest.target.seeds if seed.url in seeds for each in seed.permissions]
    return [*session.scalars(select(Permission).where(Permission.id.in_(ids))), *linked]


def refusal_of_live(session: Session, result: Result) -> str:
    ran_with = result.attempt.ran_with
    if not make_profile(ran_with["settings"]).live_screenshots:
        return "The harvest's settings turn live screenshots off."
    if result.harvest.hold:
        return f"The live site is left alone while the harvest is held. {result.harvest.hold}"
    in_force = {each.id for each in _permissions(session, result) if each.in_force}
    permitted = {
        seed
        for each in ran_with["permissions"]
        if each["permission_id"] in in_force
        for seed in each["seeds"]
    }
    permitted |= {
        seed.url
        for seed in result.harvest.target.seeds
        if any(each.id in in_force and each.covers(seed.url) for each in seed.permissions)
    }
    if lapsed := next((seed for seed in ran_with["seeds"] if seed not in permitted), None):
        return f"The live site is left alone, as no permission for {lapsed} is in force. Renew it first."
    return ""


def exclusions_now(session: Session, result: Result) -> list[str]:
    attempt = result.attempt
    seeds, permissions = attempt.ran_with["seeds"], _permissions(session, result)
    current = exclusions_for(session, result.harvest.agency_id, seeds, permissions)
    return sorted({*attempt.ran_with["exclusions"], *attempt.excluded_since, *current})
