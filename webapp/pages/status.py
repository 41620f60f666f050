"""How every service is, with its recent warnings."""

from sqlalchemy import select

from core_server.columns import now
from core_server.harvests.models import Harvest
from core_server.status.overview import overview
from core_server.status.reports import forget_core
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


@routes.get("/status")
def status(visit: Visit) -> Reply:
    with visit.reading() as session:
        parts = overview(session, visit.actor, visit.core.settings)
        named = {it.harvest for part in parts if part.status for it in part.status.warnings if it.harvest}
        # One may have been deleted since.
        harvests = set(session.scalars(select(Harvest.id).where(Harvest.id.in_(sorted(named)[-1000:]))))
        return visit.page("status/overview.html", parts=parts, harvests=harvests, now=now(), live=10)


@routes.post("/status/cores/{report_id:int}/forget")
def forget(visit: Visit, report_id: int) -> Reply:
    with visit.writing() as session:
        name = forget_core(session, visit.actor, report_id)
    return Redirect("/status", f"The core {name} is forgotten. It is listed again if it starts.")
