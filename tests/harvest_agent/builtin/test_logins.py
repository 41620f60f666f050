import gzip

import pytest

from harvest_agent.harvester import Directions, Wish
from harvestry_common.site_logins import Login
from tests.certificates import tls
from tests.harvest_agent.builtin.crawling import Remote, harvest, in_background, records_in
from tests.member_site import BASIC, MEMBERS_PAGES, MemberSite
from tests.sites import response


@pytest.fixture
def members():
    with MemberSite() as site:
        yield site


def all_bytes(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return b"".join(
        gzip.decompress(each.read_bytes()) if each.suffix == ".gz" else each.read_bytes() for each in files
    )


def members_pages(result):
    return sorted(each.url for each in result.responses if b"For members" in each.block)


def test_a_form_is_sent_once_with_its_hidden_fields_and_opens_the_site(members, tmp_path):
    result = harvest(tmp_path, members.url(), logins=(members.login(proof="log OUT"),))

    assert members_pages(result) == list(map(members.url, MEMBERS_PAGES))
    assert len(members.posts) == 1
    assert f"The login for {members.url()} was accepted." in result.outcome.explanation


def test_no_file_holds_a_credential_or_a_cookie_value_and_the_records_say_so(members, tmp_path):
    members.page("/public", headers={"Set-Cookie": "theme=midnight; Path=/"})

    harvest(tmp_path, members.url(), logins=(members.login(),))

    assert members.secrets_in(all_bytes(tmp_path)) == []
    assert b"midnight" not in all_bytes(tmp_path)
    answer, request = [each for each in records_in(tmp_path) if each.url == members.url("/public")]
    assert b"sid=[masked]" in request.block
    assert b"\r\nSet-Cookie: theme=[masked]\r\n" in answer.block
    assert answer.fields["Harvestry-Masked"] == request.fields["Harvestry-Masked"] == "Cookie, Set-Cookie"


@pytest.mark.parametrize(
    "link",
    [
        "/logout?next=/",
        "/users/sign_out",
        "/?title=Special:UserLogout",
        "/wp-login.php?action=logout&n=1",
        "/a/LogOff.aspx",
    ],
)
def test_neither_a_link_nor_a_redirect_logs_out(members, tmp_path, link):
    members.page("/", links=[link, "/leave", "/news/logout-day-at-the-mill"])
    members.redirect("/leave", "/logout")

    result = harvest(tmp_path, members.url(), logins=(members.login(),))

    assert result.left_out == {members.url(link): "logout", members.url("/logout"): "logout"}
    assert not {link, "/logout"} & set(members.requested_paths)
    assert "/news/logout-day-at-the-mill" in result.paths


def test_a_session_that_ends_is_begun_again_and_no_page_is_lost(tmp_path):
    with MemberSite(session_length=3) as members:
        result = harvest(tmp_path, members.url(), logins=(members.login(),))

    assert members_pages(result) == list(map(members.url, MEMBERS_PAGES))
    assert len(members.posts) == 2


def test_a_resumed_crawl_logs_in_again(members, tmp_path):
    gate, remote = members.gate("/members/2"), Remote()
    first = in_background(tmp_path, members.url(), logins=(members.login(),), control=remote)
    assert gate.reached.wait(30)
    remote.wanted = Wish.SUSPEND
    first.result(30)
    gate.open()
    assert members.secrets_in(all_bytes(tmp_path)) == []

    result = harvest(tmp_path, members.url(), logins=(members.login(),))

    assert members_pages(result) == list(map(members.url, MEMBERS_PAGES))


@pytest.mark.parametrize(
    ("changes", "explanation"),
    [
        ({"password": "wrong"}, "the site asked for the password again. Check the user name and password."),
        (
            {"password": "wrong", "proof": "Log out"},
            "the page that followed the form does not show “Log out”.",
        ),
    ],
)
def test_a_refused_password_is_explained_and_not_tried_again(members, tmp_path, changes, explanation):
    result = harvest(tmp_path, members.url(), logins=(members.login(**changes),))

    assert f"failed, so only what any visitor sees is taken: {explanation}" in result.outcome.explanation
    assert len(members.posts) == 1
    assert "/public" in result.paths


@pytest.mark.parametrize(
    ("answer", "explanation"),
    [
        (response("<p>Welcome"), "the login page has no form with a password field"),
        (response(status=404), "HTTP 404 (Not Found) for the login page"),
        (response(status=503), "HTTP 503"),
        (response("<form><input type=password name=p></form>"), "would put the password in an address"),
        (response(status=302, headers={"Location": "/login"}), "redirects in a loop"),
    ],
    ids=["no form", "missing", "down", "sent by GET", "loop"],
)
def test_a_login_page_that_cannot_be_used_is_explained(members, tmp_path, answer, explanation):
    members.raw("/login", answer, close=False)

    result = harvest(tmp_path, members.url(), logins=(members.login(),))

    assert explanation in result.outcome.explanation
    assert members.posts == []
    assert "/public" in result.paths


def test_a_form_that_leads_to_another_server_is_not_sent(other_site, tmp_path):
    with MemberSite(action=other_site.url("/session")) as members:
        result = harvest(tmp_path, members.url(), logins=(members.login(),))

    assert other_site.requests == []
    assert f"the password would go to {other_site.url('')}" in result.outcome.explanation


def test_a_login_page_that_a_permission_excludes_is_not_asked_for(members, tmp_path):
    remote = Remote()
    remote.directed = Directions(exclusions=(f"127.0.0.1:{members.port}/login",))

    result = harvest(tmp_path, members.url(), logins=(members.login(),), control=remote)

    assert not [path for path in members.requested_paths if path.startswith("/login")]
    assert "The login needs that address" in result.outcome.explanation


def test_basic_credentials_go_only_to_their_folder_and_are_masked(other_site, tmp_path):
    with MemberSite(basic=True) as members:
        members.page("/members/3", body="For members", images=[other_site.url("/members/a.png")])
        result = harvest(tmp_path, members.url(), logins=(members.login(site=members.url("/members")),))

    assert members_pages(result) == list(map(members.url, MEMBERS_PAGES))
    sent = {
        path: headers["Authorization"] for path, headers in members.requests if "Authorization" in headers
    }
    assert sent == dict.fromkeys(MEMBERS_PAGES, f"Basic {BASIC}")
    assert [headers["Authorization"] for _, headers in other_site.requests] == [None, None]
    assert result.left_out == {members.url("/logout?next=/"): "logout"}
    assert b"Authorization: Basic [masked]\r\n" in all_bytes(tmp_path)
    assert members.secrets_in(all_bytes(tmp_path)) == []


def test_a_refused_basic_login_is_explained(tmp_path):
    with MemberSite(basic=True) as members:
        result = harvest(tmp_path, members.url(), logins=(members.login(password="wrong"),))

    assert f"was refused for {members.url('/members/')} (HTTP 401). Check" in result.outcome.explanation
    assert "was sent" not in result.outcome.explanation


@pytest.mark.parametrize("basic", [True, False], ids=["basic", "form"])
@pytest.mark.parametrize(("fault", "allowed"), [("", False), ("expired", False), ("expired", True)])
def test_a_bad_certificate_gets_the_password_only_if_that_is_allowed(
    trusting, tmp_path, basic, fault, allowed
):
    with MemberSite(basic=basic, tls=tls(fault)) as members:
        result = harvest(tmp_path, members.url(), logins=(members.login(any_certificate=allowed),))

    sent = bool(members.posts) or any("Authorization" in headers for _, headers in members.requests)
    assert sent == bool(members_pages(result)) == (allowed or not fault)
    assert sent != ("so the password was not sent" in result.outcome.explanation)


def test_a_login_that_cannot_be_decrypted_is_explained(members, tmp_path):
    login = Login(site=members.url(), username="", password="", trouble="its key is lost.")

    result = harvest(tmp_path, members.url(), logins=(login,))

    assert "could not be used: its key is lost." in result.outcome.explanation
