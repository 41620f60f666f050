"""What any file is read into, and how much of it there may be."""

import re
import unicodedata
from dataclasses import dataclass, field

from harvestry_common.errors import TooLarge

MAX_BYTES = 5 * 10**6
MAX_UNPACKED_BYTES = 25 * 10**6
MAX_ROWS = 5000
MAX_COLUMNS = 200
# Rows that may come before the targets: a title, notes and the headings.
TOP_ROWS = 50

_UNSEEN = re.compile(
    r"\x1b\[[0-9;]*m|" "[\x00-\x08\x0e-\x1f\x7f\xad\u200b\u200e\u200f\u2060\ufeff\ud800-\udfff\ufffe\uffff]"
)
_QUOTED = r'"((?:[^"]|"")*)"'
_HYPERLINK = re.compile(
    rf"=\s*HYPERLINK\(\s*(?:{_QUOTED}|([$A-Z0-9]+))\s*(?:[,;]\s*(?:{_QUOTED}|(\S.*?))\s*)?\)", re.IGNORECASE
)


@dataclass(frozen=True)
class Cell:
    text: str = ""
    link: str = ""
    fault: str = ""
    """Why its value cannot be known. That matters only in a column that is imported."""

    def __bool__(self) -> bool:
        return bool(self.text or self.link or self.fault)


@dataclass(frozen=True)
class Row:
    number: int
    cells: dict[int, Cell]
    """Those that hold something, by column from 0."""
    hidden: bool = False

    def __getitem__(self, column: int) -> Cell:
        return self.cells.get(column) or Cell()


@dataclass
class Sheet:
    name: str = ""
    rows: list[Row] = field(default_factory=list)
    separator: str = ""
    """Between the cells of a text file."""
    notes: list[str] = field(default_factory=list)
    most_rows: int = MAX_ROWS

    @property
    def is_full(self) -> bool:
        """Reading on is pointless: it will be refused."""
        return len(self.rows) > self.most_rows + TOP_ROWS


@dataclass(frozen=True)
class Hyperlink:
    """A HYPERLINK formula. Each argument is text, or else refers to something."""

    url: str
    url_from: str
    label: str
    label_from: str


def hyperlink_in(formula: str) -> Hyperlink | None:
    match = _HYPERLINK.fullmatch(formula) if len(formula) < 5000 else None
    return Hyperlink(*(each.replace('""', '"') for each in match.groups(""))) if match else None


def tidied(text: str) -> str:
    return unicodedata.normalize("NFC", "\n".join(_UNSEEN.sub("", text).splitlines())).strip()


def name_key(name: str) -> str:
    """Alike for the ways in which one name gets typed."""
    return unicodedata.normalize("NFKC", tidied(name)).casefold().removesuffix(".")


def error_cell(error: str) -> Cell:
    return Cell(fault=f"holds the error {error}. Correct it in the spreadsheet.")


def column_letter(column: int) -> str:
    higher, last = divmod(column, 26)
    return (column_letter(higher - 1) if higher else "") + chr(ord("A") + last)


def too_many_rows() -> TooLarge:
    return TooLarge(f"An import takes at most {MAX_ROWS:,} rows. Split the file, and import each part.")


def check_width(row: Row) -> None:
    if len(row.cells) > MAX_COLUMNS:
        raise TooLarge(
            f"Row {row.number} has {len(row.cells):,} cells, and an import takes at most {MAX_COLUMNS}. "
            "Remove the columns that are not to be imported."
        )
