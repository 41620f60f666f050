from playwright.sync_api import expect

from digital_asset_store.replay.pages import SANDBOX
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
