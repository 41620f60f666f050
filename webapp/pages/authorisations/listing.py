"""The lists of authorisations and of their permissions."""

from dataclasses import asdict
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.accounts.models import Agency
from core_server.authorisations.filters import LAPSING, STANDINGS, PermissionFilter
from core_server.authorisations.services import list_authorisations, list_permissions
from core_server.authority import Privilege
from core_server.letters.writing import MOST_LETTERS
from webapp.replies import Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


def filter_of(visit: Visit) -> PermissionFilter:
    show = visit.query.get("show", "")
    return PermissionFilter(
        words=visit.query.words("q"),
        standing=visit.query.words("status"),
        agency_id=visit.query.number("agency"),
        active={"enabled": True, "disabled": False}.get(show),
        quick_picks=show == "quick",
    )


def _choices(visit: Visit, session: Session) -> dict[str, Any]:
    everywhere = visit.actor.may_everywhere(Privilege.VIEW_RECORDS)
    agencies = session.scalars(select(Agency).order_by(Agency.name)).all() if everywhere else []
    return {
        "standings": STANDINGS,
        "statuses": {"": "Any", **STANDINGS, LAPSING: "About to lapse"},
        "agencies": {each.id: each.name for each in agencies} if len(agencies) > 1 else {},
    }


@routes.get("/authorisations")
def authorisations(visit: Visit) -> Reply:
    with visit.reading() as session:
        page = list_authorisations(
            session, visit.actor, page=visit.query.number("page", 1), **asdict(filter_of(visit))
        )
        return visit.page("authorisations/list.html", page=page, **_choices(visit, session))


@routes.get("/permissions")
def permissions(visit: Visit) -> Reply:
    with visit.reading() as session:
        page = list_permissions(session, visit.actor, filter_of(visit), visit.query.number("page", 1))
        return visit.page(
            "authorisations/permissions.html",
            page=page,
            most_letters=MOST_LETTERS,
            **_choices(visit, session),
        )
