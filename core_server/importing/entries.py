"""From a table's rows to the targets that they describe. Nothing here needs the database."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from core_server import text
from core_server.audit.editing import cleaned
from core_server.importing.addresses import holds_addresses, seeds_in
from core_server.importing.headings import DEFAULTABLE, IGNORE, REPEATABLE, column_for
from core_server.importing.sheets import Cell, Row, column_letter
from core_server.importing.tables import Table
from core_server.targets.models import Seed, Target
from harvestry_common.errors import Invalid, TooLarge

MAX_SEEDS = 10_000

_ANSWERS = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(("no", "n", "false", "0"), False)


@dataclass(frozen=True)
class Remark:
    row: int
    """0 if it is about the whole file."""
    message: str

    def __str__(self) -> str:
        return f"Row {self.row}: {self.message}" if self.row else self.message


class Remarks(list[Remark]):
    @contextmanager
    def about(self, row: int) -> Iterator[None]:
        """Keeps a refusal, and carries on after the block."""
        try:
            yield
        except Invalid as error:
            self.append(Remark(row, str(error)))


@dataclass(frozen=True)
class Given:
    """A value, and the row that gave it."""

    text: str
    row: int


@dataclass
class SeedEntry:
    row: int
    details: dict[str, object]
    """Columns of Seed."""
    permissions: list[Given] = field(default_factory=list)


@dataclass
class Entry:
    name: str
    """Empty if the file gives none."""
    rows: list[int] = field(default_factory=list)
    seeds: dict[str, SeedEntry] = field(default_factory=dict)
    values: dict[str, Given] = field(default_factory=dict)
    schedules: list[Given] = field(default_factory=list)
    groups: list[Given] = field(default_factory=list)
    has_problem: bool = False

    def value(self, column: str) -> str:
        return self.values[column].text if column in self.values else ""

    @property
    def dublin_core(self) -> dict[str, str]:
        return {name[3:]: each.text for name, each in self.values.items() if name.startswith("dc.")}


def read_entries(table: Table, problems: Remarks) -> list[Entry]:
    """Rows with the same name are one target; so are nameless rows with the same seeds."""
    entries: dict[object, Entry] = {}
    seed_count = 0
    for row in table.rows:
        before = len(problems)
        cells = _cells(table, row, problems)
        if not cells:
            continue
        name, seeds = "", []
        with problems.about(row.number):
            name = _name(cells.pop("name", [Cell()])[0].text)
        for cell in cells.pop("seeds", []):
            with problems.about(row.number):
                seeds += seeds_in(cell)
        if (seed_count := seed_count + len(seeds)) > MAX_SEEDS:
            raise TooLarge(
                f"An import takes at most {MAX_SEEDS:,} seeds. Split the file, and import each part."
            )
        entry = entries.setdefault(name or frozenset(seeds) or row.number, Entry(name))
        entry.rows.append(row.number)
        _add_row(entry, row.number, seeds, cells, problems)
        entry.has_problem |= len(problems) > before
    return list(entries.values())


def _cells(table: Table, row: Row, problems: Remarks) -> dict[str, list[Cell]]:
    cells: dict[str, list[Cell]] = {}
    for column in table.columns:
        if not (cell := row.cells.get(column.index)) or column.meaning == IGNORE:
            continue
        if column.meaning and cell.fault:
            problems.append(
                Remark(row.number, f"Cell {column_letter(column.index)}{row.number} {cell.fault}")
            )
        elif column.meaning:
            cells.setdefault(column.meaning, []).append(cell)
        elif table.sheet.separator and table.header and column.index > max(table.header.cells):
            message = (
                f"“{cell.text[:80]}” is beyond the last heading. Put quotation marks around a cell that "
                f"holds {table.sheet.separator!r}, or give column {column_letter(column.index)} a heading."
            )
            problems.append(Remark(row.number, message))
            return {}
    return cells


def _name(typed: str) -> str:
    if "\n" in typed and sum(map(holds_addresses, typed.replace(",", "\n").splitlines())) > 1:
        raise Invalid("The name runs over several rows. Look for a stray quotation mark.")
    name: str = cleaned(Target, {"name": typed})["name"]
    return name


def _add_row(
    entry: Entry, row: int, seeds: list[str], cells: dict[str, list[Cell]], problems: Remarks
) -> None:
    details: dict[str, object] = {}
    for column, (cell, *_) in cells.items():
        with problems.about(row):
            if column.startswith("seed "):
                details |= _seed_detail(column.removeprefix("seed "), cell.text)
            elif column not in REPEATABLE:
                _set_once(entry, column, Given(_value(column, cell.text), row))
    listed = {
        column: [
            Given(" ".join(line.split()), row)
            for cell in cells.get(column, [])
            for line in cell.text.splitlines()
            if line.strip()
        ]
        for column in REPEATABLE
    }
    entry.schedules += listed["schedule"]
    entry.groups += listed["group"]
    for url in seeds:
        entry.seeds.setdefault(url, SeedEntry(row, details))
    for url in seeds or entry.seeds:
        entry.seeds[url].permissions += listed["permission"]


def _seed_detail(name: str, typed: str) -> dict[str, object]:
    if name in ("title", "notes"):
        return cleaned(Seed, {name: typed})
    if typed.casefold() not in _ANSWERS:
        raise Invalid(f"Give yes or no for whether the seed is {name}, not “{typed[:80]}”.")
    return {"is_primary" if name == "primary" else name: _ANSWERS[typed.casefold()]}


def _value(column: str, typed: str) -> str:
    if column in ("reference", "dc.identifier", "dc.isbn", "dc.issn") and re.fullmatch(
        r"\d[.,]\d+E\+\d+", typed
    ):
        raise Invalid(
            f"A spreadsheet has rounded the {column} to {typed}. Make the column text, and retype it."
        )
    if column in ("description", "reference"):
        value: str = cleaned(Target, {column: typed})[column]
        return value
    tidy = text.note if column.startswith("dc.") else text.line
    return tidy(typed, field=column, called=f"the {column}")


def _set_once(entry: Entry, column: str, given: Given) -> None:
    first = entry.values.setdefault(column, given)
    if first.text != given.text:
        raise Invalid(
            f"Row {first.row} is for the same target, but its {column} is “{first.text[:80]}”, not "
            f"“{given.text[:80]}”. Make them agree, or give the two rows different names."
        )


def with_defaults(entries: Sequence[Entry], defaults: Mapping[str, str]) -> None:
    for typed, value in defaults.items():
        column = column_for(typed, {})
        if column not in DEFAULTABLE:
            raise Invalid(f"“{typed}” cannot have a default. These can: {', '.join(DEFAULTABLE)}.")
        given = Given(_value(column, value), 0)
        for entry in entries if given.text else ():
            if column == "permission":
                for seed in entry.seeds.values():
                    seed.permissions = seed.permissions or [given]
            elif column == "schedule":
                entry.schedules = entry.schedules or [given]
            elif column == "group":
                entry.groups = entry.groups or [given]
            else:
                entry.values.setdefault(column, given)
