"""A spreadsheet of changes to a result: a row for each prune, fetch or import."""

import re
from dataclasses import dataclass, field
from datetime import datetime, tzinfo

from core_server.importing.dates import read_dates
from core_server.importing.headings import key_of
from core_server.importing.sheets import MAX_ROWS, TOP_ROWS, Row, Sheet, too_many_rows
from core_server.importing.tables import is_remark, read_sheets
from core_server.repairs import changes
from core_server.repairs.imports import checked_type, read_time
from core_server.repairs.models import Change, ChangeKind, IfPresent
from harvestry_common.errors import Invalid
from wsdl.exploring import Selection

MOST_IMPORTS = 100

HEADINGS = {
    "action": "Action",
    "url": "URL",
    "subtree": "Folder",
    "host": "Host",
    "media_type": "Type",
    "status": "Status",
    "if_present": "If present",
    "dated": "Date",
}
EXAMPLES = [
    ["# Rows that begin with # are examples, and are left out. Add yours below them."],
    ["# prune", "example.org/private.pdf"],
    ["# prune", "", "example.org/calendar/"],
    ["# prune", "", "", "ads.example.org"],
    ["# prune", "", "", "example.org", "video/*", "200"],
    ["# fetch", "example.org/style.css", "", "", "", "", "replace"],
    ["# import", "example.org/report.pdf", "", "", "application/pdf", "", "keep", "2024-05-01 12:00"],
]

# Option, Target and LastModifiedDate are the Web Curator Tool's.
_OTHER_NAMES = {
    "action": ("option", "change"),
    "url": ("target", "address", "urls"),
    "subtree": ("subtree",),
    "media_type": ("media type", "mime type", "content type"),
    "status": ("status code",),
    "dated": ("last modified date",),
}
_COLUMNS = {
    key_of(name): column
    for column, heading in HEADINGS.items()
    for name in (heading, *_OTHER_NAMES.get(column, ()))
}
_ACTIONS = {key_of(kind): kind for kind in ChangeKind} | {
    "recrawl": ChangeKind.FETCH,
    "fetchagain": ChangeKind.FETCH,
    "file": ChangeKind.IMPORT,
}
_CONDITIONS = ("url", "subtree", "host", "media_type", "status")


