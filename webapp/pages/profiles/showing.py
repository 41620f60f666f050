"""The list of profiles, and a profile's tabs."""

import re
from collections.abc import Mapping
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server import text
from core_server.authority import Privilege
from core_server.paging import page_of
from core_server.profiles import services
from core_server.profiles.exchange import export_profile
from core_server.profiles.models import HarvestProfile, ProfileVersion
from core_server.profiles.usage import configured_domains, target_counts
from core_server.system.records import changes_to
from webapp.agency_choice import choose_agency, in_agency
from webapp.profile_words import LABELS, as_typed, describe_settings
from webapp.replies import Reply, download
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

VERSIONS_SHOWN = 20


@routes.get("/profiles")
def listing(visit: Visit) -> Reply:
    with visit.reading() as session:
        agency = choose_agency(visit, session, Privilege.MANAGE_PROFILES)
        page = services.list_profiles(session, visit.actor, agency.id, visit.query.number("page"))
        return visit.page(
            "profiles/list.html", agency=agency, page=page, counts=target_counts(session, page.rows)
        )


def _tab(visit: Visit, session: Session, profile: HarvestProfile, name: str, **values: Any) -> Reply:
    manages = visit.actor.may(Privilege.MANAGE_PROFILES, profile)
    return visit.page(
        f"profiles/{name}.html",
        profile=profile,
        manages=manages,
        trail=[("Profiles", in_agency(visit, "/profiles", profile.agency_id))] if manages else [],
        count=target_counts(session, [profile])[profile.id],
        domains=len(configured_domains(session, profile)),
        **values,
    )


@routes.get("/profiles/{profile_id:int}")
def overview(visit: Visit, profile_id: int) -> Reply:
    with visit.reading() as session:
        profile = services.view_profile(session, visit.actor, profile_id)
        in_use = profile.template_for(profile.settings)
        settings = describe_settings(profile.settings, in_use)
        return _tab(visit, session, profile, "settings", settings=settings, in_use=in_use, labels=LABELS)


def _differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    """Amounts are shown exactly, since rounding could hide a change."""
    old, new = as_typed(services.complete(before)), as_typed(services.complete(after))
    return [(label, old[name], new[name]) for name, label in LABELS.items() if old[name] != new[name]]


@routes.get("/profiles/{profile_id:int}/versions")
def versions(visit: Visit, profile_id: int) -> Reply:
    with visit.reading() as session:
        profile = services.view_profile(session, visit.actor, profile_id)
        query = select(ProfileVersion).where(ProfileVersion.profile_id == profile.id)
        newest_first = query.order_by(ProfileVersion.version.desc())
        page = page_of(session, newest_first, visit.query.number("page"), VERSIONS_SHOWN)
        earlier = [*page.rows[1:], session.get(ProfileVersion, (profile.id, page.rows[-1].version - 1))]
        rows = [
            {
                "version": each,
                "changes": _differences(before.settings, each.settings) if before else [],
                "restoring": _differences(profile.settings, each.settings),
                "settings": describe_settings(each.settings),
            }
            for each, before in zip(page.rows, earlier, strict=True)
        ]
        return _tab(visit, session, profile, "versions", page=page, rows=rows)


@routes.get("/profiles/{profile_id:int}/history")
def history(visit: Visit, profile_id: int) -> Reply:
    with visit.reading() as session:
        profile = services.view_profile(session, visit.actor, profile_id)
        return _tab(visit, session, profile, "history", history=changes_to(session, profile))


@routes.get("/profiles/{profile_id:int}/export")
def export(visit: Visit, profile_id: int) -> Reply:
    with visit.reading() as session:
        profile = services.view_profile(session, visit.actor, profile_id)
    name = "-".join(["profile", *re.findall("[a-z0-9]+", text.folded(profile.name))])[:80]
    return download(export_profile(profile), "application/json", f"{name}.json")
