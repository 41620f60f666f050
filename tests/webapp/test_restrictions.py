"""The pages of the do-not-harvest, slow-down and trap lists."""

import json
from datetime import date

import pytest
from selectolax.lexbor import LexborHTMLParser

from core_server import spreadsheets
from core_server.authority import Privilege, Scope
from core_server.restrictions.entries import MAX_ENTRIES, all_entries
from core_server.restrictions.models import Kind
from tests.curator import Curator, text_of
from tests.people import fields_of, submit

SLOW = "/restrictions/slow-downs"
DAY = date(2031, 4, 25)


def listed(library, kind=Kind.BAN):
    return [(it.pattern, it.reason, it.dated, it.seconds) for it in library.do(all_entries, kind)]


def upload(curator, path, content, **fields):
    form = {"token": curator.token, "dated": DAY.isoformat(), **fields}
    return curator.http.post(f"{curator.url}{path}", form, files={"file": ("list", content)}, timeout=60)


def look_up(curator, address):
    return text_of(curator.get("/listed", params={"url": address}))


def test_an_entry_is_added_changed_and_removed_and_its_history_stays(library, curator):
    patterns = "https://WWW.Example.org/\r\n\r\n*.māori.example\r\nexample.org"
    added = curator.press("/restrictions/new", patterns=patterns, reason="Letter", dated="2031-04-25")
    assert "Added 2 sites." in text_of(added)
    again = curator.press("/restrictions/new", patterns="example.org", reason="Another")
    assert "Nothing was added. 1 site had an entry already" in text_of(again)

    assert submit(curator, "/restrictions/1", pattern="example.org/private").ok
    curator.press("/restrictions/remove", selected=2)

    assert listed(library) == [("example.org/private", "Letter", DAY, 0)]
    assert "no longer on the list" in text_of(curator.get("/restrictions/effect?first=2&last=2"))
    history = text_of(curator.get("/restrictions/history"))
    assert "Removed *.xn--mori-qsa.example from the do-not-harvest list." in history
    assert "Pattern: example.org → example.org/private" in history


@pytest.mark.parametrize(
    ("path", "fields", "message"),
    [
        ("/restrictions", {"patterns": "a.example\nb.example, c.example"}, "Line 2:"),
        ("/restrictions", {"patterns": "a.example,b.example"}, "a line of its own"),
        ("/restrictions", {"patterns": "Blocked"}, "has no domain"),
        ("/restrictions", {"patterns": "owner@a.example"}, "mail address"),
        ("/restrictions", {"patterns": "a.example/page?id=3"}, "is not a URL pattern"),
        ("/restrictions", {"patterns": "*"}, "is not a URL pattern"),
        ("/restrictions", {"reason": " "}, "Give the reason."),
        ("/restrictions", {"dated": "25/04/2031"}, "year-month-day"),
        (SLOW, {"patterns": "a.example/folder"}, "write a.example without a port or a folder"),
        (SLOW, {"seconds": "nan"}, "Give a rest of 0.1 to 600 seconds."),
        (SLOW, {"seconds": "601"}, "Give a rest of 0.1 to 600 seconds."),
        (SLOW, {"seconds": "slowly"}, "as a number of seconds"),
    ],
)
def test_a_slip_is_named_and_what_was_typed_is_kept(library, curator, path, fields, message):
    fields = {"patterns": "a.example", "reason": "Letter", "seconds": "5", **fields}

    response = curator.post(f"{path}/new", **fields)

    assert (response.status_code, fields_of(response)["patterns"]) == (400, fields["patterns"])
    assert message in text_of(response)
    assert listed(library) == listed(library, Kind.SLOW_DOWN) == []


def test_a_long_list_is_paged_and_searched_by_address_or_reason(curator):
    curator.press("/restrictions/new", patterns="\n".join(f"s{n}.example" for n in range(120)), reason="Bulk")
    curator.press("/restrictions/new", patterns="māori.example", reason="Iwi's request")

    def sites(**query):
        return text_of(curator.get("/restrictions", params=query), "td.url").split()

    assert sites(page=3) == [f"s{n}.example" for n in range(20, -1, -1)]
    assert sites(q="https://www.S77.example/") == ["s77.example"]
    assert sites(q="iwi") == sites(q="māori.example") == ["xn--mori-qsa.example"]
    assert sites(q="%") == []


def test_any_curator_may_look_an_address_up_but_only_a_keeper_may_edit(library, curator):
    curator.press("/restrictions/new", patterns="a.example/private", reason="Letter", dated="2031-04-25")
    curator.press(f"{SLOW}/new", patterns="*.a.example", reason="Small server", seconds="2,5")
    curator.press("/restrictions/traps/new", name="On trial", lines=".*/calendar")
    library.user("reader", Scope.AGENCY, privileges=[Privilege.VIEW_RECORDS])
    library.user("local", Scope.AGENCY)
    reader = Curator(library.settings.url, "reader")

    assert "a.example/private Letter 25 Apr 2031" in look_up(reader, "www.a.example/Private/x?y")
    assert "one request at a time, 2.5 s apart" in look_up(reader, "shop.a.example/private")
    assert "it is a known trap" in look_up(reader, "b.example/?add-to-cart=3")
    assert "No list restricts" in (on_trial := look_up(reader, "b.example/calendar"))
    assert "On trial Off .*/calendar" in on_trial
    assert reader.get("/listed", params={"url": "ftp://a.example"}).status_code == 400
    for user in (reader, Curator(library.settings.url, "local")):
        assert user.post("/restrictions/remove", selected=1).status_code == 403


