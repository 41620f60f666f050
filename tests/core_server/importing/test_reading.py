"""A file as people save it gives what a clean one gives, or a message that names the cause."""

import io
import zipfile
from datetime import date

import pytest

from core_server.importing.addresses import as_written, seeds_in
from core_server.importing.entries import Remarks, read_entries
from core_server.importing.sheets import MAX_BYTES, MAX_ROWS, MAX_UNPACKED_BYTES, Cell
from core_server.importing.tables import read_table
from harvestry_common.errors import Invalid, Malformed, TooLarge
from tests.spreadsheets import workbook

A, B, C = "https://a.example.org/", "https://b.example.org/x,y", "https://c.example.org/"
CLEAN = f'name,seeds\nCafé,{A}\n"News, daily","{B} {C}"\n'
TARGETS = [("Café", [A]), ("News, daily", [B, C])]
ROWS = [["name", "seeds"], ["Café", A], ["News, daily", f"{B}\n{C}"]]


def entries_of(content, mapping=None, sheet=""):
    table = read_table(content.encode() if isinstance(content, str) else content, mapping or {}, sheet)
    problems = Remarks()
    entries = [] if table.questions else read_entries(table, problems)
    return entries, [*table.questions, *map(str, problems)]


def read(content, **choices):
    entries, problems = entries_of(content, **choices)
    assert not problems
    return [(each.name, list(each.seeds)) for each in entries]


TEXTS = {
    "clean": CLEAN,
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
    "carriage returns": CLEAN.replace("\n", "\r"),
    "semicolons": f"name;url\r\nCafé;{A}\r\nNews, daily;{B}, {C}\r\n",
    "tabs": f"Name\tSeed\nCafé\t{A}\nNews, daily\t{B};{C}",
    "declared": f"sep=~\nname~seed\nCafé~{A}\nNews, daily~{B}|{C}\n",
    "headings": CLEAN.replace("name,seeds", " NAME , Seed URL(s) "),
    "title": f"Sites; spring, from https://example.org/\n\n{CLEAN}",
    "empty rows and columns": f',,,\n,name,,seeds,\n,Café,,{A},\n\n, ,,\n,"News, daily",,"{B}\n{C}",\n',
    "rows of one target": f"name;seed\nCafé;{A}\nNews, daily;{B}\nCafé;{A}\nNews,  daily;{C}\n",
    "columns of seeds": f"name;seed 1;seed 2\nCafé;{A};\nNews, daily;{B};{C}\n",
    "joined files": f"{CLEAN}\ufeff{CLEAN}",
    "decomposed and unseen": CLEAN.replace("é", "e\u0301\u200b\0"),
    "totals": f"{CLEAN}Total,\n",
    "title for a name": CLEAN.replace("name", "Title"),
    "formula": CLEAN.replace(A, f'"=HYPERLINK(""{A}"",""Go"")"'),
}


@pytest.mark.parametrize("kind", TEXTS)
def test_text_however_saved_gives_the_same_targets(kind):
    assert read(TEXTS[kind]) == TARGETS


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("name", ["ÅÄÖz", "€5z", "™z", "Café – “A”"])  # noqa: RUF001
def test_a_few_odd_characters_are_not_garbled(name, encoding):
    assert read(f"name,url\n{name},{A}\n".encode(encoding)) == [(name, [A])]


def _linked(sheet):
    sheet["B2"], sheet["B2"].hyperlink = "Their site", A


def _formula(sheet):
    sheet["B2"] = f'=HYPERLINK("{A}","Their site")'


def _formula_that_refers(sheet):
    sheet["B2"], sheet["D2"] = "=HYPERLINK($D2,A2)", A


def _cover(sheet):
    sheet.parent.create_sheet("Read me", 0).append(["Send corrections to", "https://example.org/"])


def _hidden_copy(sheet):
    sheet.parent.copy_worksheet(sheet).sheet_state = "hidden"


def _merged(sheet):
    sheet["B3"], sheet["B4"] = B, C
    sheet.merge_cells("A3:A4")


def _moved(sheet):
    sheet.move_range("A1:B3", rows=3, cols=2)
    sheet["A1"] = "Websites to collect"
    sheet["Z900000"].number_format = "0.0"


@pytest.mark.parametrize(
    "change", [_linked, _formula, _formula_that_refers, _cover, _hidden_copy, _merged, _moved]
)
def test_a_workbook_however_laid_out_gives_the_same_targets(change):
    assert read(workbook(*ROWS, change=change)) == TARGETS


def test_numbers_and_dates_are_read_as_they_are_shown():
    def formatted(sheet):
        sheet["E2"].number_format = "0000\\-0000"

    rows = [["name", "url", "dc.date", "ISBN", "ISSN"], [1914.0, A, date(2031, 2, 1), 9780306406157, 280836]]

    (entry,), _ = entries_of(workbook(*rows, change=formatted))

    assert entry.name == "1914"
    assert entry.dublin_core == {"date": "2031-02-01", "isbn": "9780306406157", "issn": "0028-0836"}


