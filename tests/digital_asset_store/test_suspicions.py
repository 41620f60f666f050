"""Which pages look like soft 404s or walls."""

from pathlib import Path

import pytest

from digital_asset_store.inspecting.suspicions import Face, suspicion_of
from wsdl.inspecting import Suspicion

NONE, SOFT_404, BLOCKED = Suspicion
ARTICLE = "<p>" + "A sentence of an article. " * 80
MENU = "<nav>" + "<a href=x>A link in a long menu</a> " * 200 + "</nav>"
LOGIN = "<title>Sign in</title><input type=password>"
MANUAL = Path("/usr/share/doc/python3.11/html")


@pytest.mark.parametrize(
    ("markup", "details", "expected"),
    [
        (f"<title>Page not found &#8211; Town News</title>{MENU}", {}, SOFT_404),
        ("<title>Town News</title><h1><b>Oops!</b> That page can&rsquo;t be found.</h1>", {}, SOFT_404),
        ("<title>Fehler 404 | Amt</title>", {}, SOFT_404),
        ("<h1>ページが見つかりません</h1>", {}, SOFT_404),
        ("<title>Not Found</title>", {"url": "https://a.test/404.html", "redirected_to": True}, SOFT_404),
        ("<title>Not Found</title>", {"url": "https://a.test/404.html"}, NONE),
        ("<title>Not Found</title>", {"status": 404}, NONE),
        (f"<title>Page not found: a history of link rot</title>{ARTICLE}", {}, NONE),
        ("<title>Missing walker not found</title>", {}, NONE),
        ("<title>Room 404</title>", {}, NONE),
        ("<title>Bus routes: 404 - Timetable</title>", {}, NONE),
        ("<title>Issue 404 | Weekly</title>", {}, NONE),
        ("<title>Search</title><h1>Nothing Found</h1>", {"url": "https://a.test/?s=kiwi"}, NONE),
        ("<title>Just a moment...</title>", {"status": 403}, BLOCKED),
        ("<title>Just a moment: a poem</title><p>Short.", {}, NONE),
        ("<title>Access Denied</title>", {}, BLOCKED),
        ("<title>Forbidden: an exhibition</title>", {}, NONE),
        ("<p>Request unsuccessful. Incapsula incident ID: 12", {}, BLOCKED),
        (f"<p>What is an Incapsula incident ID?{ARTICLE}", {}, NONE),
        ("<script src=https://ct.captcha-delivery.com/c.js></script>", {"status": 403}, BLOCKED),
        ("<title>Contact</title><div class=g-recaptcha></div>", {}, NONE),
        ("", {"status": 202, "header": {"x-amzn-waf-action": "challenge"}.get}, BLOCKED),
        ("<title>403 Forbidden</title>", {"status": 403}, NONE),
        ("<title>403 Forbidden</title>", {"status": 403, "is_seed": True}, BLOCKED),
        (LOGIN, {"redirected_to": True}, NONE),
        (LOGIN, {"redirected_to": True, "is_seed": True}, BLOCKED),
        ("<title>404</title>" + "<a <h1 <!-- <title " * 100_000, {}, SOFT_404),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_a_page_is_judged_by_its_looks(markup, details, expected):
    face = Face(**{"url": "https://a.test/page", "status": 200, "header": {}.get, "markup": markup} | details)

    suspicion, evidence = suspicion_of(face)

    assert (suspicion, bool(evidence)) == (expected, expected is not NONE)


def test_no_page_of_pythons_manual_is_suspected():
    if not (pages := list(MANUAL.rglob("*.html"))):
        pytest.skip("Python's manual is not installed (Debian's python3.11-doc)")

    faces = (Face(f"https://a.test{page}", 200, {}.get, page.read_text("utf-8")) for page in pages)

    assert [face.url for face in faces if not face.title or suspicion_of(face)[1]] == []
