"""The sites that an agency keeps all its crawls away from, as after a complaint."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server import text
from core_server.accounts.locking import lock_agency
from core_server.audit import editing
from core_server.audit.services import audit
from core_server.authorisations.site_models import SiteExclusion
from core_server.authority import Actor, InAgency, Privilege, fetch_for
from core_server.columns import now
from core_server.paging import Page, page_of
from harvestry_common.errors import Conflict, Invalid
from harvestry_common.pattern_index import PatternIndex
from harvestry_common.url_patterns import Pattern, parse_listed

MOST_EXCLUDED = 1000
"""Each harvest is sent them all, and keeps a copy."""


def excluded_sites(session: Session, agency_id: int) -> Sequence[str]:
    return session.scalars(select(SiteExclusion.pattern).filter_by(agency_id=agency_id, lifted_at=None)).all()


def exclusion_refusal(session: Session, agency_id: int, seeds: Sequence[str]) -> str | None:
    """A harvest goes ahead while any of its seeds may be fetched."""
    excluded = _excluded_seeds(session, agency_id, seeds)
    return _explained(excluded, seeds) if excluded and len(excluded) == len(seeds) else None


def exclusion_warning(session: Session, agency_id: int, seeds: Sequence[str]) -> str | None:
    """Of a harvest that would not start, or would go without some of its seeds."""
    excluded = _excluded_seeds(session, agency_id, seeds)
    return _explained(excluded, seeds) if excluded else None


def _excluded_seeds(session: Session, agency_id: int, seeds: Sequence[str]) -> list[tuple[str, str]]:
    if not (sites := excluded_sites(session, agency_id)):
        return []
    index = PatternIndex((Pattern.parse(each), each) for each in sites)
    return [(seed, covering[0]) for seed in seeds if (covering := index.covering(seed))]


def _explained(excluded: Sequence[tuple[str, str]], seeds: Sequence[str]) -> str:
    seed, site = excluded[0]
    fate = "may not be harvested" if len(excluded) == len(seeds) else "will be left out"
    others = f" Of the {len(seeds):,} seeds, {len(excluded):,} are excluded." if excluded[1:] else ""
    return (
        f"{seed} {fate}: the agency has excluded {site}.{others} "
        "That can be lifted under Authorisations → Complaints."
    )


def list_site_exclusions(session: Session, actor: Actor, page: int = 1) -> Page[SiteExclusion]:
    query = select(SiteExclusion).where(actor.sees(SiteExclusion))
    return page_of(session, query.order_by(SiteExclusion.id.desc()), page)


def get_site_exclusion(
    session: Session,
    actor: Actor,
    exclusion_id: int,
    privilege: Privilege = Privilege.VIEW_RECORDS,
    *,
    lock: bool = False,
) -> SiteExclusion:
    return fetch_for(session, actor, privilege, SiteExclusion, exclusion_id, lock=lock)


def exclude_site(session: Session, actor: Actor, agency_id: int, site: str, reason: str) -> SiteExclusion:
    """Harvests that are under way follow within seconds. One that stands is returned as it is."""
    actor.require(Privilege.MODIFY_AUTHORISATION, over=InAgency(agency_id))
    try:
        pattern = str(parse_listed(site, whole_host=False))
    except Invalid as error:
        raise Invalid(str(error), field="site") from None
    lock_agency(session, agency_id)
    standing = session.scalars(select(SiteExclusion).filter_by(agency_id=agency_id, lifted_at=None)).all()
    if same := next((each for each in standing if each.pattern == pattern), None):
        return same
    if len(standing) >= MOST_EXCLUDED:
        raise Conflict(
            f"An agency may exclude {MOST_EXCLUDED:,} sites. Have some moved to the do-not-harvest list, "
            "and lift those."
        )
    values = {"agency_id": agency_id, "pattern": pattern, "reason": reason, "made_by": actor.name}
    message = f"Excluded {pattern} from the agency's harvests."
    return editing.create(session, actor, SiteExclusion, values, message, required=["reason"])


def lift_site_exclusion(session: Session, actor: Actor, exclusion_id: int, reason: str) -> None:
    """It goes on binding the harvests that are under way."""
    exclusion = get_site_exclusion(session, actor, exclusion_id, Privilege.CONFIRM_PERMISSION, lock=True)
    if exclusion.lifted_at:
        raise Conflict("This exclusion is already lifted.")
    reason = text.note(reason, field="reason", called="the reason", required=True)
    exclusion.lifted_at = now()
    audit(session, actor, "lift", exclusion, f"Lifted the exclusion of {exclusion}: {reason}")
