from selectolax.lexbor import LexborHTMLParser

from core_server.spreadsheets import csv_bytes
from core_server.targets.finding import list_targets
from tests.curator import text_of
from tests.people import fields_of
from tests.spreadsheets import imported, previewed, sites, workbook


def upload(curator, content, name="sites.csv"):
    files = {"file": (name, content)}
    return curator.http.post(f"{curator.url}/imports", {"token": curator.token}, files=files, timeout=60)


def test_headings_are_mapped_and_defaults_set_in_the_preview(library, curator):
    preview = upload(curator, 'Who,Where\n"<b>=Ngā ""A""</b>",example.org\n'.encode())
    assert "No column is headed" in text_of(preview, "#problems")
    assert "Import 1" not in text_of(preview, "button")

    choices = {"column_0": "name", "column_1": "seeds", "default_group": "News", "default_schedule": "weekly"}
    preview = curator.press("/imports/1", **fields_of(preview) | choices)
    assert '2 <b>=Ngā "A"</b> https://example.org/' in text_of(preview, "#targets")
    assert library.do(list_targets).total == 0

    landed, again = (curator.press("/imports/1", **fields_of(preview), importing="yes") for _ in range(2))
    assert landed.url == again.url == f"{curator.url}/targets?first=1&last=1"
    assert "Imported 1 target." in text_of(landed) and "Approve" in text_of(landed, "#bulk")
    assert "Uploaded sites.csv" in text_of(curator.get("/imports/1"))


def test_a_problem_that_a_new_choice_brings_stops_the_import(library, curator):
    preview = upload(curator, b"url,Contact\nexample.org,nobody\n")

    after = curator.press("/imports/1", **fields_of(preview) | {"column_1": "owner"}, importing="yes")

    assert "2 No user is called “nobody”" in text_of(after, "#problems")
    assert library.do(list_targets).total == 0


def test_a_sheet_is_chosen_in_the_preview(curator):
    def second(sheet):
        sheet.parent.copy_worksheet(sheet).append(["example.net"])

    preview = upload(curator, workbook(["url"], ["example.org"], change=second), "sites.xlsx")
    assert "Choose the sheet" in text_of(preview, "#problems")

    assert "Import 2 targets" in text_of(
        curator.press("/imports/1", **fields_of(preview) | {"sheet": "Sheet Copy"})
    )


def test_the_second_of_two_editors_is_told_and_keeps_what_they_typed(curator):
    form = fields_of(curator.press("/imports", pasted="example.org"))
    curator.press("/imports/1", **form | {"default_group": "One"})

    second = curator.post("/imports/1", **form | {"default_group": "Two"}, importing="yes")

    assert "changed this while you were editing" in text_of(second)
    assert fields_of(second)["default_group"] == "Two"


def test_an_unreadable_file_is_refused_at_once_and_a_discarded_one_is_gone(curator):
    refused = upload(curator, b"PK\x03\x04 and no more")
    assert refused.status_code == 400 and "damaged" in text_of(refused)
    assert "Choose a file" in text_of(curator.post("/imports"))

    upload(curator, b"example.org")
    curator.press("/imports/1/discard")
    assert curator.get("/imports/1").status_code == 404


def test_an_export_holds_all_that_match_the_filter(library, curator):
    imported(library, csv_bytes(["name", "url"], [*sites(60), ("Other", "example.net")]))
    links = LexborHTMLParser(curator.get("/targets/export?q=example.org").text).css("main .card a")

    files = [curator.get(each.attributes["href"]) for each in links]

    assert [each.headers["Content-Disposition"][-5:] for each in files] == ['.csv"', 'xlsx"']
    assert [len(previewed(library, each.content).already_there) for each in files] == [60, 60]
