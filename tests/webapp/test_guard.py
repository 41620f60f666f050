"""Logins, and what stands between a request and a page."""

import socket
from datetime import timedelta
from ipaddress import ip_network

import pytest
import requests
from sqlalchemy import select, update

from core_server.accounts.models import Guess, Login
from core_server.authority import Privilege, Scope
from core_server.columns import now
from core_server.system.models import StoredParameters
from tests.curator import PASSWORD, Curator, text_of
from tests.people import post_login


@pytest.mark.parametrize(("username", "password"), [("admin", "wrong"), ("nobody", PASSWORD), ("\x00", "")])
def test_a_wrong_login_is_refused_without_saying_which_half(library, username, password):
    response = post_login(library, username, password)

    assert response.status_code == 403
    assert "The username or the password is wrong." in text_of(response)
    assert not response.cookies


def test_the_login_cookie_is_kept_from_scripts_and_other_sites(library):
    cookies = post_login(library, " Admin ").raw.headers.getlist("Set-Cookie")

    assert len(cookies) == 2
    assert all("HttpOnly" in cookie and "SameSite=Lax" in cookie for cookie in cookies)


@pytest.mark.parametrize(
    ("wanted", "location"),
    [
        ("/harvests?state=failed", "/harvests?state=failed"),
        ("//example.org/", "/"),
        ("/\\example.org/", "/"),
        ("https://example.org/", "/"),
        ("/a\r\nSet-Cookie: a=b", "/"),
    ],
)
def test_a_login_leads_on_only_within_the_site(library, wanted, location):
    assert post_login(library, params={"next": wanted}).headers["Location"] == location


def test_logging_out_ends_the_login_for_whoever_kept_its_cookie(library, curator):
    kept = curator.http.cookies.get_dict()

    curator.press("/logout")

    assert requests.get(f"{curator.url}/", cookies=kept).url.endswith("/login")


def test_a_page_that_refreshes_itself_does_not_keep_a_login_alive(library, curator):
    def last_seen(ago):
        with library.database.writing() as session:
            session.execute(update(Login).values(last_seen_at=now() - ago))

    last_seen(timedelta(hours=1))
    curator.get("/", headers={"X-Refresh": "1"})
    with library.database.reading() as session:
        assert session.scalar(select(Login.last_seen_at)) < now() - timedelta(minutes=59)

    last_seen(timedelta(hours=8))
    page = curator.get("/harvests")
    assert page.url.endswith("/login?next=%2Fharvests")
    assert "Your login timed out after 8 h without use" in text_of(page)


def test_a_failed_login_says_whom_to_contact_and_when_to_try_again(library, curator):
    with library.database.writing() as session:
        session.merge(StoredParameters(id=1, values={"login_contact": "the <b>help desk</b>"}))

    *wrong, throttled = (post_login(library, password="wrong") for _ in range(6))

    assert "is wrong. For help, contact the <b>help desk</b>." in text_of(wrong[0])
    assert throttled.status_code == 429
    assert "Try again in 10 minutes. For help, contact" in text_of(throttled)
    assert "timed out" not in text_of(curator.press("/logout"))
    assert post_login(library, http=curator.http).status_code == 303


@pytest.mark.parametrize(
    ("proxies", "forwarded", "source"),
    [
        ([], "192.0.2.1", "127.0.0.1"),
        (["127.0.0.1"], "198.51.100.9, 192.0.2.1", "192.0.2.1"),
        (["127.0.0.1", "192.0.2.0/24"], "203.0.113.5, 198.51.100.9, 192.0.2.1", "198.51.100.9"),
        (["127.0.0.1"], "nonsense", "127.0.0.1"),
    ],
)
def test_only_a_trusted_proxy_is_believed_about_the_clients_address(library, proxies, forwarded, source):
    library.settings.trusted_proxies = [ip_network(each) for each in proxies]

    post_login(library, password="wrong", headers={"X-Forwarded-For": forwarded})

    with library.database.reading() as session:
        assert session.scalar(select(Guess.source)) == source


