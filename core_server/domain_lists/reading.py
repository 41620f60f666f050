"""Reading a list into a scratch database, which gives its domains back sorted and each once."""

import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import chain, islice
from typing import IO, NamedTuple

from core_server.domain_lists.files import lines_of, minding_damage, unpacked
from core_server.domain_lists.layout import (
    TOP_ROWS,
    Layout,
    Row,
    cleaned,
    is_comment,
    layout_of,
    name_in,
    rows_of,
    separator_in,
)
from core_server.domains.names import read_name
from core_server.domains.seeds import MOST_SEEDS, seed_within, usual_seeds
from core_server.importing.addresses import seeds_in
from core_server.importing.sheets import Cell, Sheet
from core_server.paging import batches
from harvestry_common.errors import Invalid, NoSpace

ROWS_AT_A_TIME = 10_000
SAMPLE = 10
MOST_TITLES_NOTED = 5


class Refusal(NamedTuple):
    line: int
    text: str
    reason: str


class DomainList:
    def __init__(self, scratch: sqlite3.Connection) -> None:
        self._scratch = scratch
        self.counts = Counter[str]()
        """Of `names`, repeats included; of those, the `subdomains`; and of lines `refused`."""
        self.notes: list[str] = []
        self.sample: list[tuple[int, str, str]] = []
        self._names: list[tuple[str, str | None]] = []
        self._refusals: list[Refusal] = []
        scratch.execute("CREATE TABLE names (name, seeds)")
        scratch.execute("CREATE TABLE refusals (line, text, reason)")

    def domains(self, after: str = "") -> Iterator[tuple[str, list[str], int]]:
        """Each name, with the seeds that were given for it, if any, and how often it was listed."""
        grouped = (
            "SELECT name, group_concat(seeds, char(10)), count(seeds), count(*) "
            "FROM names WHERE name > ? GROUP BY name ORDER BY name"
        )
        for name, given, with_seeds, count in self._scratch.execute(grouped, [after]):
            if given:
                # A line with the name alone asks for the usual seeds.
                seeds = (usual_seeds(name) if with_seeds < count else []) + given.split("\n")
                yield name, list(dict.fromkeys(seeds))[:MOST_SEEDS], count
            else:
                yield name, [], count

    def refusals(self) -> Iterator[Refusal]:
        return map(Refusal._make, self._scratch.execute("SELECT * FROM refusals ORDER BY rowid"))

    def take(self, rows: list[Row], layout: Layout) -> None:
        for number, cells in rows:
            if number in layout.passed_over or not cells:
                continue
            if not cells[0][:1].isalnum() and (is_comment(cells[0]) or not cleaned("".join(cells))):
                continue
            if len(layout.names) == 1:
                self._take_cell(number, cells, layout.names[0], layout)
            else:
                for column in (at for at, cell in enumerate(cells) if cleaned(cell)):
                    self._take_cell(number, cells, column, layout)
        self._scratch.executemany("INSERT INTO names VALUES (?, ?)", self._names)
        self._scratch.executemany("INSERT INTO refusals VALUES (?, ?, ?)", self._refusals)
        self.counts.update(names=len(self._names), refused=len(self._refusals))
        self._names, self._refusals = [], []

    def _take_cell(self, number: int, cells: list[str], column: int, layout: Layout) -> None:
        written = cleaned(cells[column]) if column < len(cells) else ""
        try:
            if not written:
                raise Invalid("It has nothing in the column of the names.")
            name, seed, subdomain = read_name(written)
        except Invalid as error:
            # Files that were joined repeat their heading.
            if list(map(cleaned, cells)) != list(map(cleaned, layout.heading)):
                self._refuse(number, written or " ".join(cells), str(error))
            return
        seeds = [seed] if seed else []
        for at in layout.seeds:
            cell = cleaned(cells[at]) if at < len(cells) else ""
            try:
                seeds += _seeds_in(name, cell)
            except Invalid as error:
                self._refuse(number, cell, f"The domain is taken, but not this seed. {error}")
        if subdomain:
            self.counts["subdomains"] += 1
        if len(self.sample) < SAMPLE:
            self.sample.append((number, _shown(written), name))
        self._names.append((name, "\n".join(seeds) or None))

    def _refuse(self, number: int, text: str, reason: str) -> None:
        self._refusals.append(Refusal(number, _shown(text), reason))


