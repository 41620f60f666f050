"""Archived pages' scripts in Chromium, while the two sites that they came from still answer."""

import struct
import zlib
from dataclasses import dataclass

import pytest
from playwright.sync_api import expect

from digital_asset_store.replay.pages import SANDBOX
from tests.sites import Site
from tests.warcs import redirect, response

PLACE = "/d/page?q=1"
HELPERS = """
const text = async (answer) => (await answer).text();
const once = (target, name) => new Promise((resolve, reject) => {
  target.addEventListener(name, resolve);
  target.addEventListener("error", () => reject(new Error("It did not load.")));
});
const add = (tag, values) => document.body.appendChild(Object.assign(document.createElement(tag), values));
const width = async (image) => (await image.decode(), image.naturalWidth);
const said = async (source) => (await once(source, "message")).data;
const blob = (code, type = "text/javascript") => URL.createObjectURL(new Blob([code], { type }));
const box = document.getElementById("box");
"""


def png(width):
    def chunk(kind, content):
        return (
            struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))
        )

    head = chunk(b"IHDR", struct.pack(">IIBBBBB", width, 1, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT", zlib.compress(bytes(width + 1))) + chunk(b"IEND", b"")


FILES = {
    "/data": ("text/plain", "archived"),
    "/d/near": ("text/plain", "near"),
    "/a.png": ("image/png", png(7)),
    "/a.css": ("text/css", "#box { width: 77px }"),
    "/a.js": ("text/javascript", "self.ran = location.href"),
    "/own.js": ("text/javascript", "self.ran = document.currentScript.src"),
    "/m.js": ("text/javascript", "export default import.meta.url; export const load = (url) => import(url)"),
    "/w/worker.js": (
        "text/javascript",
        'importScripts("/a.js");'
        ' fetch("../data").then((it) => it.text()).then((it) => postMessage([it, ran]))',
    ),
    "/w/module.js": (
        "text/javascript",
        'import url from "/m.js"; postMessage([url, self.location.pathname])',
    ),
    "/w/echo.js": ("text/javascript", "onmessage = ({ data }) => self.postMessage(data, [data])"),
    "/w/shared.js": ("text/javascript", "onconnect = ({ ports }) => ports[0].postMessage(location.href)"),
    "/events": ("text/event-stream", "data: news\n\n"),
    "/frame": ("text/html", "<script>parent.postMessage(location.href, 'SITE')</script>"),
    "/next": ("text/html", "<h1>Next</h1>"),
    "/d/next": ("text/html", "<h1>Next</h1>"),
    "/next?a=b": ("text/html", "<h1>Next</h1>"),
    "/d/page?q=2": ("text/html", "<h1>Next</h1>"),
    "/jsonp?callback=old1&_=1591012800000": ("text/javascript", 'old1("padded")'),
}


@dataclass
class Web:
    """In what a test writes, SITE and CDN stand for the two sites' origins, and HOST for the first's host."""

    site: Site
    cdn: Site

    def __call__(self, value):
        if isinstance(value, list):
            return [self(each) for each in value]
        if not isinstance(value, str):
            return value
        value = value.replace("SITE", self.site.url("")).replace("CDN", self.cdn.url(""))
        return value.replace("HOST", f"127.0.0.1:{self.site.port}")


@pytest.fixture
def web():
    with Site() as site, Site() as cdn:
        yield Web(site, cdn)
    assert site.requested_paths + cdn.requested_paths == []


@pytest.fixture
def show(web, granted, catalogue_of, visit, other_server):
    """Opens a page in the banner's frame, inside a curators' page, and returns that frame."""

    def open_page(code="", markup="", *, framed=True):
        html = f'<!doctype html><body><div id="box"></div>{markup}<script src="/case.js"></script>'
        script = f"{HELPERS} window.run = async () => {{ {code} }}"
        catalogue = catalogue_of(
            response(web(f"SITE{PLACE}"), web(html)),
            response(web("SITE/case.js"), web(script), mime="text/javascript"),
            redirect(web("SITE/moved"), web("CDN/data")),
            *(
                response(web(origin + path), web(body), mime=mime)
                for path, (mime, body) in FILES.items()
                for origin in ("SITE", "CDN")
            ),
        )
        core, _ = other_server(lambda: f'<iframe sandbox="{SANDBOX}" src="{banner}" width=900 height=500>')
        client = granted({"G.1": catalogue}, [core])
        banner = web(f"{client.origin}/grant/G.1/20200601120000/SITE{PLACE}#part")
        start = f"{core}/" if framed else banner.replace("120000/", "120000mp_/")
        page = visit(start, core, client.origin, web("SITE"), web("CDN"))
        frame = page.frames[-1 if not framed else 2]
        frame.wait_for_function("window.run && document.readyState === 'complete'")
        frame.prefix = f"{client.origin}/grant/G.1/20200601120000mp_/"
        return frame

    return open_page


def outcome(frame):
    return frame.evaluate(
        "Promise.race([run(), new Promise((resolve) => setTimeout(resolve, 20000, 'It never finished.'))])"
    )


def cases(**named):
    return pytest.mark.parametrize(("code", "expected"), named.values(), ids=named)


@cases(
    fetch=(
        "return Promise.all(['CDN/data', '/data', '//HOST/data', 'near', '../../../data', '/moved',"
        " new URL('/data', location.href), new Request('CDN/data'), location.origin + '/data']"
        ".map((url) => text(fetch(url))))",
        ["archived"] * 3 + ["near"] + ["archived"] * 5,
    ),
    fetch_says_where=(
        "return [(await fetch('/moved')).url, new Request('near').url]",
        ["CDN/data", "SITE/d/near"],
    ),
    fetch_with_options=(
        "return text(fetch('CDN/data', { method: 'POST', body: 'x', integrity: 'sha256-AAAA', mode: 'cors',"
        " headers: { 'X-Own': '1' }, credentials: 'include', referrerPolicy: 'no-referrer' }))",
        "archived",
    ),
    xhr=(
        "const it = new XMLHttpRequest(); it.open('GET', 'CDN/data'); it.send(); await once(it, 'load');"
        "const sync = new XMLHttpRequest(); sync.open('GET', '/data', false); sync.send();"
        "return [it.responseText, it.responseURL, sync.responseText]",
        ["archived", "CDN/data", "archived"],
    ),
    events=(
        "const it = new EventSource('CDN/events'); return [await said(it), it.url]",
        ["news", "CDN/events"],
    ),
    jsonp=(
        "return new Promise((resolve) => { window.new2 = resolve;"
        " add('script', { src: `CDN/jsonp?callback=new2&_=${Date.now()}` }) })",
        "padded",
    ),
    image=(
        "const it = new Image(); it.src = 'CDN/a.png'; return [await width(it), it.src, it.currentSrc]",
        [7, "CDN/a.png", "CDN/a.png"],
    ),
    attributes=(
        "return Promise.all(['/a.png', '//HOST/a.png', 'CDN/a.png', '../a.png'].map(async (url) => {"
        " const it = new Image(); it.setAttribute('src', url);"
        " return `${await width(it)} ${it.getAttribute('src')}` }))",
        ["7 /a.png", "7 //HOST/a.png", "7 CDN/a.png", "7 ../a.png"],
    ),
    srcset=(
        "const it = add('img', { srcset: 'CDN/a.png 1x, /b.png 9x' }); return [await width(it), it.srcset]",
        [7, "CDN/a.png 1x, /b.png 9x"],
    ),
    script=(
        "await once(add('script', { src: 'CDN/own.js', integrity: 'sha256-AAAA' }), 'load'); return ran",
        "CDN/own.js",
    ),
    inline_script=(
        "add('script', { text: 'self.a = location.host' }); add('script',"
        " { textContent: 'self.b = location.host' });"
        "const it = document.createElement('script'); it.append('self.c = location.host'); box.append(it);"
        "return [a, b, c]",
        ["HOST"] * 3,
    ),
    style_sheet=(
        "const it = add('link', { rel: 'stylesheet', href: 'CDN/a.css' }); await once(it, 'load');"
        "return [box.offsetWidth, it.sheet.href]",
        [77, "CDN/a.css"],
    ),
    inner_html=(
        "box.innerHTML = '<p>/a.png</p><IMG alt=\"a>b\" SRC=CDN/a.png>';"
        "return [await width(box.lastChild), box.textContent]",
        [7, "/a.png"],
    ),
    markup_reads_back=(
        'box.innerHTML = \'<a href="/next">x</a><img src="CDN/a.png">\'; return [box.innerHTML,'
        " box.firstChild.outerHTML]",
        ['<a href="/next">x</a><img src="CDN/a.png">', '<a href="/next">x</a>'],
    ),
    other_markup=(
        "const tag = '<img src=\"CDN/a.png\">', template = document.createElement('template');"
        "box.insertAdjacentHTML('beforeend', tag); add('i').outerHTML = tag; template.innerHTML = tag;"
        "box.append(template.content.cloneNode(true), document.createRange().createContextualFragment(tag),"
        " new DOMParser().parseFromString(tag, 'text/html').images[0]);"
        "const shadow = add('p').attachShadow({ mode: 'open' }); shadow.innerHTML = tag;"
        "return Promise.all([...document.images, shadow.firstChild].map(width))",
        [7] * 6,
    ),
    frame=(
        "const it = add('iframe', { src: 'CDN/frame' }), event = await once(window, 'message');"
        "return [event.data, event.origin, it.contentWindow.location.pathname,"
        " it.contentWindow.top === window]",
        ["CDN/frame", "CDN", "/frame", True],
    ),
    blank_frame=(
        "const view = add('iframe').contentWindow, first = view.location.href;"
        "view.document.write('<img src=\"CDN/a.png\">'); view.document.close();"
        "return [await width(view.document.images[0]), await text(view.fetch('CDN/data')), first]",
        [7, "archived", "about:blank"],
    ),
    srcdoc=(
        "add('iframe', { srcdoc: '<script>fetch(\"CDN/data\").then((it) => it.text())"
        '.then((it) => parent.postMessage(it, "*"))</script>\' }); return said(window)',
        "archived",
    ),
    modules=(
        "const it = await import('CDN/m.js'), name = '/m.js';"
        "return [it.default, (await import(name)).default, (await it.load(name)).default,"
        " (await it.load('./m.js')).default]",
        ["CDN/m.js", "SITE/m.js", "CDN/m.js", "CDN/m.js"],
    ),
    worker=("return said(new Worker('/w/worker.js'))", ["archived", "SITE/w/worker.js"]),
    module_worker=(
        "return said(new Worker(new URL('/w/module.js', location.href), { type: 'module' }))",
        ["SITE/m.js", "/w/module.js"],
    ),
    shared_worker=(
        "const { port } = new SharedWorker('/w/shared.js'); port.start(); return said(port)",
        "SITE/w/shared.js",
    ),
    blob_worker=(
        "const url = blob('fetch(\"CDN/data\").then((it) => it.text()).then((it) => postMessage(it))');"
        "const it = new Worker(url); URL.revokeObjectURL(url); return said(it)",
        "archived",
    ),
    worker_transfers=(
        "const it = new Worker('/w/echo.js'), bytes = new ArrayBuffer(8); it.postMessage(bytes, [bytes]);"
        "return [bytes.byteLength, (await said(it)).byteLength]",
        [0, 8],
    ),
)
def test_what_a_script_asks_for_comes_from_the_archive(show, web, code, expected):
    assert outcome(show(code)) == web(expected)


PICTURES = {
    "property": "box.style.backgroundImage = 'url(CDN/a.png)'",
    "set_property": "box.style.setProperty('background', 'url(\"CDN/a.png\")')",
    "whole_style": "box.style = 'background: url(CDN/a.png)'",
    "laid_out_at_once": "box.style.background = 'url(CDN/a.png)'; box.offsetWidth",
    "style_element": "add('style').append('#box { background: url(CDN/a.png) }')",
    "rule": "add('style').sheet.insertRule('#box { background: image-set(\"CDN/a.png\" 1x) }')",
    "svg": "box.innerHTML = '<svg><image/></svg>';"
    "box.querySelector('image').setAttributeNS('http://www.w3.org/1999/xlink', 'xlink:href', 'CDN/a.png')",
    "poster": "add('video', { poster: 'CDN/a.png' })",
    "audio": "new Audio('CDN/a.png').load()",
    "font": "new FontFace('F', 'url(CDN/a.png)').load().catch(() => {})",
    "beacon": "navigator.sendBeacon('CDN/a.png', 'x')",
    "written": "document.write('<img sr'); document.write('c=\"CDN/a.png\">'); document.close()",
}


@pytest.mark.parametrize("code", PICTURES.values(), ids=PICTURES)
def test_styles_and_media_that_a_script_adds_come_from_the_archive(show, web, code):
    frame = show(f"box.textContent = 'x'; {code}")

    with frame.page.expect_response(frame.prefix + web("CDN/a.png")) as answer:
        outcome(frame)

    assert answer.value.ok


@cases(
    parts=(
        "return ['href', 'origin', 'protocol', 'host', 'pathname', 'search',"
        " 'hash'].map((part) => location[part])",
        [f"SITE{PLACE}#part", "SITE", "http:", "HOST", "/d/page", "?q=1", "#part"],
    ),
    by_every_name=(
        "const view = window, { location: taken } = document, { host } = location;"
        "return [window.location.host, self.location.host, document.location.host, top.location.host,"
        " parent.location.host, view['location'].host, box.ownerDocument.defaultView.location.host,"
        " view?.location?.host, taken.host, host, new URL(location).host,"
        " (function () { return this.location.host })()]",
        ["HOST"] * 12,
    ),
    as_text=(
        "return [`${location}`, location + '', String(window.location), document.URL,"
        " JSON.parse(JSON.stringify(location)).href]",
        [f"SITE{PLACE}#part"] * 5,
    ),
    in_made_code=(
        "const local = 1; return [eval('location.host + local'), window.eval('location.host'),"
        " new Function('return location.host')(),"
        " await new Promise((resolve) => { window.done = resolve; setTimeout('done(location.host)') })]",
        ["HOST1", "HOST", "HOST", "HOST"],
    ),
    the_document=(
        "return [document.domain, origin, document.baseURI.split('#')[0], document.referrer]",
        ["127.0.0.1", "SITE", f"SITE{PLACE}", ""],
    ),
    no_frame_to_break_out_of=(
        "return [top === self, window.top === window, parent === window, top.location === location,"
        " window.location === document.location, location instanceof Location, frameElement]",
        [True] * 6 + [None],
    ),
    the_way_up_ends=(
        "const view = window, outermost = top; return [view.top === view.parent, outermost === view.parent]",
        [True, True],
    ),
    a_template_keeps_its_placeholders=(
        'box.innerHTML = \'<a href="/item/{{ id }}?x"></a><a href="CDN/{x}"></a>\';'
        "return [...box.children].map((link) => link.getAttribute('href'))",
        ["/item/{{ id }}?x", "CDN/{x}"],
    ),
    globals_of_the_same_names=(
        "const view = window; for (const name of ['self', 'Event', 'Node', 'Proxy', 'dispatchEvent',"
        " 'addEventListener']) view[name] = function () { throw new Error(name) };"
        "history.pushState(null, '', '/app'); return [view.location.pathname, parent === view]",
        ["/app", True],
    ),
    a_link_takes_urls_apart=(
        "const it = add('a', { href: '../x?y#z' }); const before = [it.href, it.host, it.pathname, `${it}`];"
        "it.pathname = '/next'; return [...before, it.href]",
        ["SITE/x?y#z", "HOST", "/x", "SITE/x?y#z", "SITE/next?y#z"],
    ),
    history=(
        "history.pushState(1, '', '/app/view?x'); const pushed = [location.href,"
        " await text(fetch('../data'))];"
        "history.replaceState(2, '', 'SITE/other'); const replaced = location.pathname;"
        "history.back(); await once(window, 'popstate'); return [...pushed, replaced, location.pathname]",
        ["SITE/app/view?x", "archived", "/other", "/d/page"],
    ),
    hash=(
        "window.kept = 1; location.hash = 'a'; const { newURL } = await once(window, 'hashchange');"
        "location.href = '#b'; location.href = location.href.replace('#b', '#c'); return [newURL,"
        " location.hash, kept]",
        [f"SITE{PLACE}#a", "#c", 1],
    ),
    own_things_of_that_name=(
        "const shop = { location: 'Oslo', top: 3, postMessage() { return this.top } };"
        "const of = (location, top) => location.length + top; shop.location += '!';"
        "class Pin { location = 'Rome'; get top() { return 1 } }"
        "return [shop.location, shop.postMessage(), of('ab', 1), new Pin().location,"
        " 'location.href', /location.x/.source]",
        ["Oslo!", 3, 3, "Rome", "location.href", "location.x"],
    ),
    storage=(
        "localStorage.a = 1; sessionStorage.setItem('b', 2); document.cookie = 'c=3; path=/';"
        "document.cookie = 'd=4'; document.cookie = 'd=; max-age=0';"
        "return [Object.keys(localStorage), sessionStorage.b, document.cookie]",
        [["a"], "2", "c=3"],
    ),
)
def test_a_script_sees_the_page_where_it_was(show, web, code, expected):
    assert outcome(show(code)) == web(expected)


def test_the_pages_own_markup_reads_as_it_was_written(show, web):
    markup = """<a href="/next" onclick="self.seen = location.host; return false">a</a>
        <a href="//HOST/next">b</a><a href="CDN/next">c</a>
        <script>document.write('<img src="CDN/a.png">')</script>"""
    code = """document.links[0].click();
        return [seen, ...[...document.links].map((link) => link.getAttribute("href")),
          document.scripts.length,
          document.querySelector('a[href="/next"]').text, document.querySelectorAll('a[href^="http"]').length,
          await width(document.images[0]), document.compatMode]"""

    assert outcome(show(code, markup)) == web(
        ["HOST", "/next", "//HOST/next", "CDN/next", 2, "a", 1, 7, "CSS1Compat"]
    )


MOVES = {
    "href": ("location.href = 'CDN/next'", "CDN/next"),
    "bare": ("location = 'CDN/next'", "CDN/next"),
    "window": ("window.location = '/next'", "SITE/next"),
    "document": ("document.location = 'next'", "SITE/d/next"),
    "top": ("top.location = 'CDN/next'", "CDN/next"),
    "parent": ("parent.location.href = 'CDN/next'", "CDN/next"),
    "assign": ("location.assign('/next')", "SITE/next"),
    "replace": ("location.replace('CDN/next')", "CDN/next"),
    "search": ("location.search = 'q=2'", "SITE/d/page?q=2"),
    "unforeseen": ("self['loca' + 'tion'].href = 'CDN/next'", "CDN/next"),
    "window_open": ("open('CDN/next', '_self')", "CDN/next"),
    "new_window": ("open('CDN/next')", "CDN/next"),
    "loose_link": (
        "Object.assign(document.createElement('a'), { href: 'CDN/next', target: 'popup' }).click()",
        "CDN/next",
    ),
    "link_in_a_frame": (
        "const it = add('iframe', { srcdoc: '<a href=CDN/next target=_top>on</a>' });"
        "await once(it, 'load'); it.contentDocument.links[0].click()",
        "CDN/next",
    ),
    "link": ("add('a', { href: 'CDN/next', target: '_blank' }).click()", "CDN/next"),
    "form": (
        "box.innerHTML = '<form action=\"CDN/next\" target=_top><input name=a value=b></form>';"
        " box.firstChild.submit()",
        "CDN/next?a=b",
    ),
    "posted_form": ("add('form', { action: '/next', method: 'post' }).requestSubmit()", "SITE/next"),
    "refresh": ("add('meta', { httpEquiv: 'refresh', content: '0; url=CDN/next' })", "CDN/next"),
}


@pytest.mark.parametrize(
    ("move", "framed"),
    [
        *((move, True) for move in MOVES),
        *((move, False) for move in ("bare", "unforeseen", "link", "refresh")),
    ],
)
def test_a_script_that_leaves_the_page_stays_in_the_archive(show, web, move, framed):
    code, expected = MOVES[move]
    frame = show(code, framed=framed)

    frame.evaluate("void setTimeout(run)")

    expect(frame.get_by_role("heading")).to_have_text("Next")
    assert frame.url.partition("#")[0] == frame.prefix + web(expected)
    if framed:
        expect(frame.parent_frame.locator("#url")).to_have_text(web(expected))


def test_a_link_opens_in_the_frame_that_it_names(show, web):
    frame = show(markup='<base target="side"><a href="CDN/next">On</a><iframe name="side"></iframe>')

    frame.get_by_role("link").click()

    expect(frame.frame_locator("iframe").get_by_role("heading")).to_have_text("Next")


def test_the_banner_follows_a_script_that_changes_the_address(show, web):
    frame = show("history.pushState(null, '', '/app/view')")

    outcome(frame)

    expect(frame.parent_frame.locator("#url")).to_have_text(web("SITE/app/view"))
    expect(frame.parent_frame.locator("#date")).to_have_text("1 June 2020")


def test_what_gets_past_the_shim_is_blocked_by_the_policy(show):
    frame = show(
        """const refused = (attempt) =>
          Promise.resolve().then(attempt).then(() => "allowed", () => "refused");
        add("a", { href: "#", ping: "CDN/ping" }).click();
        add("script", { type: "speculationrules", text: '{"prefetch": [{"urls": ["CDN/next"]}]}' });
        return Promise.all([
          refused(() => once(new WebSocket("ws://HOST/socket"), "open")),
          refused(() => navigator.serviceWorker.register("sw.js")),
          refused(() => once(add("iframe", { src: blob("<img src=CDN/a.png>", "text/html") }), "load")
            .then(({ target }) => width(target.contentDocument.images[0]))),
        ])"""
    )

    assert outcome(frame) == ["refused"] * 3
