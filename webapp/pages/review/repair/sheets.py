"""Staging from a spreadsheet. The preview carries the file, so nothing is kept until it is staged."""

import base64
import binascii

from core_server import spreadsheets
from core_server.harvests.finding import get_harvest, result_numbered
from core_server.importing.repairs import EXAMPLES, HEADINGS, RepairSheet, read_repairs
from core_server.repairs import staging
from core_server.repairs.counting import count_prunes
from core_server.repairs.imports import stage_import
from core_server.repairs.models import ChangeKind
from core_server.repairs.wording import subject_of
from harvestry_common import wording
from harvestry_common.errors import Invalid, Malformed
from webapp.forms import chosen_file, showing_errors, status_of
from webapp.pages.harvests.frame import from_afar
from webapp.pages.review.repair.forms import SheetForm
from webapp.pages.review.repair.showing import number_asked_for, tool_path
from webapp.pages.review.repair.staging import trail
from webapp.replies import Redirect, Reply, download
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

ROWS_SHOWN = 200
COUNTING_SECONDS = 2


@routes.get("/harvests/{harvest_id:int}/repair/template")
def template(visit: Visit, harvest_id: int) -> Reply:
    number_asked_for(visit, harvest_id)
    headings = list(HEADINGS.values())
    if visit.query.get("format") == "csv":
        return download(spreadsheets.csv_bytes(headings, EXAMPLES), spreadsheets.CSV_TYPE, "repair.csv")
    return download(spreadsheets.xlsx_bytes(headings, EXAMPLES), spreadsheets.XLSX_TYPE, "repair.xlsx")


@routes.form("/harvests/{harvest_id:int}/repair/sheet", takes_files=True)
def from_a_sheet(visit: Visit, harvest_id: int) -> Reply:
    number, form = number_asked_for(visit, harvest_id), SheetForm(visit.submitted)
    sheet, content = None, b""
    if visit.submitted is not None:
        with showing_errors(form):
            content = _previewed(visit) or chosen_file(visit).content
            sheet = read_repairs(content, visit.logged_in.zone)
            if "previewed" in visit.form:
                return _stage(visit, harvest_id, number, sheet)
    first = dict(list(sheet.changes.items())[:ROWS_SHOWN]) if sheet else {}
    shown = first | sheet.imports if sheet else {}
    prunes = {row: each.selection for row, each in shown.items() if each.kind is ChangeKind.PRUNE}
    with visit.reading() as session:
        result = result_numbered(get_harvest(session, visit.actor, harvest_id), number).id
    counts, _ = from_afar(lambda: count_prunes(visit.core.store, result, prunes, COUNTING_SECONDS), {})
    return visit.page(
        "review/repair-sheet.html",
        status_of(form),
        form=form,
        trail=trail(harvest_id, number),
        home=f"/harvests/{harvest_id}/repair",
        sheet=sheet,
        shown=shown,
        most=ROWS_SHOWN,
        counts=counts,
        previewed=base64.b64encode(content).decode() if sheet else "",
        subject_of=subject_of,
    )


def _previewed(visit: Visit) -> bytes:
    try:
        return base64.b64decode(visit.form.get("previewed", ""))
    except (binascii.Error, ValueError):
        raise Malformed("The preview came back damaged. Choose the spreadsheet again.") from None


def _stage(visit: Visit, harvest_id: int, number: int, sheet: RepairSheet) -> Redirect:
    imports, files = sheet.imports, visit.form.uploads
    if lacking := [str(row) for row in imports if f"file-{row}" not in files]:
        raise Invalid(f"Choose a file for each import. These rows have none: {', '.join(lacking)}.")
    with visit.writing() as session:
        others = [each for row, each in sheet.changes.items() if row not in imports]
        staging.stage(session, visit.actor, harvest_id, number, others)
        for row, change in imports.items():
            file = files[f"file-{row}"]
            stage_import(
                session,
                visit.actor,
                harvest_id,
                number,
                change.url,
                file.name,
                file.content,
                media_type=change.media_type,
                dated=change.dated,
                if_present=change.if_present,
            )
    saying = f"Staged {wording.counted(len(sheet.changes), 'change')}"
    left = f", and left out {wording.counted(len(sheet.errors), 'row')} with errors" if sheet.errors else ""
    return Redirect(tool_path(harvest_id, number), f"{saying}{left}.")