def _seeds_in(name: str, cell: str) -> list[str]:
    if cell in ("", "-"):
        return []
    # As in the column of names, a port without a scheme means plain HTTP.
    if re.fullmatch(r"[^\s/:]+:\d+(/\S*)?", cell) and (seed := read_name(cell).seed):
        return [seed_within(name, seed)]
    return [seed_within(name, each) for each in seeds_in(Cell(cell))]


def _shown(text: str) -> str:
    """Short, safe on a terminal, and without a password."""
    text = re.sub(r"(?<=//)[^/@]*@", "…@", text[:2000])[:200]
    return text if text.isprintable() else "".join(each if each.isprintable() else " " for each in text)


@contextmanager
def read_list(
    file: IO[bytes], column: str = "", sheet: str = "", progress: Callable[[float], object] = float
) -> Iterator[DomainList]:
    """`progress` is told what share of the file is read."""
    size = file.seek(0, 2)
    file.seek(0)
    # Unnamed, it is a temporary file that goes with the process, however that ends.
    with closing(sqlite3.connect("")) as scratch:
        try:
            found = DomainList(scratch)
            with minding_damage():
                rows = _rows(file, sheet, found.notes)
                top = list(islice(rows, TOP_ROWS))
                layout = layout_of(top, column)
                found.notes += layout.notes + [
                    f"Line {number} is passed over as a title or heading: {_shown(text)}"
                    for number, text in islice(layout.passed_over.items(), MOST_TITLES_NOTED)
                ]
                if len(layout.passed_over) > MOST_TITLES_NOTED:
                    found.notes.append(f"So are the other lines up to line {max(layout.passed_over)}.")
                found.take(top, layout)
                for some in batches(rows, ROWS_AT_A_TIME):
                    found.take(some, layout)
                    progress(file.tell() / size)
            # Sorted now, so that the command does not fall silent for that while it holds a lease.
            scratch.execute("CREATE INDEX in_order ON names (name, seeds)")
            yield found
        except sqlite3.OperationalError as error:
            raise NoSpace(
                f"The list cannot be sorted ({error}). Make room in the temporary folder."
            ) from None


def _rows(file: IO[bytes], sheet: str, notes: list[str]) -> Iterator[Row]:
    source = unpacked(file)
    if isinstance(source, list):
        return _sheet_rows(_sheet(source, sheet, notes))
    lines = lines_of(source, notes)
    top = list(islice(lines, 10 * TOP_ROWS))
    if declared := re.fullmatch(r'(?i)"?sep=([^"\w])"?[,;\s]*', top[0]):
        separator, top[0] = declared[1], ""
    else:
        separator = separator_in(top)
    rows = rows_of(chain(top, lines), separator)
    # However long a licence or a run of empty lines, the layout is judged by what follows.
    return (
        row for row in rows if row[1] != [""] and not (row[0] <= len(top) and is_comment(top[row[0] - 1]))
    )


def _sheet(sheets: list[Sheet], wanted: str, notes: list[str]) -> Sheet:
    def holds_names(sheet: Sheet) -> bool:
        named = [any(map(name_in, cells)) for _, cells in islice(_sheet_rows(sheet), TOP_ROWS)]
        return 2 * sum(named) >= len(named)

    if wanted:
        likely = [each for each in sheets if each.name.casefold() == wanted.casefold()]
    else:
        likely = list(filter(holds_names, sheets)) or sheets or [Sheet()]
    if len(likely) != 1:
        names = ", ".join(f"“{each.name}”" for each in likely or sheets)
        raise Invalid(f"Choose the sheet to import, from: {names}.", field="sheet")
    if len(sheets) > 1:
        notes.append(f"Only the sheet “{likely[0].name}” is read.")
    return likely[0]


def _sheet_rows(sheet: Sheet) -> Iterator[Row]:
    for row in sheet.rows:
        cells = [row[at] for at in range(min(max(row.cells), 200) + 1)]
        yield row.number, list(map(_text_of, cells))


def _text_of(cell: Cell) -> str:
    if cell.fault:
        return "#N/A"
    return cell.link if cell.link and not name_in(cell.text) else cell.text
