from dataclasses import replace

import pytest
from pydantic import SecretStr
from sqlalchemy import select

from core_server.authority import Privilege, Scope
from core_server.harvests.starting import launch
from core_server.migrations import all_tables
from core_server.selection.copying import copy_target
from core_server.selection.deleting import delete_target
from core_server.selection.groups import add_members, create_group
from core_server.selection.logins import add_login
from core_server.selection.targets import create_target
from core_server.site_logins.sealing import logins_to_use, sealed_for
from core_server.targets.models import Target
from harvestry_common.site_logins import Login, unseal
from tests.curator import Curator, text_of

TYPED = {
    "site": "https://example.org/",
    "page": "https://example.org/in",
    "username": "kererū",
    "password": " sword fish",
}


@pytest.fixture
def logins(library, curator):
    """What a harvest of a target would use. Target 1 is approved, and has one login."""
    library.queue()
    curator.press("/targets/1/logins/new", **TYPED)

    def in_use(target_id=1):
        with library.database.reading() as session:
            return logins_to_use(session, library.settings, session.get(Target, target_id))

    return in_use


def test_no_table_and_no_page_holds_the_password_even_after_changes(library, curator, logins):
    curator.press("/targets/1/logins/1", **TYPED | {"password": "sword again"})
    refused = curator.post("/targets/1/logins/1", **TYPED | {"page": "ftp://example.org/"})

    assert logins() == [Login(**TYPED | {"password": "sword again"})]
    with library.database.reading() as session:
        stored = repr([session.execute(select(table)).all() for table in all_tables().tables.values()])
    assert "sword fish" not in stored and "sword again" not in stored and "kerer" not in stored
    for page in (refused, *(curator.get(f"/targets/1/{path}") for path in ("logins", "logins/1", "history"))):
        assert "sword fish" not in page.text and "sword again" not in page.text
    assert "Set the user name and password for https://example.org/" in text_of(page)


@pytest.mark.parametrize(
    "change",
    [{"site": "https://a.test/"}, {"page": "https://a.test/"}, {"page": ""}, {"any_certificate": "y"}],
    ids=str,
)
def test_the_password_goes_nowhere_new_unless_it_is_typed_again(curator, logins, change):
    refused = curator.post("/targets/1/logins/1", **TYPED | change | {"password": ""})

    assert "Give the password again" in text_of(refused)
    assert logins() == [Login(**TYPED)]


def test_the_words_can_change_without_the_password(curator, logins):
    curator.press("/targets/1/logins/1", **TYPED | {"password": "", "proof": " Log  out"})

    assert logins() == [Login(**TYPED, proof="Log out")]


@pytest.mark.parametrize(
    ("change", "refusal"),
    [
        ({}, "has a login of that kind for that address"),
        ({"password": ""}, "Give the password."),
        ({"username": "a\r\nHost: b"}, "must be one line"),
        ({"page": "", "username": "a:b"}, "without a colon"),
        ({"site": "https://me:hush@example.org/"}, "Remove the part before the @"),
    ],
)
def test_a_login_that_cannot_work_is_refused(curator, logins, change, refusal):
    assert refusal in text_of(curator.post("/targets/1/logins/new", **TYPED | change))
    assert len(logins()) == 1


def test_an_edit_of_a_login_that_has_moved_on_is_refused(curator, logins):
    curator.press("/targets/1/logins/1", **TYPED | {"password": "theirs", "revision": 1})

    refused = curator.post("/targets/1/logins/1", **TYPED | {"password": "mine", "revision": 1})

    assert "while you were editing" in text_of(refused)
    assert logins()[0].password == "theirs"


def test_a_deleted_login_is_no_longer_used(curator, logins):
    assert "No logins." in text_of(curator.press("/targets/1/logins/1/delete"))
    assert logins() == []


def test_one_who_may_only_look_is_not_shown_the_user_name(library, logins):
    library.user("reader", Scope.ALL, privileges=[Privilege.VIEW_RECORDS])

    shown = text_of(Curator(library.settings.url, "reader").get("/targets/1/logins"))

    assert "The form is at https://example.org/in" in shown
    assert "kererū" not in shown


def test_a_login_from_one_who_may_not_approve_needs_approval(library, logins):
    editor = library.user("editor", Scope.ALL, privileges=[Privilege.VIEW_RECORDS, Privilege.MODIFY_TARGET])

    assert (
        library.do(add_login, library.settings, 1, by=editor, **TYPED | {"page": ""}).target.state
        == "nominated"
    )


