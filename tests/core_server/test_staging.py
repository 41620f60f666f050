"""Staging, undoing and applying, as far as the core's database."""

from datetime import UTC, datetime

import pytest
from sqlalchemy import select

from core_server.authority import Privilege, Scope
from core_server.repairs import changes, staging
from core_server.repairs.abandoning import abandon
from core_server.repairs.imports import BLOCK_BYTES, stage_import
from core_server.repairs.models import Change, ImportBlock, Repair
from core_server.repairs.wording import subject_of
from core_server.review.services import endorse
from core_server.workflow.steps import steps_of
from harvestry_common.errors import Conflict, Forbidden, Invalid, TooLarge
from wsdl.exploring import Selection

URL = "https://example.org/a.pdf"
ADS = Selection(host="ads.example.org")


@pytest.fixture
def harvest(library):
    return library.harvested()


def staged(library):
    with library.database.reading() as session:
        rows = session.scalars(
            select(Change).join(Repair).where(Repair.result_id.is_(None)).order_by(Change.id)
        )
        return {each.id: f"{each.kind} {subject_of(each)}" for each in rows}


def files(library):
    with library.database.reading() as session:
        rows = session.scalars(select(ImportBlock).order_by(ImportBlock.change_id, ImportBlock.number)).all()
        return {
            row.change_id: b"".join(it.content for it in rows if it.change_id == row.change_id)
            for row in rows
        }


def test_a_change_is_staged_once_and_can_be_undone(library, harvest):
    content = bytes(range(256)) * (BLOCK_BYTES // 100)
    for _ in range(2):
        library.do(staging.stage_prune, harvest, 1, ADS)
        library.do(stage_import, harvest, 1, URL, "a.pdf", content)
    library.do(staging.stage_fetch, harvest, 1, [URL, "example.org/b", "https://example.org/b#top"])

    prune, imported, fetch = staged(library)
    assert list(staged(library).values()) == [
        "prune the host ads.example.org",
        f"import {URL}",
        "fetch https://example.org/b",
    ]
    assert files(library) == {imported: content}
    for _ in range(2):
        library.do(staging.undo, harvest, 1, imported)
    assert (list(staged(library)), files(library)) == ([prune, fetch], {})
    library.do(staging.undo, harvest, 1)
    with pytest.raises(Conflict, match="Nothing is staged"):
        library.do(staging.apply, harvest, 1, "A note")


def test_applying_needs_a_note_and_giving_up_stages_everything_again(library, harvest):
    library.do(staging.stage_prune, harvest, 1, ADS)
    library.do(stage_import, harvest, 1, URL, "a.pdf", b"%PDF")
    before = list(staged(library).values())
    with pytest.raises(Invalid, match="Give a note"):
        library.do(staging.apply, harvest, 1, " ")

    derived = library.do(staging.apply, harvest, 1, "Adverts.")

    assert derived.provenance == "Repair of result 1 by admin (1 prune, 1 import): Adverts"
    assert not staged(library)
    with pytest.raises(Conflict, match="still being checked"):
        library.do(staging.stage_prune, harvest, 2, ADS)
    library.do(abandon, harvest, 2)
    assert list(staged(library).values()) == before
    assert files(library) == {max(staged(library)): b"%PDF"}
    with library.database.reading() as session:
        assert {each.status for each in steps_of(session, [derived.id])} == {"skipped"}


def test_only_a_reviewer_repairs_and_only_a_harvest_that_awaits_review(library, harvest):
    onlooker = library.user("onlooker", Scope.ALL, [Privilege.VIEW_RECORDS])
    with pytest.raises(Forbidden):
        library.do(staging.stage_prune, harvest, 1, ADS, by=onlooker)
    library.do(endorse, harvest, 1, "")
    with pytest.raises(Conflict, match="Withdraw the endorsement"):
        library.do(staging.stage_prune, harvest, 1, ADS)


def test_a_repair_has_limits(library, harvest):
    rules = [changes.prune(Selection(host=f"h{number}.example.org")) for number in range(101)]
    with pytest.raises(TooLarge, match="up to 100 prunes"):
        library.do(staging.stage, harvest, 1, rules)
    assert not staged(library)


@pytest.mark.parametrize(
    ("details", "words"),
    [
        ({"content": b""}, "is empty"),
        ({"url": "mailto:a@example.org"}, "not a web address"),
        ({"media_type": "pdf"}, "not a type"),
        ({"dated": datetime(2999, 1, 1, tzinfo=UTC)}, "between 1990 and now"),
    ],
)
def test_a_bad_import_is_refused(library, harvest, details, words):
    with pytest.raises(Invalid, match=words):
        library.do(stage_import, harvest, 1, **{"url": URL, "filename": "a", "content": b"x"} | details)


@pytest.mark.parametrize(
    ("typed", "rule"),
    [
        ({"host": " HTTPS://Māori.example.org:8443/x "}, {"host": "xn--mori-qsa.example.org"}),
        ({"subtree": "example.org/calendar/"}, {"subtree": "https://example.org/calendar/"}),
        ({"url": "http://example.org/a{b}"}, {"url": "http://example.org/a{b}"}),
        ({"media_type": "Video", "status": "5XX"}, {"media_type": "video/*", "status": "5xx"}),
        ({"media_type": "text/html; charset=utf-8"}, {"media_type": "text/html"}),
    ],
)
def test_a_prune_is_read_as_it_was_meant(typed, rule):
    assert changes.prune(Selection(**typed)).rule == rule


@pytest.mark.parametrize(
    "typed",
    [{}, {"url": " "}, {"status": "40"}, {"media_type": "*/*"}, {"media_type": ";x"}, {"host": "*.a.org"}],
)
def test_a_prune_that_says_nothing_clear_is_refused(typed):
    with pytest.raises(Invalid):
        changes.prune(Selection(**typed))
