from core_server import spreadsheets
from core_server.authority import Privilege
from core_server.importing.exporting import HEADINGS, export_rows
from core_server.targets.finding import TargetFilter
from harvestry_common.errors import Invalid
from webapp.replies import Reply, download
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


@routes.get("/targets/export")
def export(visit: Visit) -> Reply:
    visit.actor.require(Privilege.VIEW_RECORDS)
    suffix = visit.query.get("format", "")
    if not suffix:
        return visit.page("imports/export.html")
    if suffix not in spreadsheets.FORMATS:
        raise Invalid("Targets can be exported as csv or xlsx.")
    write, content_type = spreadsheets.FORMATS[suffix]
    with visit.reading() as session:
        content = write(HEADINGS, export_rows(session, visit.actor, TargetFilter.from_query(visit.query)))
    return download(content, content_type, f"targets.{suffix}")
