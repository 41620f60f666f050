import csv
import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date, timedelta

import pytest
from openpyxl import load_workbook
from sqlalchemy import update

from core_server.audit.services import history_of
from core_server.authorisations.services import Consent, record_permission
from core_server.authority import Privilege, Scope
from core_server.columns import now
from core_server.importing import saving, services
from core_server.importing.duties import discard_abandoned
from core_server.importing.exporting import HEADINGS, export_rows
from core_server.importing.models import Import
from core_server.selection.targets import create_target
from core_server.spreadsheets import csv_bytes, xlsx_bytes
from core_server.targets.finding import TargetFilter, list_targets
from core_server.targets.models import Target
from tests.core_server.library import Library
from tests.core_server.selecting import count
from tests.spreadsheets import imported, previewed, sites

AWKWARD = "=Ngā \"Kōrero\", <b>'daily'</b>; _x0041_"


def exported(library, by=None):
    with library.database.reading() as session:
        return list(export_rows(session, by or library.admin, TargetFilter(by_name=True)))


def cells(library):
    return [
        {name: value for name, value in zip(HEADINGS, row, strict=True) if value} for row in exported(library)
    ]


def permit(library, pattern="*.example.org", by=None):
    return library.do(record_permission, Consent(granted_by="The law", patterns=[pattern]), [], by=by).id


def test_cells_name_the_permission_owner_schedule_and_groups_and_defaults_fill_the_rest(any_library):
    any_library.user("nominator", Scope.OWNER)
    permit(any_library)
    permit(any_library, "example.net")
    content = (
        "name,url,permission,owner,schedule,profile,group,Subject\n"
        "A,a.example.org,Example.net,Nominator,0 0 9 ? * MON,standard,News; Sport,Rugby\nB,b.example.org\n"
    )

    assert not imported(any_library, content, schedule="Weekly", group="news", subject="General").problems

    a, b = cells(any_library)
    assert (a["owner"], a["group"], a["dc.subject"]) == ("nominator", "News\nSport", "Rugby")
    assert (b["owner"], b["group"], b["dc.subject"]) == ("admin", "News", "General")
    assert (a["permission"][-4:], b["permission"][-4:]) == ("(#2)", "(#1)")
    assert a["schedule"].startswith("0 0 9 ? * MON (custom, Pacific/Auckland") and "(weekly" in b["schedule"]


def test_an_imported_target_is_like_one_made_by_hand(library):
    permit(library)
    library.do(create_target, name="A", seeds=["a.example.org", "b.example.org"], description="Māori")
    imported(library, "name,seeds,description\nB,a.example.org b.example.org,Māori")

    def columns(record):
        own = ("id", "uuid", "public_key", "created_at", "name", "target_id", "dublin_core", "search_text")
        return {each.key: getattr(record, each.key) for each in record.__table__.c if each.key not in own}

    with library.database.reading() as session:
        new, by_hand = list_targets(session, library.admin, TargetFilter(words="maori b.example")).rows
        assert list(map(columns, [new, *new.seeds])) == list(map(columns, [by_hand, *by_hand.seeds]))
        assert new.dublin_core == by_hand.dublin_core | {"title": "B"}
        assert new.seeds[1].permissions == by_hand.seeds[1].permissions != []
        assert (
            history_of(session, library.admin, new)[0].message
            == "Imported the target from row 2 of sites.csv."
        )


def test_every_problem_is_named_by_its_row_and_nothing_is_imported(library):
    imported(library, "name,url\nTaken,taken.example.org")
    permit(library)
    permit(library, "example.net")
    content = (
        "name,url,owner,schedule,profile,permission\nGood,a.example.org\nB,\nC,c.example.org,nobody\n"
        "D,d.example.org,,often\nE,e.example.org,,,Deep\nF,f.example.org,,,,The law\nTaken,g.example.org\n"
    )
    causes = ["no seed", "No user", "not a schedule", "no profile", "#1, #2", "Another target"]

    problems = imported(library, content, group="New").problems

    assert [each.row for each in problems] == [3, 4, 5, 6, 7, 8]
    assert all(cause in each.message for cause, each in zip(causes, problems, strict=True))
    assert count(library, Target) == 1


def test_a_failure_while_writing_leaves_nothing(library, monkeypatch):
    monkeypatch.setattr(saving, "follow_through", lambda *_: 1 / 0)

    with pytest.raises(ZeroDivisionError):
        imported(library, "a.example.org", group="New")

    assert count(library, Target) == count(library, Import) == 0


@pytest.mark.parametrize(
    "content", [csv_bytes(["name", "url"], sites(30)), b"a.example.org\nb.example.org"], ids=["named", "list"]
)
def test_importing_twice_at_once_and_then_again_makes_no_duplicates(any_library, content):
    with ThreadPoolExecutor(2) as pool:
        previews = list(pool.map(lambda _: imported(any_library, content, group="New"), range(2)))
    again = imported(any_library, content, group="New")

    assert sorted(len(each.new) for each in previews) == [0, len(again.already_there)]
    assert count(any_library, Target) == len(again.already_there) + 1


