import pytest

from harvest_agent.browser.needs import LONGEST, why_needed
from tests.harvest_agent.browser.application import PROSE

SCRIPT = '<script src="a.js"></script>'


@pytest.mark.parametrize(
    ("markup", "reason"),
    [
        ('<script src="/_next/static/chunks/main.js"></script>', "framework"),
        ('<button hx-get="/more">More</button>', "framework"),
        ("<html ng-app>", "framework"),
        ('<div class="wide" id="root">\n</div>', "mount"),
        ("<DIV ID=shop-app></DIV>", "mount"),
        ("<app-root></app-root>", "components"),
        ("<noscript><b>You need to enable JavaScript to run this app.</b></noscript>", "noscript"),
        ("<ul><li>Loading…</li></ul>", "placeholder"),
        ('<a href="#/about">About</a>', "routes"),
        ("<script>$.getJSON(url)</script>", "calls"),
        ('<div id="root"><p>Written by the server</p></div><div id="application-form"></div>', ""),
        ('<pre>&lt;div id="root"&gt;&lt;/div&gt; fetch(url) ng-app </pre><a href="#top">Top</a>', ""),
        ('<script type="application/ld+json">{"about": "fetch()"}</script>', ""),
        ("<noscript>Please enable JavaScript to see the comments.</noscript>", ""),
    ],
)
def test_a_page_with_text_needs_the_browser_only_for_a_reason(markup, reason):
    assert why_needed(f"{PROSE}{markup}{SCRIPT}".encode()) == reason


def test_an_empty_page_needs_the_browser_only_if_it_has_a_script():
    assert why_needed(f"<title>Shop</title><body>{SCRIPT}".encode()) == "empty"
    assert why_needed(b'<title>Shop</title><div id="root"></div>') == ""


@pytest.mark.parametrize("piece", [b"<", b"<script>", b"<script ", b"<div id=", b"<noscript><a>", b"<a-"])
def test_odd_markup_of_the_greatest_length_is_judged(piece):
    assert why_needed(SCRIPT.encode() + PROSE.encode() + piece * (LONGEST // len(piece))) == ""
