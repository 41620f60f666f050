import pytest

from tests.warcs import redirect, response

URL = "http://a.test/"
CORE = "http://curators.test:8080"


@pytest.fixture
def client(granted, catalogue_of):
    harmful = [
        "Set-Cookie: session=1",
        "Content-Security-Policy: default-src *",
        "Referrer-Policy: no-referrer",
        "Strict-Transport-Security: max-age=1",
        'Clear-Site-Data: "*"',
        "Link: <http://b.test/>; rel=preconnect",
    ]
    first = catalogue_of(
        response(URL, '<a href="/next">', headers=harmful),
        redirect(f"{URL}moved", "http://b.test/"),
        response(f"{URL}a.pdf", mime="application/pdf"),
    )
    return granted({"one.A_-": first, "two": catalogue_of(response("http://b.test/"))}, [CORE])


def test_a_grant_opens_its_own_result_and_no_other(client):
    assert (
        client.get(f"/grant/one.A_-/2020mp_/{URL}").body
        == b'<a href="/grant/one.A_-/2020mp_/http://a.test/next">'
    )
    assert client.get(f"/grant/two/2020mp_/{URL}").status == 404
    assert b"a.test" not in client.get("/grant/two/").body


@pytest.mark.parametrize(
    "target",
    [
        "/",
        "/favicon.ico",
        f"/2020mp_/{URL}",
        "/grant/",
        "/grant/old",
        f"/grant/old/2020id_/{URL}",
        "/health/x",
    ],
)
def test_nothing_is_served_without_a_valid_grant(client, target):
    assert client.get(target).status == 403
    assert client.get(target, Referer=f"{client.origin}/grant/old/2020mp_/{URL}").status == 403


def test_a_refused_grant_shows_its_reason_as_text(client):
    assert b"This grant has &lt;expired&gt;." in client.get(f"/grant/old/2020/{URL}").body


def test_health_needs_no_grant(client):
    answer = client.get("/health")

    assert (answer.status, answer.body) == (200, b"ok")


@pytest.mark.parametrize(
    "path",
    ["/", f"/2020/{URL}", f"/2020mp_/{URL}", f"/2020id_/{URL}", f"/2020mp_/{URL}moved", f"/2020mp_/{URL}x"],
)
def test_every_response_carries_our_policy_and_not_the_sites(client, path):
    headers = client.get(f"/grant/one.A_-{path}").headers

    [policy] = headers.get_all("Content-Security-Policy")
    assert policy.startswith(("default-src 'self' ", "default-src 'none';"))
    assert f"frame-ancestors 'self' {CORE}" in policy
    assert "*" not in policy
    assert headers.get_all("Referrer-Policy") == ["same-origin" if "sandbox" in policy else "no-referrer"]
    assert "noindex" in headers["X-Robots-Tag"]
    assert not {"strict-transport-security", "clear-site-data"} & {name.lower() for name in headers}
    assert "session=1" not in str(headers)
    assert "preconnect" not in headers.get("Link", "")


@pytest.mark.parametrize("mode", ["mp_", "id_"])
def test_a_capture_is_sandboxed_even_outside_the_frame(client, mode):
    policy = client.get(f"/grant/one.A_-/2020{mode}/{URL}").headers["Content-Security-Policy"]

    assert "; sandbox allow-scripts" in policy
    assert "popups" not in policy
    assert "top-navigation" not in policy


def test_a_pdf_is_offered_for_download_in_the_frame_and_shown_outside_it(client):
    target = f"/grant/one.A_-/20200601120000mp_/{URL}a.pdf"

    assert b"Download" in client.get(target, Accept="text/html", Sec_Fetch_Dest="iframe").body
    headers = client.get(target, Accept="text/html", Sec_Fetch_Dest="document").headers
    assert "sandbox" not in headers["Content-Security-Policy"]
    assert headers["X-Content-Type-Options"] == "nosniff"


def test_service_workers_are_refused(client):
    assert client.get(f"/grant/one.A_-/2020mp_/{URL}", Service_Worker="script").status == 403


@pytest.mark.parametrize("path", ["/", "/api?q=%2F", "/2024/05/photo.jpg", "/health", "/grant/apply"])
def test_a_path_that_escapes_the_prefix_is_sent_back_by_its_referer(client, replay, path):
    for mount in ("/grant/two", ""):
        answer = client.get(path, Referer=f"{client.origin}{mount}/2020mp_/https://b.test:8443/d/page?x")
        assert (answer.status, answer.headers["Location"]) == (
            307,
            f"{mount}/2020mp_/https://b.test:8443{path}",
        )
        client = replay(response(URL))


def test_harvested_text_stays_text_in_our_pages(replay):
    client = replay(response(f'{URL}"><script>alert(1)</script>'))

    for target in [
        "/",
        f"/2020/{URL}%22%3E%3Cscript%3Ealert(1)%3C/script%3E",
        f"/2020/{URL}<script>alert(1)",
    ]:
        body = client.get(target).body
        assert b"&lt;script&gt;alert(1)" in body
        assert b"<script>alert" not in body
