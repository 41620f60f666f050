from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from core_server.importing.repairs import EXAMPLES, HEADINGS, read_repairs
from core_server.repairs.wording import subject_of
from core_server.spreadsheets import csv_bytes, xlsx_bytes
from harvestry_common.errors import Invalid, TooLarge
from tests.spreadsheets import workbook

ZONE = ZoneInfo("Pacific/Auckland")


def read(content):
    return read_repairs(content.encode() if isinstance(content, str) else content, ZONE)


def changes_in(content):
    return {row: f"{each.kind} {subject_of(each)}" for row, each in read(content).changes.items()}


@pytest.mark.parametrize("write", [csv_bytes, xlsx_bytes])
def test_the_template_stages_nothing_until_its_examples_are_made_real(write):
    headings = list(HEADINGS.values())
    with pytest.raises(Invalid, match="no changes under them"):
        read(write(headings, EXAMPLES))

    sheet = read(write(headings, [[row[0].removeprefix("# "), *row[1:]] for row in EXAMPLES[1:]]))

    assert (len(sheet.changes), sheet.errors) == (6, {})
    assert sheet.imports[7].dated == datetime(2024, 5, 1, tzinfo=UTC)


def test_each_error_is_given_with_its_row_and_the_other_rows_are_read():
    sheet = read(
        "Repairs for May\n\nAction;URL;Status;Date;If present\n"
        "delete;a.org/;;\nfetch;;;\nprune;;4o4\nfetch;a.org/x\nimport;a.org/x\n"
        "import;a.org/y;;01/02/2024\nfetch;a.org/z;;;maybe\nprune;#REF!\nprune\n"
    )

    assert list(sheet.changes) == [7]
    words = [
        "not an action",
        "Give the URL",
        "not a status",
        "Row 7 has",
        "not a date",
        "replace or keep",
        "#REF!",
        "Say what",
    ]
    assert list(sheet.errors) == [4, 5, 6, 8, 9, 10, 11, 12]
    assert all(each in error for each, error in zip(words, sheet.errors.values(), strict=True))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("21/05/2024 14:30", "01/03/2024"),
        ("5/21/2024 2:30:00 PM", "3/1/2024"),
        ("21.05.2024 14:30", "01.03.2024"),
        ("21 May 2024 14:30", "2024-03-01"),
    ],
)
def test_dates_are_read_as_the_spreadsheet_spelt_them(first, second):
    sheet = read(f"Action;URL;Date\nimport;a.org/x;{first}\nimport;a.org/y;{second}\nfetch;a.org/z;soon\n")

    assert [each.dated for each in sheet.imports.values()] == [
        datetime(2024, 5, 21, 14, 30, tzinfo=ZONE),
        datetime(2024, 3, 1, tzinfo=ZONE),
    ]


def test_the_web_curator_tools_sheet_is_understood():
    book = workbook(
        ["Option", "Target", "ModifiedMode"], ["PRUNE", "http://a.org/x"], ["RECRAWL", "http://a.org/y"]
    )

    assert changes_in(book) == {2: "prune http://a.org/x", 3: "fetch http://a.org/y"}
    assert read(book).notes == ["These columns are left out: ModifiedMode."]


def test_a_file_that_is_no_list_of_changes_is_refused():
    with pytest.raises(Invalid, match="No row has the heading Action"):
        read("https://a.org/\n")
    with pytest.raises(Invalid, match="Two columns give the URL"):
        read("Action,URL,Target\nprune,a.org,b.org\n")
    with pytest.raises(TooLarge, match="5,000 rows"):
        read("Action,URL\n" + "fetch,a.org\n" * 5001)