def test_one_upload_imported_twice_at_once_is_imported_once(any_library):
    upload = any_library.do(services.keep_upload, "C:\\lists\\a.csv", csv_bytes(["name", "url"], sites(30)))

    with ThreadPoolExecutor(2) as pool:
        records = pool.map(
            lambda _: services.import_upload(any_library.database, any_library.admin, upload.id), "ab"
        )

    assert [(each.file_name, each.made) for each in records] == [("a.csv", 30)] * 2
    assert count(any_library, Target) == 30


def test_a_seed_is_known_however_it_is_spelt_and_sharing_one_is_only_a_warning(library):
    imported(library, "name,url\nThe Post,https://www.example.org/post/\nexample.net,example.com")

    preview = previewed(
        library,
        "name,url\nTHE POST,example.org/post\n,http://example.org/post\nB,example.org/post\n,example.net",
    )

    assert [each.name for each in preview.already_there] == ["The Post"] * 2
    assert [each.name for each in preview.new] == ["B", "example.net (2)"]
    assert "Row 4: The target “The Post” has" in str(preview.warnings[0])


def test_a_file_gives_no_more_authority_than_its_importer_has(library):
    nominator = library.user("nominator", Scope.OWNER, [Privilege.CREATE_TARGET, Privilege.VIEW_RECORDS])
    stranger = library.user("stranger", Scope.AGENCY, agency="Museum")
    theirs = permit(library, by=stranger)
    imported(library, "name,url,group\nSecret,a.example.org,Held")
    content = "url,owner,schedule,group,permission\n" + "\n".join(
        f"{number}.example.net,{rest}"
        for number, rest in enumerate(["admin", "stranger", ",weekly", ",,New", ",,Held", f",,,#{theirs}"])
    )

    assert [each.row for each in previewed(library, content, by=nominator).problems] == [2, 3, 4, 5, 6, 7]
    assert [each.name for each in previewed(library, "a.example.org", by=nominator).already_there] == [""]
    assert exported(library, by=stranger) == []
    assert len(imported(library, "name,url\nSecret,a.example.org", by=stranger).new) == 1


@pytest.mark.parametrize("write", [csv_bytes, xlsx_bytes])
def test_an_export_imports_again_unchanged_here_and_elsewhere(library, tmp_path, write):
    permit(library)
    headings = [
        "name",
        "seeds",
        "description",
        "schedule",
        "group",
        "seed title",
        "seed active",
        "seed primary",
    ]
    rows = [
        [
            AWKWARD,
            "a.example.org b.example.org",
            "-1\n'+2",
            "monthly (Europe/Oslo, until 2999-01-01)",
            "@A\nB",
        ],
        [AWKWARD, "example.net", "", "daily (skip when busy)", "", "+Old", "no"],
        [AWKWARD, "<https://example.com/?a,https://b>", "", "", "", "", "", "yes"],
        ["007", "c.example.org"],
    ]
    assert not imported(library, csv_bytes(headings, rows)).problems
    content = write(HEADINGS, exported(library))

    here = imported(library, content)
    assert (len(here.new), len(here.already_there), here.problems, here.warnings) == (0, 2, [], [])
    # Each database has its own order of names.
    assert (AWKWARD, "-1\n'+2") in [(row["name"], row.get("description")) for row in cells(library)]
    (tmp_path / "other").mkdir()
    with closing(Library(tmp_path / "other")) as other:
        permit(other, "example.info")
        permit(other)
        assert not imported(other, content).problems
        assert str(exported(other)) == str(exported(library)).replace("(#1)", "(#2)")


def test_text_stays_text_in_spreadsheets_and_numbers_and_dates_keep_their_types():
    texts = ["=1+1", "+1", "-1", "@A1", "\t=1"]
    row = [*texts, -1, date(2031, 4, 25)]

    _, written = csv.reader(io.StringIO(csv_bytes(["a"], [row]).decode("utf-8-sig")))
    cells = load_workbook(io.BytesIO(xlsx_bytes(["a"], [row]))).active[2]

    assert written == [*(f"'{each}" for each in texts), "-1", "2031-04-25"]
    assert [each.value for each in cells[:5]] == texts
    assert "".join(each.data_type for each in cells) == "sssssnd"


def test_a_file_that_is_never_imported_is_discarded_after_a_week(library):
    imported(library, "a.example.org")
    library.do(services.keep_upload, "old.csv", b"b.example.org")
    with library.database.writing() as session:
        session.execute(update(Import).values(uploaded_at=now() - timedelta(days=8)))
    library.do(services.keep_upload, "new.csv", b"b.example.org")

    discard_abandoned(library.database)

    assert [each.file_name for each in library.do(services.list_imports).rows] == ["new.csv", "sites.csv"]
