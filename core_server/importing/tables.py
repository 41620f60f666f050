"""From a file to its table of targets: which sheet, where the headings are, and what each column means."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from core_server.importing.addresses import holds_addresses, is_address
from core_server.importing.delimited import read_text
from core_server.importing.headings import IGNORE, REPEATABLE, checked_mapping, column_for, key_of
from core_server.importing.sheets import (
    MAX_BYTES,
    MAX_ROWS,
    TOP_ROWS,
    Row,
    Sheet,
    column_letter,
    too_many_rows,
)
from harvestry_common import wording
from harvestry_common.errors import Invalid, Malformed, TooLarge


@dataclass(frozen=True)
class Column:
    index: int
    heading: str
    """“Column C”, if the file gives none."""
    meaning: str | None
    sample: str


@dataclass
class Table:
    sheet: Sheet
    sheet_names: Sequence[str]
    header: Row | None
    columns: Sequence[Column]
    rows: Sequence[Row]
    notes: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    """What must be settled, by choosing a sheet or mapping a heading, before the rows can be read."""

    def meaning(self, name: str) -> list[Column]:
        return [each for each in self.columns if each.meaning == name]


def read_table(content: bytes, mapping: Mapping[str, str], sheet_name: str = "") -> Table:
    chosen = checked_mapping(mapping)
    sheets = [each for each in read_sheets(content, chosen) if each.rows]
    if not sheets:
        raise Invalid("This file is empty. It needs a row for each target.")
    names = [each.name for each in sheets if each.name]
    if sheet_name:
        sheets = [each for each in sheets if each.name.casefold() == sheet_name.casefold()]
        if not sheets:
            raise Invalid(
                f"The file has no sheet “{sheet_name}” with anything on it. It has: {_quoted(names)}."
            )
    tables = [_table(each, names, chosen) for each in sheets]
    best = max(map(_likelihood, tables))
    table, *rivals = [each for each in tables if _likelihood(each) == best]
    if rivals and best:
        rival_names = _quoted([each.sheet.name for each in (table, *rivals)])
        table.questions.append(f"The sheets {rival_names} all hold addresses. Choose the sheet to import.")
    elif len(names) > 1:
        table.notes.append(f"Only the sheet “{table.sheet.name}” is read.")
    if table.sheet.is_full or len(table.rows) > MAX_ROWS:
        raise too_many_rows()
    present = {
        key_of(name) for it in table.columns for name in (it.heading, f"Column {column_letter(it.index)}")
    }
    if absent := [heading for heading in mapping if key_of(heading) not in present]:
        table.notes.append(f"The file has no heading {_quoted(absent)} to map.")
    table.questions += _questions(table)
    table.notes += _notes_on_dates(table)
    return table


def read_sheets(content: bytes, chosen: Mapping[str, str], most_rows: int = MAX_ROWS) -> list[Sheet]:
    if len(content) > MAX_BYTES:
        raise TooLarge(f"An import takes a file of at most {wording.size(MAX_BYTES)}. Split it into parts.")
    if content.startswith(b"PK\x03\x04"):
        # Loading openpyxl takes a tenth of a second.
        from core_server.importing.workbooks import read_workbook

        return read_workbook(content, most_rows)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise Malformed("This is an old xls workbook, or one with a password. Save it as xlsx, without one.")
    return [read_text(content, chosen, most_rows)]


def _has_address(row: Row) -> bool:
    """A heading such as dc.title looks like one, but is none."""
    return any(
        is_address(cell.link) or (holds_addresses(cell.text) and not column_for(cell.text, {}))
        for cell in row.cells.values()
    )


def _likelihood(table: Table) -> int:
    """A cover sheet may well give an address, but not under a heading for seeds."""
    if not any(map(_has_address, table.rows[:TOP_ROWS])):
        return 0
    return 2 if table.header and table.meaning("seeds") else 1


def _table(sheet: Sheet, names: Sequence[str], chosen: Mapping[str, str]) -> Table:
    header = _header(sheet.rows[:TOP_ROWS], chosen)
    rows = [
        row
        for row in sheet.rows
        if (header is None or (row.number > header.number and row.cells != header.cells))
        and not is_remark(row)
    ]
    table = Table(sheet, names, header, [], rows, list(sheet.notes))
    if header and rows and _is_total(rows[-1]):
        table.notes.append(f"Row {rows.pop().number} holds totals, so is left out.")
    samples = {index: cell.text for row in reversed(rows) for index, cell in row.cells.items()}
    indexes = sorted({*samples, *(header.cells if header else ())})
    columns = []
    for index in indexes:
        lettered = f"Column {column_letter(index)}"
        heading = " ".join(header[index].text.split())[:200] if header else ""
        meaning = chosen.get(key_of(lettered)) or column_for(heading, chosen)
        if meaning is None and len(indexes) == 1 and any(map(_has_address, rows[:TOP_ROWS])):
            meaning = "seeds"
            if header:
                table.notes.append(f"Row {header.number}, “{heading}”, is taken as a heading.")
        columns.append(Column(index, heading or lettered, meaning, samples.get(index, "")))
    if not any(each.meaning == "name" for each in columns):
        columns = [
            replace(each, meaning="name") if _is_plain_title(each, chosen) else each for each in columns
        ]
    table.columns = columns
    if unknown := [each.heading for each in columns if each.meaning is None and each.sample]:
        table.notes.append(f"These columns are left out unless you map them: {_quoted(unknown)}.")
    if header and (above := [row for row in sheet.rows if row.number < header.number and _has_address(row)]):
        table.notes.append(
            f"Row {above[0].number} holds an address, but is above the headings, so is left out."
        )
    if hidden := sum(row.hidden for row in rows):
        table.notes.append(f"Hidden rows are read too, and the sheet has {hidden:,}.")
    return table


def _is_total(row: Row) -> bool:
    return key_of(row[min(row.cells)].text) in ("total", "totals", "grandtotal") and not _has_address(row)


def _is_plain_title(column: Column, chosen: Mapping[str, str]) -> bool:
    mapped = {"title", key_of(f"Column {column_letter(column.index)}")} & chosen.keys()
    return key_of(column.heading) == "title" and not mapped


def is_remark(row: Row) -> bool:
    """A comment, or the fence around text that was copied from a document."""
    first = row[min(row.cells)].text
    return (
        first.startswith(("#", "```"))
        and (len(row.cells) == 1 or not _has_address(row))
        and not re.match(r"#\d", first)
    )


def _header(top: Sequence[Row], chosen: Mapping[str, str]) -> Row | None:
    def known(row: Row) -> set[str | None]:
        return {column_for(cell.text, chosen) for cell in row.cells.values()} - {None}

    wordy = [row for row in top if not any("://" in cell.text for cell in row.cells.values())]
    if with_seeds := [row for row in wordy if "seeds" in known(row)]:
        return max(with_seeds, key=lambda row: len(known(row)))
    first = next((row.number for row in top if _has_address(row)), None)
    # A mistyped address is a problem to name, not a heading.
    above = [
        row
        for row in wordy
        if (first is None or row.number < first)
        and not is_remark(row)
        and (known(row) or not any(re.search(r"\w\.\w|:/|//|@", cell.text) for cell in row.cells.values()))
    ]
    return max(reversed(above), key=lambda row: (len(known(row)), len(row.cells)), default=None)


def _questions(table: Table) -> list[str]:
    questions = []
    if not table.meaning("seeds"):
        headings = _quoted([each.heading for each in table.columns])
        questions.append(
            f"No column is headed seed, seeds or url; the file has {headings}. "
            "Map the one that holds the addresses to seeds, or change its heading."
        )
    elif not table.rows:
        questions.append("The file has headings, but no rows under them.")
    for meaning in dict.fromkeys(each.meaning for each in table.columns):
        if meaning and meaning not in (*REPEATABLE, IGNORE) and len(same := table.meaning(meaning)) > 1:
            places = " and ".join(f"{column_letter(each.index)} (“{each.heading}”)" for each in same[:5])
            questions.append(f"Columns {places} each give the {meaning}. Keep one, and ignore the rest.")
    return questions


def _notes_on_dates(table: Table) -> Iterator[str]:
    """Dublin Core's date is free text, so the day and month of 01/02/2031 need no guessing."""
    for column in table.meaning("dc.date"):
        if odd := [
            row for row in table.rows if not re.fullmatch(r"(\d{4}(\D\d{4}|-.*)?)?", row[column.index].text)
        ]:
            yield (
                f"Dates such as “{odd[0][column.index].text[:40]}” in row {odd[0].number} are kept as "
                "they are written. Archives prefer year-month-day."
            )


def _quoted(names: Sequence[str]) -> str:
    return (", ".join(f"“{each[:60]}”" for each in names[:12]) or "none") + (
        " and more" if names[12:] else ""
    )
