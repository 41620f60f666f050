"""The viewer proxy, as an ordinary HTTP client uses it."""

import base64
import http.client
import socket
import ssl
import stat
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import pytest
import requests

from digital_asset_store.misses import Miss, misses_of
from digital_asset_store.viewers import proxy as viewer_proxy
from digital_asset_store.viewers.authority import Authority
from digital_asset_store.viewers.proxy import MOST_POSTED, proxying
from harvestry_common import grants
from harvestry_common.errors import BadSetting
from tests.certificates import AUTHORITY
from tests.digital_asset_store.viewers.shelf import CONFIDENTIAL, FILM, FORM, HOME, SHOP, SITE, STYLE
from tests.sites import Site
from tests.warcs import redirect, response


def login(password):
    return {"Proxy-Authorization": f"Basic {base64.b64encode(f'grant:{password}'.encode()).decode()}"}


def connect(shelf, url, password):
    if url.startswith("http:"):
        return http.client.HTTPConnection("127.0.0.1", shelf.proxy_port, timeout=30)
    trust = ssl.create_default_context(cadata=shelf.authority.certificate.decode())
    trust.verify_flags |= ssl.VERIFY_X509_STRICT
    connection = http.client.HTTPSConnection("127.0.0.1", shelf.proxy_port, timeout=30, context=trust)
    connection.set_tunnel(urlsplit(url).hostname, urlsplit(url).port or 443, login(password))
    return connection


def exchange(connection, target, method="GET", body=None, **headers):
    connection.request(method, target, body, {name.replace("_", "-"): it for name, it in headers.items()})
    answer = connection.getresponse()
    answer.body = answer.read()
    return answer


def get(shelf, result, url, method="GET", body=None, **headers):
    grant = shelf.grant(result)
    with closing(connect(shelf, url, grant)) as connection:
        if url.startswith("https:"):
            return exchange(connection, "/" + url.split("/", 3)[3], method, body, **headers)
        return exchange(connection, url, method, body, **login(grant), **headers)


def test_a_capture_comes_as_it_was_received_less_what_would_stay_in_the_browser(shelf):
    page, style, moved = (get(shelf, shelf.crawl, SITE + path) for path in ("", "a.css", "moved"))

    assert (page.body, page.headers["X-Site"], page.headers["Cache-Control"]) == (HOME, "kept", "no-store")
    assert page.headers["Memento-Datetime"] == "Mon, 01 Jun 2020 12:00:00 GMT"
    assert not page.headers["Set-Cookie"] and not page.headers["Strict-Transport-Security"]
    assert (style.body, style.headers["Content-Encoding"]) == (STYLE, "gzip")
    assert (moved.status, moved.headers["Location"]) == (301, f"{SITE}news/1")
    assert get(shelf, shelf.crawl, f"{SITE}news/1").body == b"News"


def test_https_is_answered_under_a_certificate_that_the_stores_authority_signed(shelf):
    certificate = shelf.http.get(f"{shelf.base(shelf.crawl)}/proxy-authority.pem").content

    assert get(shelf, shelf.crawl, SHOP).body == b"Shop"
    assert certificate == shelf.authority.certificate and b"PRIVATE" not in certificate


def test_one_connection_serves_heads_posts_ranges_and_misses(shelf):
    with closing(connect(shelf, "https://a.test/", shelf.grant(shelf.crawl))) as tunnel:
        assert exchange(tunnel, "/film.mp4", "HEAD").headers["Content-Length"] == str(len(FILM))
        socket = tunnel.sock
        assert exchange(tunnel, "/search", "POST", "q=2").body == b"Found for q=2"
        assert exchange(tunnel, "/search", "POST", "q=1").body == b"Found for q=1"
        assert exchange(tunnel, "/a.css?_=1700000000000").body == STYLE
        assert exchange(tunnel, "/never").status == 404
        assert exchange(tunnel, "/film.mp4", Range="bytes=300-599").body == FILM[300:600]
        assert exchange(tunnel, "/film.mp4", Range="bytes=-5").body == FILM[-5:]
        assert exchange(tunnel, "/film.mp4", Range="bytes=99999-").status == 416
        assert exchange(tunnel, "/", Service_Worker="script").status == 403
        assert tunnel.sock is socket
        assert exchange(tunnel, "/search", "POST", bytes(MOST_POSTED + 1)).will_close


def test_a_seed_that_redirects_to_its_own_spelling_opens_at_its_true_address(shelf):
    true = "https://www.b.test/"
    result = shelf.indexed(
        shelf.sealed("b.warc.gz", redirect("http://b.test/", true), response(true, "There"))
    )

    assert get(shelf, result, "http://b.test/", Accept="text/html").headers["Location"] == true
    assert get(shelf, result, true, Accept="text/html").body == b"There"