@pytest.mark.parametrize("start", ["", "url\n", "Websites to collect\n\n", "# From a.example.org\n"])
def test_each_line_of_a_plain_list_is_a_target(start):
    assert read(f"{start}a.example.org\n\n  {B}\n{A}\n") == [("", [A]), ("", [B])]


def test_other_headings_and_columns_without_any_are_mapped():
    assert read(CLEAN.replace("name,seeds", "Who,Where"), mapping={"who": "Name", "WHERE": "url"}) == TARGETS
    assert read(CLEAN.partition("\n")[2], mapping={"Column A": "name", "Column B": "seeds"}) == TARGETS


def test_of_two_sheets_of_targets_one_must_be_chosen():
    content = workbook(*ROWS, change=lambda sheet: sheet.parent.copy_worksheet(sheet))

    assert "“Sheet”, “Sheet Copy”" in entries_of(content)[1][0]
    assert read(content, sheet="sheet copy") == TARGETS


def _stale_link(sheet):
    sheet["B2"].hyperlink = C


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (
            "Who,Where\nCafé,a.example.org\n",
            "No column is headed seed, seeds or url; the file has “Who”, “Where”",
        ),
        (f"name,Target,url\nA,B,{A}\n", "Columns A (“name”) and B (“Target”) each give the name"),
        (f"name,url\n\nNews, daily,{A}\n", "Row 3: “https://a.example.org/” is beyond the last heading"),
        (f'name,url\n"Two\nlines",{A}\nB,unknown\n', "Row 3: “unknown” is not a web address"),
        (f"htp:/a.example.org\n{A}\n", "Row 1: “htp:/a.example.org” is not a web address"),
        (
            f"{A}\n{A}annual report.pdf\n",
            "Row 2: “https://a.example.org/annual report.pdf” may be one address",
        ),
        (f"name,url,owner\nA,{A},one\nA,{C},two\n", "Row 3: Row 2 is for the same target, but its owner"),
        (f"name,url\n#REF!,{A}\n", "Row 2: Cell A2 holds the error #REF!"),
        (f"url,isbn\n{A},9.78031E+12\n", "Row 2: A spreadsheet has rounded the dc.isbn"),
        (f"name,url\n{'n' * 256},{A}\n", "Row 2: Shorten the name"),
        (
            workbook(["name", "url"], ["=C2&D2", A]),
            "Row 2: Cell A2 holds a formula whose result was not saved",
        ),
        (workbook(*ROWS, change=_stale_link), f"Row 2: The cell shows {A} but links to {C}"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "xlsx",
)
def test_what_is_wrong_or_ambiguous_is_named_with_its_row(content, words):
    (problem,) = entries_of(content)[1]

    assert words in problem


@pytest.mark.parametrize("last", ["", 'C,"c.example.org"\n'])
def test_a_stray_quotation_mark_swallows_no_rows(last):
    with pytest.raises(Malformed, match="Row 2 has a quotation mark that is not closed"):
        read(f'name,url\n"A,{A}\nB,{C}\n{last}')


@pytest.mark.parametrize("seed", [f"{A}?to=1,{C}", f"{A}a;b.html", f"{A}list,", B])
def test_a_seed_that_looks_like_several_can_be_written_whole(seed):
    assert seeds_in(Cell(f"{as_written(seed)}\n{C}")) == [seed, C]


def _with_part(name, content):
    packed = io.BytesIO(workbook(*ROWS))
    with zipfile.ZipFile(packed, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: b"", Invalid, "empty"),
        (lambda: b"x" * (MAX_BYTES + 1), TooLarge, "5.0 MB"),
        (lambda: f"{A}\n".encode() * (MAX_ROWS + 1), TooLarge, "5,000 rows"),
        (lambda: b"url" + b",x" * 300, TooLarge, "at most 200"),
        (lambda: _with_part("xl/more.xml", bytes(MAX_UNPACKED_BYTES)), TooLarge, "25.0 MB unpacked"),
        (lambda: _with_part("xl/more.xml", b"<c/>" * 2_000_000), TooLarge, "cells"),
        (lambda: _with_part("xl/more.xml", b'<!DOCTYPE a [<!ENTITY b "c">]><a/>'), Malformed, "damaged"),
        (lambda: workbook(*ROWS)[:900], Malformed, "damaged"),
        (lambda: b"\xd0\xcf\x11\xe0" + bytes(100), Malformed, "old xls"),
        (lambda: bytes(range(256)), Malformed, "neither"),
    ],
)
def test_a_file_that_is_too_large_or_no_table_is_refused(make, error, words):
    with pytest.raises(error, match=words):
        read_table(make(), {})
