"""The do-not-harvest list and the slow-down list as spreadsheets, and trap lists as text files."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from core_server.importing.dates import read_dates
from core_server.importing.delimited import decode
from core_server.importing.headings import key_of
from core_server.importing.sheets import MAX_BYTES, TOP_ROWS, Row, Sheet
from core_server.importing.tables import is_remark, read_sheets
from core_server.restrictions.drafts import Terms, read_pattern, read_seconds
from core_server.restrictions.entries import MAX_ENTRIES
from core_server.restrictions.models import Entry, Kind
from harvestry_common import wording
from harvestry_common.errors import Invalid, TooLarge
from harvestry_common.url_patterns import Pattern

# The reader finds a file's separator by the heading of its seeds.
_SITE = "seeds"
_HEADINGS = {
    _SITE: ("site", "sites", "pattern", "host", "domain", "url", "address", "website", "seed"),
    "reason": ("reason", "why"),
    "seconds": ("seconds", "rest", "delay"),
    "date": ("date", "dated"),
}
_MEANINGS = {heading: meaning for meaning, headings in _HEADINGS.items() for heading in headings}
_PROBLEMS_NAMED = 5


def export_table(kind: Kind, entries: Sequence[Entry]) -> tuple[list[str], list[list[object]]]:
    """Headings and rows, which `read_entries` reads back."""
    slow = kind is Kind.SLOW_DOWN
    return (
        ["Site", *["Seconds"] * slow, "Reason", "Date", "Added by"],
        [[it.pattern, *[it.seconds] * slow, it.reason, it.dated, it.added_by] for it in entries],
    )


def read_entries(content: bytes, kind: Kind, usual: Terms) -> dict[Pattern, dict[str, Any]]:
    """`usual` stands in for empty cells. A row that cannot be read refuses the file."""
    drafts: dict[Pattern, dict[str, Any]] = {}
    problems = []
    rows = list(_rows(_only_sheet(content)))
    times = read_dates({cells["date"] for _, cells in rows if cells.get("date")})
    dates = {typed: time.date() for typed, time in times.items()}
    for number, cells in rows:
        try:
            if not cells.get(_SITE):
                raise Invalid("It has no site. Give one, or remove the row.")
            pattern, terms = read_pattern(kind, cells[_SITE]), _terms(kind, cells, usual, dates).checked(kind)
        except Invalid as error:
            problems.append(f"Row {number:,}: {error}")
            if len(problems) == _PROBLEMS_NAMED:
                break
        else:
            # Of two rows for one site the first counts, unless the second asks for a longer rest.
            if pattern not in drafts or terms.get("seconds", 0) > drafts[pattern].get("seconds", 0):
                drafts[pattern] = terms
    if problems or not drafts:
        raise Invalid(" ".join(problems) or "This file has no sites. It needs a row for each.", field="file")
    return drafts


def read_expressions(content: bytes) -> str:
    if len(content) > MAX_BYTES:
        raise TooLarge(f"A trap list's file may hold {wording.size(MAX_BYTES)}. Split it into parts.")
    if not (lines := "\n".join(str(decode(content)).splitlines())).strip():
        raise Invalid("This file is empty. It needs an expression on each line.", field="file")
    return lines


def _only_sheet(content: bytes) -> Sheet:
    sheets = [each for each in read_sheets(content, _MEANINGS, MAX_ENTRIES) if each.rows]
    sheets = [each for each in sheets if _header(each)] or sheets or [Sheet()]
    if len(sheets) > 1:
        raise Invalid("The workbook has several sheets. Save the one with the list alone.", field="file")
    if sheets[0].is_full:
        raise TooLarge(f"A list takes {MAX_ENTRIES:,} entries. Replace several with one for their domain.")
    return sheets[0]


def _header(sheet: Sheet) -> Row | None:
    for row in sheet.rows[:TOP_ROWS]:
        texts = [cell.text for cell in row.cells.values()]
        if any(_MEANINGS.get(key_of(text)) == _SITE and "." not in text for text in texts):
            return row
    return None


def _columns(header: Row) -> dict[str, int]:
    columns: dict[str, int] = {}
    for index, cell in header.cells.items():
        if (meaning := _MEANINGS.get(key_of(cell.text))) and columns.setdefault(meaning, index) != index:
            first = header[columns[meaning]].text
            raise Invalid(f"The columns “{first}” and “{cell.text}” mean the same. Rename one.", field="file")
    return columns


def _rows(sheet: Sheet) -> Iterator[tuple[int, dict[str, str]]]:
    header = _header(sheet)
    columns = _columns(header) if header else {}
    for row in sheet.rows:
        if is_remark(row) or (header and (row.number <= header.number or row.cells == header.cells)):
            continue
        if len(row.cells) > 1 and not header:
            raise Invalid(
                f"Row {row.number:,} has several cells, so the file needs headings, such as Site and Reason.",
                field="file",
            )
        if header and sheet.separator and max(row.cells) > max(header.cells):
            raise Invalid(
                f"Row {row.number:,} has more cells than there are headings. Put quotation marks around any "
                f"text that holds {sheet.separator!r}.",
                field="file",
            )
        cells = {meaning: row[index] for meaning, index in (columns or {_SITE: min(row.cells)}).items()}
        if fault := next((cell.fault for cell in cells.values() if cell.fault), None):
            raise Invalid(f"Row {row.number:,} {fault}", field="file")
        yield row.number, {meaning: cell.text for meaning, cell in cells.items()}


def _terms(kind: Kind, cells: dict[str, str], usual: Terms, dates: dict[str, date]) -> Terms:
    terms = replace(usual, reason=cells.get("reason") or usual.reason)
    if not terms.reason.strip():
        raise Invalid("It has no reason. Give one in the file, or one for all rows on this page.")
    if kind is Kind.SLOW_DOWN and cells.get("seconds"):
        terms = replace(terms, seconds=read_seconds(cells["seconds"]))
    if (typed := cells.get("date", "")) and typed not in dates:
        raise Invalid(f"Write the date “{typed[:40]}” as year-month-day, such as 2031-04-25.")
    return replace(terms, dated=dates.get(typed, usual.dated))