def test_what_is_lacking_is_noted_for_that_result_and_never_fetched(shelf):
    result = shelf.indexed(shelf.sealed("few.warc.gz", response(SITE), response(f"{SITE}x", status=503)))
    with Site() as live:
        live.file("/photo.png")
        picture = get(shelf, result, live.url("/photo.png"), Referer=SITE, Accept="image/*")
        get(shelf, result, f"https://127.0.0.1:{live.port}/<b>", Accept="text/html")
        get(shelf, result, f"{SITE}x", Referer=SITE)
        get(shelf, result, f"{SITE}posted", "POST", "", Referer=SITE)
        get(shelf, result, f"{SITE}the-browsers-own")

    assert (picture.status, b"is not in the archive" in picture.body, live.requests) == (404, True, [])
    assert misses_of(shelf.store.on_disk(result)) == [
        Miss(live.url("/photo.png"), SITE, True),
        Miss(f"https://127.0.0.1:{live.port}/%3Cb%3E", "", False),
        Miss(f"{SITE}x", SITE, True),
    ]
    assert b"<b>" not in get(shelf, result, f"{SITE}<b>").body


def test_a_repair_lacks_what_it_pruned_and_has_what_it_patched(shelf):
    pruned = get(shelf, shelf.repair, f"{SITE}private/minutes")

    assert (pruned.status, b"pruned" in pruned.body) == (404, True)
    assert get(shelf, shelf.repair, f"{SITE}private/minutes?_=1700000000000").status == 404
    assert get(shelf, shelf.crawl, f"{SITE}private/minutes").body == CONFIDENTIAL
    assert get(shelf, shelf.repair, f"{SITE}crest.png").body == b"Crest"
    assert get(shelf, shelf.repair, f"{SITE}form").body == FORM


def test_a_revisit_has_the_earlier_harvests_payload_and_no_more_of_it(shelf):
    assert get(shelf, shelf.second, f"{SITE}film.mp4").body == FILM
    assert get(shelf, shelf.second, f"{SITE}a.css").body == STYLE
    assert get(shelf, shelf.second, f"{SITE}news/1").status == 404


def test_it_asks_for_a_password_until_it_has_a_grant_in_force(shelf):
    expired = shelf.grant(shelf.crawl, seconds=-1)
    with closing(connect(shelf, SITE, "")) as plain:
        assert exchange(plain, SITE, **login(shelf.grant(shelf.crawl))).status == 200
        for headers in ({}, login(expired), login("Māori"), {"Proxy-Authorization": "Basic ?"}):
            answer = exchange(plain, SITE, **headers)
            assert (answer.status, answer.headers["Proxy-Authenticate"][:5]) == (407, "Basic")
        assert b"Set it as a browser" in exchange(plain, "/").body
    with closing(connect(shelf, SHOP, expired)) as tunnel, pytest.raises(OSError, match="407"):
        tunnel.connect()


def test_an_open_tunnel_closes_when_its_grant_expires(shelf, monkeypatch):
    with closing(connect(shelf, "https://a.test/", shelf.grant(shelf.crawl))) as tunnel:
        assert exchange(tunnel, "/").status == 200
        monkeypatch.setattr(grants, "time", type("Later", (), {"time": lambda: 2**40}))

        answer = exchange(tunnel, "/")

    assert (answer.status, answer.will_close) == (403, True)


def test_with_a_certificate_the_proxy_itself_speaks_tls(shelf, tmp_path):
    own, trusted = tmp_path / "own.pem", tmp_path / "trusted.pem"
    AUTHORITY.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(own)
    trusted.write_bytes(AUTHORITY.cert_pem.bytes() + shelf.authority.certificate)

    with proxying(shelf.proxy, "127.0.0.1", 0, tls=(own, own)) as port, requests.Session() as client:
        client.trust_env, client.verify = False, str(trusted)
        client.proxies = {"all": f"https://grant:{shelf.grant(shelf.crawl)}@127.0.0.1:{port}"}

        assert client.get(SHOP, timeout=30).text == "Shop"


def test_strangers_give_way_to_viewers_and_a_proxy_full_of_viewers_says_so(shelf, monkeypatch):
    monkeypatch.setattr(viewer_proxy, "MOST_CONNECTIONS", 2)
    password = login(shelf.grant(shelf.crawl))
    with proxying(shelf.proxy, "127.0.0.1", 0) as port, ExitStack() as stack:
        silent = [stack.enter_context(socket.create_connection(("127.0.0.1", port), 30)) for _ in range(2)]
        for _ in range(2):
            viewer = stack.enter_context(closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)))
            assert exchange(viewer, SITE, **password).body == HOME
        refused = stack.enter_context(socket.create_connection(("127.0.0.1", port), 30))

        assert [each.recv(1) for each in silent] == [b"", b""]
        assert refused.recv(12) == b"HTTP/1.1 503"


def test_a_connection_that_shows_no_password_in_time_is_closed(shelf, monkeypatch):
    monkeypatch.setattr(viewer_proxy, "HEAD_SECONDS", 0)

    with socket.create_connection(("127.0.0.1", shelf.proxy_port), 30) as silent:
        assert silent.recv(1) == b""


def test_the_authority_is_private_and_stays_the_same(tmp_path):
    path, pin = tmp_path / "proxy-authority.pem", Authority.kept_in(tmp_path).pin

    assert (Authority.kept_in(tmp_path).pin, stat.S_IMODE(path.stat().st_mode)) == (pin, 0o600)
    path.write_text("damaged")
    with pytest.raises(BadSetting, match="delete it to have a new one made"):
        Authority.kept_in(tmp_path)
