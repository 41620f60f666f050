import pytest
from playwright.sync_api import expect

from digital_asset_store.replay.pages import SANDBOX
from tests.waiting import eventually
from tests.warcs import response

URL = "http://a.test/"


def test_a_real_site_loads_whole_from_the_archive_alone(replay, visit, samples):
    client = replay(files=[samples / "pywb/iana.warc.gz"])

    page = visit(f"{client.origin}/2014/http://www.iana.org/domains", client.origin)

    frame = page.frames[1]
    expect(frame.get_by_role("heading", name="Domain Name Services")).to_be_visible()
    assert frame.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]
    assert "Open Sans" in frame.evaluate("getComputedStyle(document.body).fontFamily")
    assert frame.evaluate("typeof jQuery") == "function"
    assert page.strayed == []


def test_the_banner_follows_navigation_inside_the_curators_frame(granted, catalogue_of, visit, other_server):
    core, _ = other_server(
        lambda: f'<iframe sandbox="{SANDBOX}" src="{client.origin}/grant/G/2020/{URL}" width=900 height=500>'
    )
    catalogue = catalogue_of(
        response(URL, '<a href="http://b.test/#end" target="_blank">on</a>'),
        response("http://b.test/", '<a href="/lost" target="_top">on</a>', when="20210304050607"),
    )
    client = granted({"G": catalogue}, [core])
    page = visit(f"{core}/", core, client.origin)
    banner = page.frames[1]

    banner.frame_locator("iframe").get_by_role("link").click()
    expect(banner.locator("#url")).to_have_text("http://b.test/")
    expect(banner.locator("#captured")).to_have_text("4 March 2021 05:06:07 UTC")
    assert banner.evaluate("location.href") == f"{client.origin}/grant/G/20210304050607/http://b.test/#end"

    banner.frame_locator("iframe").get_by_role("link").click()
    expect(banner.locator("#captured")).to_have_text("Not in this archive")
    assert page.strayed == []


def test_modules_on_other_hosts_run_and_pictures_load_late(replay, visit):
    html = """<script type=importmap>{"imports": {"lib/": "https://cdn.test/lib/"}}</script>
        <img data-src="https://cdn.test/a.svg">
        <script type=module>import { show } from "lib/a.js"; show()</script>"""
    show = "export const show = () => document.images[0].src = document.images[0].dataset.src"
    client = replay(
        response(URL, html),
        response("https://cdn.test/lib/a.js", 'export * from "https://b.test/b.js"', mime="text/javascript"),
        response("https://b.test/b.js", show, mime="text/javascript"),
        response(
            "https://cdn.test/a.svg",
            '<svg xmlns="http://www.w3.org/2000/svg" width="7"/>',
            mime="image/svg+xml",
        ),
    )

    page = visit(f"{client.origin}/2020mp_/{URL}", client.origin)

    expect(page.locator("img")).to_have_js_property("naturalWidth", 7)
    assert page.strayed == []


@pytest.mark.parametrize(
    ("markup", "urls"),
    [
        ('<base href="/f/"><base href="/g/"><img src="x">', [f"{URL}f/x"]),
        ('<img srcset="/i/w=8,q=9/a.jpg 1x, /i/b.jpg 9x">', [f"{URL}i/w=8,q=9/a.jpg"]),
        ("<p style=\"background:url('/š.png')\">x", [f"{URL}%C5%A1.png"]),
        ('<img src="http://bücher.test/a">', ["http://xn--bcher-kva.test/a"]),
        (
            '<img src="http://xn--ho-hia.test/a"><img src="//hoß.test/b">',
            [f"http://xn--ho-hia.test/{x}" for x in "ab"],
        ),
        ('<img src="/a\u2013b c">', [f"{URL}a%E2%80%93b%20c"]),
        ("<meta http-equiv=refresh content=\"0; URL='/next'\">", [f"{URL}next"]),
    ],
    ids=["base", "srcset", "escaped once", "idn", "sharp s", "dash", "refresh"],
)
def test_an_awkward_url_leads_the_browser_to_its_capture(replay, visit, markup, urls):
    pictures = (response(url, f"of {url}", mime="text/plain") for url in urls)
    client = replay(response(f"{URL}a/b/c", f"<meta charset=utf-8>{markup}"), *pictures)
    page, answers = visit("about:blank", client.origin), []
    page.on("response", lambda answer: answers.append(answer))

    page.goto(f"{client.origin}/20200601120000mp_/{URL}a/b/c")

    def served():
        page.wait_for_timeout(20)
        return {answer.headers.get("link") for answer in answers if answer.ok}

    eventually(lambda: served() >= {f'<{url}>; rel="original"' for url in urls})
    assert page.strayed == []