@pytest.mark.parametrize(
    "content",
    [
        b"Site,Reason,Date\r\na.example,Caf\xc3\xa9,2030-01-02\r\n*.b.example,,\r\n",
        b"Opt-outs\n\nNotes;Date;Domain;Why\nx;2030-01-02;www.a.example;Caf\xe9\n;;*.b.example;\n;;;\n",
        "URL\tReason\tDate\nhttps://a.example/\tCafé\t2030-01-02 09:00\n*.b.example\n".encode("utf-16"),
        spreadsheets.xlsx_bytes(
            ["Site", "Reason", "Date"], [["a.example", "Café", date(2030, 1, 2)], ["*.b.example"]]
        ),
    ],
    ids=["csv", "semicolons", "tsv", "xlsx"],
)
def test_a_spreadsheet_is_imported_and_the_form_fills_its_gaps(library, curator, content):
    assert upload(curator, "/restrictions/import", content, reason="Old list").ok

    assert listed(library) == [
        ("a.example", "Café", date(2030, 1, 2), 0),
        ("*.b.example", "Old list", DAY, 0),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no sites"),
        (b"\x89PNG\r\n\x1a\n" + bytes(200), "neither an xlsx workbook nor text"),
        (b"a.example\nnot a site\n", "Row 2: 'not a site' is not a URL pattern"),
        (b"*.a.example,*.b.example\n", "needs headings"),
        (b"Site,Date\na.example,01/02/2031\n", "Row 2: Write the date “01/02/2031” as year-month-day"),
        (b"Site,Reason\n,Letter\n", "Row 2: It has no site."),
        (b"Site,Reason\na.example,By mail, twice\n", "more cells than there are headings"),
        (b"Site,Domain\na.example,b.example\n", "mean the same"),
        (b"a.example\n" * (MAX_ENTRIES + 100), "20,000 entries"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_faulty_file_imports_nothing(library, curator, content, message):
    response = upload(curator, "/restrictions/import", content, reason="Old list")

    assert message in text_of(response)
    assert not response.ok
    assert listed(library) == []


@pytest.mark.parametrize("dates", [("01/02/2030", "25/04/2031"), ("2/1/2030", "4/25/2031")])
def test_one_date_settles_the_order_of_day_and_month_for_the_file(library, curator, dates):
    content = "Site,Date\na.example,{}\nb.example,{}\n".format(*dates)

    assert upload(curator, "/restrictions/import", content, reason="Old list").ok

    assert [dated for _, _, dated, _ in listed(library)] == [date(2030, 2, 1), DAY]


def test_an_export_is_imported_as_it_was(library, curator):
    plain = b"# From the old tool, 2029\n*.b.example\n\na.example\n"
    assert upload(curator, f"{SLOW}/import", plain, reason='=Asked, "twice"', seconds="0.5").ok
    before, exported = listed(library, Kind.SLOW_DOWN), curator.get(f"{SLOW}/export").content
    curator.press(f"{SLOW}/remove", selected=[1, 2])

    assert upload(curator, f"{SLOW}/import", exported, seconds="10", dated="2000-01-01").ok

    assert b"'=Asked" in exported
    assert listed(library, Kind.SLOW_DOWN) == before
    assert before == [(site, '=Asked, "twice"', DAY, 0.5) for site in ("*.b.example", "a.example")]


def test_a_trap_list_takes_a_file_and_binds_only_while_it_is_on(curator):
    def expressions():
        traps = json.loads(curator.get("/restrictions/all").content)["traps"]
        return [each["expression"] for each in traps if "Ours" in each["reason"]]

    content = "# Māori calendars\r\n.*/maramataka/\\d{4},.*\r\n".encode("utf-8-sig")
    assert upload(curator, "/restrictions/traps/new", content, name="Ours", lines=".*/a", active="y").ok

    assert expressions() == [".*/a", r".*/maramataka/\d{4},.*"]
    exported = curator.get("/restrictions/traps/2/export").text
    assert exported == ".*/a\n# Māori calendars\n.*/maramataka/\\d{4},.*\n"
    found = LexborHTMLParser(curator.get("/restrictions/traps", params={"q": "maramataka"}).text)
    assert [link.text() for link in found.css("td > a")] == ["Ours"]
    curator.press("/restrictions/traps/2/off")
    assert expressions() == []
    curator.press("/restrictions/traps/2/delete")
    assert "Deleted the trap list “Ours”." in text_of(curator.get("/restrictions/history"))


@pytest.mark.parametrize(
    ("line", "message"), [("*.pdf", "is not a regular expression"), (".*", "would end every harvest")]
)
def test_a_bad_line_in_a_file_of_traps_is_shown_in_the_form_to_be_mended(curator, line, message):
    response = upload(curator, "/restrictions/traps/new", f".*/a\n{line}\n".encode(), name="Ours", lines="")

    assert f"Line 2, {line}, " in text_of(response)
    assert message in text_of(response)
    assert fields_of(response)["lines"] == f".*/a\n{line}"