def test_a_group_of_its_agency_uses_a_targets_logins_but_no_copy_or_other_agency_does(library, logins):
    outsider = library.user("outsider", Scope.ALL, agency="Elsewhere")
    groups = [
        library.do(create_group, name="Ours").id,
        library.do(create_group, name="Theirs", by=outsider).id,
    ]
    for group in groups:
        library.do(add_members, group, [1])
    copy = library.do(copy_target, 1, "Copy").id

    assert [logins(each) for each in (*groups, copy)] == [[Login(**TYPED)], [], []]


def test_a_target_is_deleted_with_its_logins(library):
    target = library.do(create_target, name="Pending", seeds=[TYPED["site"]]).id
    library.do(add_login, library.settings, target, **TYPED)

    library.do(delete_target, target)

    with library.database.reading() as session:
        assert session.execute(select(all_tables().tables["site_logins"])).all() == []


def test_only_the_agent_that_it_is_for_can_open_a_login(library, logins):
    library.settings.agent_secrets = {"one": SecretStr("1" * 24)}

    with library.database.reading() as session:
        (sealed,) = sealed_for(session, library.settings, "one", logins())

    assert unseal("1" * 24, sealed, otherwise="no") == Login(**TYPED)
    assert unseal("2" * 24, sealed, otherwise="no").trouble == "no"
    assert unseal("1" * 24, replace(sealed, sealed="damagéd"), otherwise="no").trouble == "no"


def test_under_a_new_secret_the_page_asks_for_the_password_again(library, curator, logins):
    library.settings.logins_secret = SecretStr("n" * 24)
    assert "logins_secret has changed. Enter its password again." in text_of(curator.get("/targets/1/logins"))

    curator.press("/targets/1/logins/1", **TYPED)

    assert logins() == [Login(**TYPED)]


def test_without_a_secret_the_page_says_what_the_operator_must_set(library, curator):
    library.settings.logins_secret = None
    library.queue()

    for page in (curator.get("/targets/1/logins"), curator.post("/targets/1/logins/new", **TYPED)):
        assert "until the operator sets logins_secret" in text_of(page)


def test_a_running_harvests_page_tells_of_a_failed_login(library, curator):
    harvest, report = library.running()

    library.heartbeat(replace(report, login_trouble="The login <b> failed."))

    shown = text_of(curator.get(f"/harvests/{harvest}"), "#login-trouble")
    assert shown == "The login <b> failed. See the target's logins"


def test_cookies_are_uploaded_shown_by_their_expiry_alone_and_kept_on_editing(library, curator):
    library.queue()
    jar = ".example.org\tTRUE\t/\tTRUE\t4102488000\tsid\tswordfish\n"
    site = {"site": "https://example.org/"}
    url, files = f"{curator.url}/targets/1/logins/cookies", {"file": ("cookies.txt", jar)}
    listed = curator.http.post(url, {"token": curator.token, **site}, files=files, timeout=60)
    assert listed.ok, text_of(listed, ".error, .message")
    refused = curator.post("/targets/1/logins/1", cookies=jar, page="ftp://example.org/", **site)
    elsewhere = curator.post("/targets/1/logins/1", site="https://other.example.org/")
    curator.press("/targets/1/logins/1", proof="Log out", **site)

    assert "1 cookie. The first expires on" in text_of(listed) and "2100" in text_of(listed)
    assert "Give the cookies again" in text_of(elsewhere) and refused.status_code == 400
    for page in (listed, refused, curator.get("/targets/1/logins/1"), curator.get("/targets/1/history")):
        assert "swordfish" not in page.text
    with library.database.reading() as session:
        (login,) = logins_to_use(session, library.settings, session.get(Target, 1))
        stored = repr([session.execute(select(table)).all() for table in all_tables().tables.values()])
    assert (login.proof, login.cookies[0].value) == ("Log out", "swordfish") and "swordfish" not in stored


def test_steps_wait_for_an_agent_with_a_browser_and_change_only_with_the_password(library, curator):
    harvest = library.queue()
    steps = 'type the password into Word\ntype "zq4711" into PIN\nwait for Hello'
    curator.press("/targets/1/logins/steps", steps=steps, **TYPED)
    refused = curator.post(
        "/targets/1/logins/1", **TYPED | {"steps": f"trust a.test\n{steps}", "password": ""}
    )
    library.register()
    library.dispatch()

    assert "Give the password again" in text_of(refused)
    assert "zq4711" not in curator.get("/targets/1/history").text
    assert "one has no browser, which the steps of a login need" in library.situation(harvest)
    library.register(has_browser=True)
    library.do(launch, harvest)
    library.dispatch()
    assert library.state(harvest) == "running"
