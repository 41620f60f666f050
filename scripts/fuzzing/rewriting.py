"""Replay's rewriting of pages, style sheets, playlists and scripts."""

import html
import re

from digital_asset_store.replay.rewrite_html import rewrite_html, with_shim
from digital_asset_store.replay.rewrite_scripts import rewrite_handler, rewrite_import_map, rewrite_script
from digital_asset_store.replay.rewrite_urls import UrlRewriter, rewrite_css, rewrite_spans
from fuzzing import Target, chance_of, words
from harvestry_common.links import css, hls

PREFIX = "/2020mp_/"
PAGE = "http://a.test/d/page"
URL_WORDS = "http:// //b.test/ / ../ %2e \\ ? # data: à \u2003 · \n \" ' "
CODE_WORDS = (
    "location top .location .top window. ?. postMessage( eval( import( import.meta.url import· export· from· "
    '( ) [ ] { } ` ${ / /* */ // <!-- = == => , ; new· return· if( ["location"] &#39; &#41; &#97; &quot; %28 '
)
# What rewriting may touch in a page. One without any must come back as it was.
TOUCHED = re.compile(
    "href|src|data|action|cite|background|poster|longdesc|manifest|style|script|meta|integrity|referrer|on",
    re.IGNORECASE,
)
WRAPPERS = re.compile(r"__harvestry(?:\.(?:of|original|script|module))?\(|[()]")


def rewriter(data: bytes) -> UrlRewriter:
    return UrlRewriter(PREFIX, PAGE, in_place=chance_of(data).random() < 0.5)


def check_page(data: bytes) -> None:
    page, xml = data.decode("latin-1"), len(data) % 4 == 0
    changed = rewrite_html(page, rewriter(data), xml=xml)
    # What cannot be markup stays, in its order, unless it is in a step of a path or an attribute that goes.
    if not re.search(r"\.\.|%2e|&|\\|integrity|referrer", page, re.IGNORECASE):
        assert changed.encode("latin-1").translate(None, bytes(range(128))) == re.sub(
            rb"[\0-\x7f]", b"", data
        )
    assert changed == page or TOUCHED.search(page)
    first, last = page.find("<"), page.rfind(">")
    assert changed.startswith(page[: first + 1])
    assert re.search("<s(?:cript|tyle)", page, re.IGNORECASE) or changed.endswith(page[max(last, 0) :])
    shimmed = with_shim(page, "/shim", xml=xml)
    assert len(shimmed) > len(page) or xml
    assert re.sub('<script[^<>]* src="/shim"(?:/>|></script>)', "", shimmed) == page or "/shim" in page
    rewrite_html(page, UrlRewriter(PREFIX, PAGE, in_place=True, shim="/shim")).encode("latin-1")


HTML = Target(
    check_page,
    lambda: [
        b'<!doctype html><html><head><base href="//b.test/f/"><meta http-equiv=refresh content="0; url=/n">',
        b"<a class=\"c\" href='/x?a&amp;b' onclick=\"top.location='/'\">\xe9</a><img srcset='/a 1x, b 2x'>",
        b'<style>@import "/a";</style><p style="b:url(&quot;/x&quot;)" data-bg="//b.test/a.jpg"><!-- c -->',
        b'<script type=module integrity=x>import a from "/a"; a.location</script><title>t</title>',
        b'<script type=importmap>{"imports": {"a": "\\/b"}}</script>',
        b'<iframe srcdoc="<img src=&quot;/a&quot;>">',
    ],
    words(
        f"{URL_WORDS} < > </ /> = <!-- --> <a· ·href= ·src= ·srcdoc= ·style= ·srcset= ·onload= "
        "javascript: url( <script> </script> <style> <base· <meta· <textarea> "
        "·type= jscript &#x2F; &quot; &#39; &lt; & location"
    ),
)


def check_sheet(data: bytes) -> None:
    sheet = data.decode("latin-1")
    for spans_of, rewrite in (
        (css.url_spans, lambda text: rewrite_css(text, rewriter(data))),
        (
            hls.playlist_spans,
            lambda text: rewrite_spans(text, hls.playlist_spans(text), rewriter(data).rewrite),
        ),
    ):
        edges = [edge for span in spans_of(sheet) for edge in span]
        assert edges == sorted(edges)
        changed, at = rewrite(sheet), 0
        for start, end in zip([0, *edges[1::2]], [*edges[::2], len(sheet)], strict=True):
            at = changed.index(sheet[start:end], at) + end - start
        # Replay reads bytes and the crawler characters, and both must find the same URLs.
        if (text := data.decode(errors="ignore")).encode() == data:
            found = [text[start:end].encode() for start, end in spans_of(text)]
            assert found == [data[start:end] for start, end in spans_of(sheet)]


CSS = Target(
    check_sheet,
    lambda: [
        b"@import '/a'; @namespace url(/n); p{b:URL( /b\\(.png ); c:url(\"../../c\")} /* url(/d) */",
        b'p{b:image-set("/a" 1x, url(http\\3a //b.test/) 2x, "c" type("image/png"))}',
        b'#EXTM3U\n#EXT-X-KEY:METHOD=AES-128,URI="/key"\r\nhttp://b.test/1.ts\n../2.ts\n',
    ],
    words(f'{URL_WORDS} url( ) ( image-set( @import /* */ \\2f· \\0 \\110000 #EXT ,URI=" \r'),
)


def check_script(data: bytes) -> None:
    script = data.decode("latin-1")
    changed = rewrite_script(script, rewriter(data))
    if PREFIX not in changed and "__harvestry" not in script:
        # Calls are put around parts of it, and nothing else.
        assert WRAPPERS.sub("", changed) == WRAPPERS.sub("", script)
        assert changed.count("(") - script.count("(") == changed.count(")") - script.count(")")
        handler = rewrite_handler(script)
        escapes = re.compile("&(?:#[0-9]{1,7}|[a-z]{2,8});")
        assert escapes.findall(handler) == escapes.findall(script)
        assert WRAPPERS.sub("", handler) == WRAPPERS.sub("", script)
    rewrite_handler(html.escape(script), is_url=True)
    mapped = rewrite_import_map(script, rewriter(data))
    assert mapped == script or PREFIX in mapped or "integrity" in script


SCRIPTS = Target(
    check_script,
    lambda: [
        b"if (top != self) top.location = a.b(c)[0]?.location.href + `x${location}`; /re[/]/.test(location)",
        b'import a, {b} from "/a"; export * from "./b"; import("c", d); eval(e); f(import.meta.url)',
        b"const {location} = window; parent.postMessage(w['location'], '*'); // top\nreturn location",
        b"go(&#39;a&#39;).location = f(location, 1)",
        b'{"imports": {"a": "https:\\/\\/b.test\\/"}, "integrity": {}}',
    ],
    words(URL_WORDS + CODE_WORDS),
)