def test_changing_the_password_ends_other_logins(library, curator):
    elsewhere = Curator(curator.url)
    new = {"new_password": "something longer", "repeated": "something longer"}
    assert "not your current password" in text_of(
        curator.post("/account/password", current_password="wrong", **new)
    )

    assert "Your password is changed" in text_of(
        curator.press("/account/password", current_password=PASSWORD, **new)
    )

    assert "Your password is changed" not in text_of(curator.get("/"))
    assert elsewhere.get("/").url.endswith("/login")
    assert post_login(library, password="something longer").status_code == 303


def test_a_change_needs_the_forms_token_and_the_cores_own_origin(library, curator):
    harvest = library.queue()
    abort = f"/harvests/{harvest}/abort"

    for token in ("", "é", Curator(curator.url).token):
        assert curator.post(abort, token=token).status_code == 403
    for origin in (library.settings.replay_url, "null", "https://example.org"):
        assert curator.post(abort, headers={"Origin": origin}).status_code == 403
    assert post_login(library, headers={"Origin": library.settings.replay_url}).status_code == 403
    assert curator.get(abort).status_code == 404
    assert library.state(harvest) == "queued"

    assert curator.post(abort, headers={"Origin": curator.url}).ok
    assert library.state(harvest) == "aborted"


def test_cookies_planted_by_an_archived_page_change_nothing(library, curator):
    [(name, value)] = [pair for pair in curator.http.cookies.items() if "login" in pair[0]]
    notice = f"{name.replace('login', 'notice')}=4F.é"
    planted = f'odd name="; {name}=planted; {notice}; {name}={value}; =;['

    response = requests.get(f"{curator.url}/", headers={"Cookie": planted.encode()})

    assert text_of(response, "h1") == "Dashboard"
    assert not text_of(response, ".message.good")


def test_a_reader_is_offered_no_buttons_and_refused_all_the_same(library):
    harvest = library.harvested()
    library.user("reader", Scope.AGENCY, [Privilege.VIEW_RECORDS])
    reader = Curator(library.settings.url, "reader")

    assert text_of(reader.get(f"/harvests/{harvest}"), "#actions") == ""
    assert "Agents" not in text_of(reader.get("/"), "header")
    for refused in (reader.post(f"/harvests/{harvest}/endorse", result=1), reader.get("/agents")):
        assert refused.status_code == 403
        assert "You do not have the privilege" in text_of(refused)


@pytest.mark.parametrize(
    "path",
    [
        "/harvests/9",
        "/harvests/0",
        f"/harvests/{'9' * 30}",
        "/harvests/1?result=4",
        "/harvests/1/results/1/logs/a%0Ab",
        "/static/..%2Fapp.py",
        "/static/absent.css",
        "/%FF",
    ],
)
def test_what_is_not_there_gets_a_plain_page(library, curator, path):
    library.harvested()

    response = curator.get(path)

    assert (response.status_code, text_of(response, "h1")) == (404, "Not found")


@pytest.mark.parametrize(
    "query", ["page=-1", "page=²", "page=99999", "q=%00&q=%27", "state=odd&self=1", "1,2"]
)
def test_an_odd_query_still_gets_the_list(library, curator, query):
    library.queue()

    assert curator.get(f"/harvests?{query}").ok


def test_an_oversized_form_is_refused_before_it_is_read(library):
    with socket.create_connection(("127.0.0.1", library.settings.port)) as connection:
        connection.sendall(b"POST /login HTTP/1.1\r\nHost: here\r\nContent-Length: 9000000000\r\n\r\n")

        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_a_form_in_another_shape_is_refused_with_the_remedy(library):
    url = f"{library.settings.url}/login"
    form = {"Content-Type": "application/x-www-form-urlencoded"}

    assert "x-www-form-urlencoded" in text_of(requests.post(url, json={"username": "admin"}))
    assert "UTF-8" in text_of(requests.post(url, b"username=%FF", headers=form))
