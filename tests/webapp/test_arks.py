"""Minting ARKs, and resolving them."""

from itertools import combinations
from uuid import uuid4

import pytest
import requests
from sqlalchemy import delete

from core_server.authorisations.models import Permission
from core_server.harvests.lifecycle import State
from core_server.harvests.models import Harvest, Result
from core_server.identifiers import minting
from core_server.identifiers.arks import DIGITS, blade_of, check_character, parse, spell
from core_server.identifiers.minting import Minter, ark_of, mint
from core_server.identifiers.models import Ark
from core_server.rights.rules import create_rule
from core_server.rights.takedowns import take_down
from core_server.selection.deleting import delete_target
from core_server.system.configuring import set_parameters
from core_server.targets.models import AccessZone, Target
from harvestry_common.errors import Invalid
from tests.core_server.defining import submitted
from tests.core_server.selecting import alter, outsider, target
from tests.curator import Curator, text_of


def ark(library, number):
    with library.database.reading() as session:
        return ark_of(session.get(Target, number))


def set_naan(library, naan):
    library.do(set_parameters, {"naan": naan})


def test_the_check_character_is_noids():
    assert check_character("13030/xf93gt2") == "q"


def test_any_wrong_character_and_any_swap_is_noticed():
    right = spell("12345/w5bcdf", blade_of(uuid4()))
    places = [at for at in range(5, len(right)) if right[at] != "/"]
    wrong = {f"{right[:at]}{each}{right[at + 1 :]}" for at in places for each in DIGITS}
    wrong |= {
        f"{right[:a]}{right[b]}{right[a + 1 : b]}{right[a]}{right[b + 1 :]}"
        for a, b in combinations(places, 2)
    }

    assert str(parse(right)) == right
    for each in wrong - {right}:
        with pytest.raises(Invalid, match="mistyped"):
            parse(each)


def test_nothing_is_minted_until_there_is_a_naan_and_then_everything_is(any_library, monkeypatch):
    monkeypatch.setattr(minting, "AT_A_TIME", 1)
    harvests = [submitted(any_library, f"https://{name}.example.org/") for name in "ab"]
    unarchived, minter = any_library.harvested("https://c.example.org/"), Minter(any_library.database)
    assert (minter.turn(), ark(any_library, 1)) == (False, "")

    set_naan(any_library, "12345")
    while minter.turn():
        pass

    minted = [any_library.look(each, lambda it: ark_of(it.endorsed)) for each in harvests]
    minted += [ark(any_library, number) for number in (1, 2, 3)]
    assert len({str(parse(each)) for each in minted}) == 5
    assert any_library.look(unarchived, lambda it: ark_of(it.results[0])) == ""


def test_a_new_naan_changes_no_ark_and_a_restored_database_loses_none(library, curator):
    set_naan(library, "12345")
    old = ark(library, target(library, name="Old"))
    set_naan(library, "67890/w5")
    Minter(library.database).turn()
    new = ark(library, target(library, name="New"))
    assert (ark(library, 1), new[:13]) == (old, "ark:/67890/w5")

    with library.database.writing() as session:
        session.execute(delete(Ark))
        mint(session, *session.query(Target))

    assert ark(library, 2) == new
    assert curator.get(f"/{old}").url.endswith("/targets/1")


@pytest.mark.parametrize("naan", ["1234", "ark:/12345", "12345/aeiou"])
def test_a_malformed_naan_is_refused(library, naan):
    with pytest.raises(Invalid, match="such as 12345"):
        set_naan(library, naan)


def test_an_ark_is_shown_and_resolves_however_it_is_written(library, curator):
    set_naan(library, "12345")
    harvest = submitted(library, "https://example.org/")
    of_target, of_result = ark(library, 1), library.look(harvest, lambda it: ark_of(it.endorsed))
    name = of_target.rpartition("/")[2]

    assert of_target in text_of(curator.get("/targets/1")) and of_result in text_of(
        curator.get("/harvests/1")
    )
    for written in (
        f"/12345/{name}",
        f"12345/{name}/",
        f"%2F12345%2F{name}",
        f"123-45/{name[:4]}-{name[4:].upper()}",
        f"12345/{name}\u2011.",
    ):
        assert curator.get(f"/ark:{written}").url.endswith("/targets/1"), written
    assert curator.get(f"/{of_result}").url.endswith("/harvests/1?result=1")
    for asking in ("?info", "??"):
        info = curator.get(f"/{of_result}{asking}").text
        assert info.startswith("erc:\nwho: Library\nwhat: example.org: harvest 1, result 1\nwhen: ")
        assert f"where: {of_result} " in info


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("/13030/xf93gt2b", "last character is a check"),
        ("/13030/xf93gto", "o in place of 0"),
        ("", "not an ARK"),
    ],
)
def test_a_mistyped_ark_is_explained(curator, written, words):
    assert words in text_of(curator.get(f"/ark:{written}"))


def test_a_deleted_target_leaves_a_tombstone_and_outsiders_learn_nothing(library, curator):
    set_naan(library, "12345")
    kept, gone = (ark(library, target(library, name=name)) for name in ("Kept", "Withdrawn"))
    library.do(delete_target, 2)
    outsider(library)
    stranger, unknown = Curator(library.settings.url, "outsider"), spell("12345", blade_of(uuid4()))

    stone = curator.get(f"/{gone}")

    assert stone.status_code == 410 and "Withdrawn" in text_of(stone)
    assert "Deleted on" in curator.get(f"/{gone}?info").text
    answers = {
        (answer.status_code, text_of(answer).replace(each, ""))
        for each in (kept, gone, unknown)
        for answer in (stranger.get(f"/{each}"), stranger.get(f"/{each}?info"))
    }
    assert [status for status, _ in answers] == [404]
    anonymous = requests.get(f"{library.settings.url}/{kept}")
    assert anonymous.status_code == 404 and "/login?next=%2Fark" in anonymous.text


@pytest.mark.parametrize(
    ("model", "change"),
    [
        (Target, {"displayed": False}),
        (Target, {"access_zone": AccessZone.RESTRICTED}),
        (Harvest, {"hold": "Why"}),
        (Permission, {"access_status": "restricted"}),
        (create_rule, {"site": "example.org", "level": "curators"}),
        (take_down, {"site": "*.example.org", "reason": "A complaint"}),
    ],
)
def test_anyone_can_cite_what_is_archived_and_displayed(library, curator, model, change):
    set_naan(library, "12345")
    harvest = submitted(library, "https://example.org/")
    result, of_result = library.look(harvest, lambda it: (it.endorsed.id, ark_of(it.endorsed)))
    asked = [f"/{each}{query}" for each in (ark(library, 1), of_result) for query in ("", "?info")]

    def answers():
        return [requests.get(library.settings.url + each, allow_redirects=False) for each in asked]

    assert {each.status_code for each in answers()} == {404}
    alter(library, Result, result, receipt="/srv/shelf")
    alter(library, Harvest, harvest, state=State.ARCHIVED)
    alter(library, Target, 1, name="<b>Gazette")
    for answer in answers():
        assert answer.status_code == 200 and "shelf" not in answer.text
        assert "<b>Gazette" in (answer.text if "?info" in answer.url else text_of(answer))
    if isinstance(model, type):
        alter(library, model, 1, **change)
    else:
        library.do(model, library.admin.agency_id, **change)
    assert {(each.status_code, "Gazette" in each.text) for each in answers()} == {(404, False)}
