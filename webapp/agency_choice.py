"""Pages of settings that each agency has its own of. `?agency=` chooses one; without it, the user's own."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.accounts.models import Agency
from core_server.authority import InAgency, Privilege
from core_server.database import fetch
from webapp.visit import Visit


@dataclass(frozen=True)
class AgencyChoice:
    id: int
    name: str
    offered: dict[int, str]


def choose_agency(visit: Visit, session: Session, privilege: Privilege) -> AgencyChoice:
    agency_id = visit.query.number("agency", visit.actor.agency_id or 0)
    visit.actor.require(privilege, over=InAgency(agency_id))
    agency = fetch(session, Agency, agency_id)
    offered = session.scalars(select(Agency).where(visit.actor.sees(Agency, privilege)).order_by(Agency.name))
    return AgencyChoice(agency.id, agency.name, {each.id: each.name for each in offered})


def in_agency(visit: Visit, path: str, agency_id: int) -> str:
    return path if agency_id == visit.actor.agency_id else f"{path}?agency={agency_id}"
