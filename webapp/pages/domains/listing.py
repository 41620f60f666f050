"""The list of domains, its export, and adding one."""

from collections.abc import Iterator
from itertools import chain

from wtforms import Form, StringField
from wtforms.validators import InputRequired

from core_server import spreadsheets
from core_server.authority import Privilege
from core_server.domains import finding, services
from core_server.domains.models import Domain
from harvestry_common.domain_jobs import StopReason
from webapp.agency_choice import choose_agency, in_agency
from webapp.forms import form_page, showing_errors
from webapp.replies import Redirect, Reply, download
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

EXPORTED = {
    "unicode name": Domain.unicode_name,
    "seeds": Domain.seeds,
    "opted out on": Domain.opted_out_on,
    "reason for opting out": Domain.opt_out_reason,
    "alias until": Domain.alias_until,
    "last harvested": Domain.last_harvested_at,
    "stop reason": Domain.last_reason,
    "documents": Domain.last_documents,
    "bytes": Domain.last_bytes,
}


class NameForm(Form):
    name = StringField(
        "Domain", [InputRequired()], description="Such as example.org. An address in the domain will do."
    )


def _wanted(visit: Visit, agency_id: int) -> finding.DomainFilter:
    query = visit.query
    return finding.DomainFilter(
        agency_id,
        words=query.words("q"),
        kind=query.words("kind"),
        ended=query.words("ended"),
        import_id=query.number("import"),
        profile_id=query.number("profile"),
    )


@routes.get("/domains")
def listing(visit: Visit) -> Reply:
    with visit.reading() as session:
        agency = choose_agency(visit, session, Privilege.VIEW_RECORDS)
        wanted = _wanted(visit, agency.id)
        return visit.page(
            "domains/list.html",
            agency=agency,
            agencies={agency.id: agency.name} | agency.offered,
            wanted=wanted,
            page=finding.list_domains(session, visit.actor, wanted, visit.query.number("page", 1)),
            total=finding.count_domains(session, agency.id),
            kinds={"": "All"} | {name: label for name, (label, _) in finding.KINDS.items()},
            endings={"": "Any", finding.NEVER: "Never harvested"}
            | {each: each.replace("_", " ").capitalize() for each in StopReason},
        )


@routes.get("/domains/export")
def export(visit: Visit) -> Reply:
    with visit.reading() as session:
        wanted = _wanted(visit, choose_agency(visit, session, Privilege.VIEW_RECORDS).id)
    as_table = visit.query.get("format") == "csv"
    columns = list(EXPORTED.values()) if as_table else []
    batches = finding.export_domains(visit.core.database, visit.actor, wanted, columns)
    blocks: Iterator[bytes]
    if as_table:
        blocks = chain(
            [spreadsheets.csv_bytes(["domain", *EXPORTED], [])], map(spreadsheets.csv_rows, batches)
        )
    else:
        blocks = ("".join(f"{row[0]}\n" for row in rows).encode() for rows in batches)
    suffix, kind = ("csv", spreadsheets.CSV_TYPE) if as_table else ("txt", "text/plain; charset=utf-8")
    return download(blocks, kind, f"domains.{suffix}")


@routes.form("/domains/new")
def add(visit: Visit) -> Reply:
    with visit.reading() as session:
        agency = choose_agency(visit, session, Privilege.MANAGE_DOMAINS)
    form = NameForm(visit.submitted, name=visit.query.words("name"))
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            domain, new = services.add_domain(session, visit.actor, agency.id, form.name.data or "")
            return Redirect(domain.path, f"{domain} is added." if new else f"{domain} was there already.")
    return form_page(
        visit, form, "New domain", [("Domains", in_agency(visit, "/domains", agency.id))], button="Add"
    )