@dataclass
class RepairSheet:
    changes: dict[int, Change] = field(default_factory=dict)
    """By row. An import still lacks its file."""
    errors: dict[int, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def imports(self) -> dict[int, Change]:
        return {row: each for row, each in self.changes.items() if each.kind is ChangeKind.IMPORT}


def read_repairs(content: bytes, zone: tzinfo) -> RepairSheet:
    sheet, header, columns = _table(read_sheets(content, dict.fromkeys(_COLUMNS, "seeds")))
    rows = [
        row
        for row in sheet.rows
        if row.number > header.number and row.cells != header.cells and not _is_example(row, columns)
    ]
    if sheet.is_full or len(rows) > MAX_ROWS:
        raise too_many_rows()
    if not rows:
        raise Invalid("The file has headings, but no changes under them.", field="file")
    read, seen = RepairSheet(notes=list(sheet.notes)), dict[str, int]()
    if unknown := [cell.text[:60] for at, cell in header.cells.items() if at not in columns.values()]:
        read.notes.append(f"These columns are left out: {', '.join(unknown[:12])}.")
    if hidden := sum(row.hidden for row in rows):
        read.notes.append(f"Hidden rows are read too, and the sheet has {hidden:,}.")
    # An export from Explore has an action beside only some of its URLs.
    if idle := {row.number for row in rows if not row[columns["action"]].text}:
        read.notes.append(f"Rows without an action are left out: {len(idle):,}, from row {min(idle):,} on.")
    if not (rows := [row for row in rows if row.number not in idle]):
        raise Invalid(
            "No row has an action. Write prune, fetch or import beside those to change.", field="file"
        )
    dates, imports = _dates_of_imports(rows, columns), 0
    for row in rows:
        try:
            change = _change(_values(row, columns), dates, zone)
            if (first := seen.setdefault(change.fingerprint, row.number)) != row.number:
                raise Invalid(f"Row {first} has this {'URL' if change.url else 'prune'} already.")
            if change.kind is ChangeKind.IMPORT and (imports := imports + 1) > MOST_IMPORTS:
                raise Invalid(f"A spreadsheet takes {MOST_IMPORTS} imports. Put this one in another.")
            read.changes[row.number] = change
        except Invalid as error:
            read.errors[row.number] = str(error)
    return read


def _table(sheets: list[Sheet]) -> tuple[Sheet, Row, dict[str, int]]:
    found = [(sheet, header) for sheet in sheets if (header := _header(sheet))]
    if not found:
        raise Invalid(
            "No row has the heading Action beside URL, Folder, Host, Type or Status. Use the template.",
            field="file",
        )
    if found[1:]:
        names = " and ".join(f"“{sheet.name}”" for sheet, _ in found[:3])
        raise Invalid(f"The sheets {names} each list changes. Save the one to use by itself.", field="file")
    sheet, header = found[0]
    columns: dict[str, int] = {}
    for at, cell in header.cells.items():
        if (column := _COLUMNS.get(key_of(cell.text))) and columns.setdefault(column, at) != at:
            raise Invalid(f"Two columns give the {HEADINGS[column]}. Remove one of them.", field="file")
    return sheet, header, columns


def _header(sheet: Sheet) -> Row | None:
    for row in sheet.rows[:TOP_ROWS]:
        known = {_COLUMNS.get(key_of(cell.text)) for cell in row.cells.values()}
        if "action" in known and known & set(_CONDITIONS):
            return row
    return None


def _is_example(row: Row, columns: dict[str, int]) -> bool:
    return is_remark(row) or row[columns["action"]].text.startswith("#")


def _values(row: Row, columns: dict[str, int]) -> dict[str, str]:
    values = dict.fromkeys(HEADINGS, "")
    for column, at in columns.items():
        cell = row[at]
        if cell.fault:
            raise Invalid(f"{HEADINGS[column]} {cell.fault}")
        if "\n" in cell.text:
            raise Invalid(f"{HEADINGS[column]} has several lines. Give each a row of its own.")
        is_label = column in ("url", "subtree") and cell.link and "://" not in cell.text
        values[column] = cell.link if is_label else cell.text
    values["status"] = re.sub(r"[.,]0+$", "", values["status"])
    return values


def _dates_of_imports(rows: list[Row], columns: dict[str, int]) -> dict[str, datetime]:
    if "dated" not in columns:
        return {}
    imports = (row for row in rows if _ACTIONS.get(key_of(row[columns["action"]].text)) is ChangeKind.IMPORT)
    return read_dates({row[columns["dated"]].text for row in imports} - {""})


def _change(values: dict[str, str], dates: dict[str, datetime], zone: tzinfo) -> Change:
    if not (kind := _ACTIONS.get(key_of(values["action"]))):
        raise Invalid(f"“{values['action'][:60]}” is not an action. Write prune, fetch or import.")
    if kind is ChangeKind.PRUNE:
        url, subtree, host, media_type, status = (values[name] for name in _CONDITIONS)
        rule = Selection(url=url, subtree=subtree, host=host, media_type=media_type, status=status)
        return changes.prune(rule)
    if not values["url"]:
        raise Invalid(f"Give the URL to {kind}.")
    if_present = values["if_present"].lower() or IfPresent.REPLACE
    if if_present not in tuple(IfPresent):
        raise Invalid(f"If present is “{values['if_present'][:60]}”. Write replace or keep, or nothing.")
    change = changes.fetch(values["url"], IfPresent(if_present))
    if kind is ChangeKind.IMPORT:
        if (typed := values["dated"]) and typed not in dates:
            raise Invalid(
                f"“{typed[:60]}” is not a date, or nothing shows whether day or month comes first. "
                "Write year-month-day, such as 2024-05-01 12:00."
            )
        dated = read_time(dates[typed].isoformat(), zone) if typed else None
        change.kind, change.dated, change.media_type = kind, dated, checked_type(values["media_type"])
    return change
