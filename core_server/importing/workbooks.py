"""Reading xlsx workbooks."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime, time
from typing import Any

from openpyxl import load_workbook
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils import range_boundaries
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser

from core_server.importing.sheets import (
    MAX_ROWS,
    MAX_UNPACKED_BYTES,
    Cell,
    Row,
    Sheet,
    check_width,
    error_cell,
    hyperlink_in,
    tidied,
)
from harvestry_common import wording
from harvestry_common.errors import HarvestryError, Malformed, TooLarge

MAX_PARTS = 1000
# Small and empty elements take as long to read as full ones.
MAX_TAGS = 1_200_000
MAX_MERGED_CELLS = 200_000

_UNSAVED = "holds a formula whose result was not saved. Open the file in a spreadsheet, and save it again."


def read_workbook(content: bytes, most_rows: int) -> list[Sheet]:
    """The sheets that are not hidden."""
    try:
        book = load_workbook(_unpacked(content), read_only=True, data_only=True, keep_links=False)
        return [_sheet(each, most_rows) for each in book.worksheets if each.sheet_state == "visible"]
    except HarvestryError:
        raise
    except Exception as error:
        # openpyxl meets a damaged file with whatever exception comes first.
        raise Malformed(
            "This file is damaged, or is not an xlsx workbook. Open it in a spreadsheet, and save it as xlsx "
            "or as “CSV UTF-8”."
        ) from error


def _unpacked(content: bytes) -> io.BytesIO:
    """A copy without compression, so that no part can turn out larger than it claims to be."""
    copy, tags = io.BytesIO(), 0
    with zipfile.ZipFile(io.BytesIO(content)) as packed, zipfile.ZipFile(copy, "w") as plain:
        parts = packed.infolist()
        if len(parts) > MAX_PARTS or sum(each.file_size for each in parts) > MAX_UNPACKED_BYTES:
            raise _too_large()
        for part in parts:
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("No spreadsheet compresses so.")
            with packed.open(part) as source:
                held = source.read(part.file_size)
            if b"<!ENTITY" in held.replace(b"\0", b""):
                raise ValueError("Entities could swell without bound.")
            if (tags := tags + held.count(b"<")) > MAX_TAGS:
                raise _too_large()
            plain.writestr(part.filename, held)
    return copy


def _too_large() -> TooLarge:
    return TooLarge(
        f"This workbook is too large: an import takes {MAX_ROWS:,} rows, about {MAX_TAGS // 6:,} cells "
        f"(empty formatted ones count) and {wording.size(MAX_UNPACKED_BYTES)} unpacked. Copy the targets "
        "alone to a new workbook, or save them as CSV."
    )


class _Parser(WorkSheetParser):
    """openpyxl's public readers give a formula or its result but not both, and either drop links or fill
    in every cell of a merged range, however vast."""

    def parse_cell(self, element: Any) -> Any:
        cell: dict[str, Any] = super().parse_cell(element)
        if element.find(FORMULA_TAG) is not None:
            cell["formula"] = str(self.parse_formula(element))  # type: ignore[no-untyped-call]
            cell["saved"] = element.get("t") == "str" or bool(element.findtext(VALUE_TAG))
        return cell

    def parse_extensions(self, element: Any) -> None:
        """It would warn of each."""


def _sheet(source: Any, most_rows: int) -> Sheet:
    book, sheet = source.parent, Sheet(source.title, most_rows=most_rows)
    formulas: list[tuple[Row, int, str]] = []
    with source._get_source() as xml:
        parser: Any = _Parser(
            xml, source._shared_strings, True, book.epoch, book._date_formats, book._timedelta_formats
        )
        for number, found in parser.parse():
            row = Row(number, {}, parser.row_dimensions.pop(str(number), {}).get("hidden") in ("1", "true"))
            for each in found:
                if cell := _cell(source, each):
                    row.cells[each["column"] - 1] = cell
                    if "formula" in each:
                        formulas.append((row, each["column"] - 1, each["formula"]))
            if row.cells:
                check_width(row)
                sheet.rows.append(row)
            if sheet.is_full:
                return sheet
    rows = {row.number: row for row in sheet.rows}
    for row, column, formula in formulas:
        row.cells[column] = _with_formula(row[column], formula, rows)
    for place, link in _links(source, parser):
        left, top, _, _ = _bounds(place)
        if top in rows and rows[top][left]:
            rows[top].cells[left] = replace(rows[top][left], link=link)
    _fill_merged(rows, [each.ref for each in parser.merged_cells.mergeCell] if parser.merged_cells else [])
    return sheet


def _cell(source: Any, found: dict[str, Any]) -> Cell:
    value = found["value"]
    if not found.get("saved", True):
        return Cell(fault=_UNSAVED)
    if value is None:
        return Cell()
    if found["data_type"] == "e":
        return error_cell(value)
    if isinstance(value, str):
        return Cell(tidied(unescape(value)))
    shown_as = ReadOnlyCell(source, 1, 1, value, style_id=found["style_id"] or 0).number_format
    return Cell(_as_text(value, shown_as or ""))


def _as_text(value: object, number_format: str) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, int | float) and value == int(value):
        digits = str(int(value))
        if re.fullmatch(r"0[0\\-]*", number_format) and len(digits) <= number_format.count("0"):
            # An ISSN or a catalogue number, whose zeros and hyphens are in its format alone.
            return (
                number_format.replace("\\", "")
                .replace("0", "{}")
                .format(*digits.zfill(number_format.count("0")))
            )
        return digits
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _with_formula(cell: Cell, formula: str, rows: dict[int, Row]) -> Cell:
    def referred(place: str) -> str:
        if not re.fullmatch(r"\$?[A-Z]{1,3}\$?[0-9]+", place):
            return ""
        column, number, _, _ = _bounds(place)
        return rows[number][column].text if number in rows else ""

    link = hyperlink_in(formula)
    if link is None or not (url := tidied(link.url) or referred(link.url_from)):
        return cell
    return Cell(cell.text or tidied(link.label) or referred(link.label_from) or url, url)


def _links(source: Any, parser: Any) -> Iterator[tuple[str, str]]:
    outward = [each for each in parser.hyperlinks.hyperlink if each.id]
    if outward:
        path = get_rels_path(source._worksheet_path)  # type: ignore[no-untyped-call]
        related: Any = get_dependents(source.parent._archive, path)
        targets = {each.Id: each.Target for each in related}
        yield from ((each.ref, tidied(targets.get(each.id, ""))) for each in outward)


def _bounds(place: str) -> tuple[int, int, int, int]:
    """Left, top, right and bottom, with columns from 0."""
    left, top, right, bottom = (each or 1 for each in range_boundaries(place))
    return left - 1, top, right - 1, bottom


def _fill_merged(rows: dict[int, Row], places: list[str]) -> None:
    """A cell merged down several rows, such as the name of a target with several seeds, is in each."""
    spans = [(left, top, bottom) for left, top, _, bottom in map(_bounds, places) if top in rows]
    last = max(rows, default=0)
    if sum(min(bottom, last) - top for _, top, bottom in spans) > MAX_MERGED_CELLS:
        raise TooLarge("This workbook has too many merged cells. Unmerge them, or save the sheet as CSV.")
    for left, top, bottom in spans:
        for number in range(top + 1, min(bottom, last) + 1):
            if number in rows and rows[top][left]:
                rows[number].cells[left] = rows[top][left]
