import random

import pytest

from digital_asset_store.replay import rewrite_urls
from digital_asset_store.replay.rewrite_html import rewrite_html, with_shim
from digital_asset_store.replay.rewrite_urls import UrlRewriter, rewrite_css
from harvestry_common.links.pages import page_links
from harvestry_common.urls import resolve

PAGE = "http://a.test/d/page"
PREFIX = "/2020mp_/"


def rewritten(page, in_place=True):
    return rewrite_html(page, UrlRewriter(PREFIX, PAGE, in_place=in_place))


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ('<a href="https://b.test/x?a=1&amp;b#c">', '<a href="~https://b.test/x?a=1&amp;b#c">'),
        ("<A Class=x HREF = /x>", "<A Class=x HREF = @/x>"),
        ("<img alt='a>b' src='//b.test'/>", "<img alt='a>b' src='~http://b.test/'/>"),
        ('<a href="../../../x">', '<a href="@/x">'),
        ('<a href="&#x2F;x&eacute;">', '<a href="@/x&eacute;">'),
        ('<a href=" \\x\\y ">', '<a href="@/x/y">'),
        (
            '<img srcset="/i/w=8,q=9/a.jpg 800w, /b.jpg 2x">',
            '<img srcset="@/i/w=8,q=9/a.jpg 800w, @/b.jpg 2x">',
        ),
        (
            "<meta content=\"0; URL='/next'\" http-equiv=Refresh>",
            "<meta content=\"0; URL='@/next'\" http-equiv=Refresh>",
        ),
        ("<p style=\"background:url('/\xc5\xa1.png')\">", "<p style=\"background:url('@/\xc5\xa1.png')\">"),
        ('<p style="background:url(&quot;/x&quot;)">', '<p style="background:url(&quot;@/x&quot;)">'),
        ("<style>@import '/a';p{b:URL( /b )}</style>", "<style>@import '@/a';p{b:URL( @/b )}</style>"),
        ('<form action="/go"><use xlink:href="/s#i"/>', '<form action="@/go"><use xlink:href="@/s#i"/>'),
        ('<script src="/a" integrity="x" referrerpolicy=origin>', '<script src="@/a">'),
        ('<meta http-equiv="Content-Security-Policy" content="x">', '<meta content="x">'),
        ('<meta name="referrer" content="no-referrer">', '<meta content="no-referrer">'),
        ('<feImage href="/a"/><tbody background="/b">', '<feImage href="@/a"/><tbody background="@/b">'),
        ('<svg><title/></svg><a href="/x">', '<svg><title/></svg><a href="@/x">'),
        (
            '<base href="//b.test/f/"><base href="/g/"><a href="/x"><a href="y">',
            '<base href="~http://b.test/f/"><base href="~http://b.test/g/"><a href="~http://b.test/x">'
            '<a href="y">',
        ),
        ('<img data-lazy-src="/a" data-id="/b">', '<img data-lazy-src="@/a" data-id="/b">'),
        (
            '<div data-bg="//b.test/a.jpg" data-share="//b.test/" data-bgset="//b.test/a 1x, /b 2x">',
            '<div data-bg="~http://b.test/a.jpg" data-share="//b.test/" '
            'data-bgset="~http://b.test/a 1x, @/b 2x">',
        ),
        (
            '<iframe srcdoc="&lt;base href=//b.test&gt;<img src=&quot;/a?b&amp;c&quot;>"><img src=/d>',
            '<iframe srcdoc="<base href=~http://b.test/><img src=&quot;~http://b.test/a?b&amp;c&quot;>">'
            "<img src=@/d>",
        ),
        (
            '<script type=module>import a from "/a"; import "b"; import("./c"); f("/d")</script>',
            '<script type=module>import a from "@/a"; import "b"; '
            'import(__harvestry.module("./c")); f("/d")</script>',
        ),
        (
            r'<script type=importmap>{"imports": {"a/": "https:\/\/b.test\/", "/b": "./c"}}</script>',
            '<script type=importmap>{"imports": {"a/": "~https://b.test/", "@/b": "./c"}}</script>',
        ),
        (
            '<script type=importmap>{"integrity": {"/b": "sha256-AAAA"}}</script>',
            '<script type=importmap>{"x-integrity": {"@/b": "sha256-AAAA"}}</script>',
        ),
        (
            f'<img srcset="{", ".join(f"/{n}.jpg {n}w" for n in range(1, 250))}">',
            f'<img srcset="{", ".join(f"@/{n}.jpg {n}w" for n in range(1, 250))}">',
        ),
        (f'<a href="/{"x" * 3000}">', f'<a href="@/{"x" * 3000}">'),
    ],
)
def test_urls_point_at_the_archive(page, expected):
    """In `expected`, `~` is the prefix and `@/` the root of the archived site."""
    assert rewritten(page) == expected.replace("@/", "~http://a.test/").replace("~", PREFIX)


@pytest.mark.parametrize(
    "page",
    [
        '<a href="x/y.html?q=/z"><a href="../up"><a href="#top"><a href=""><a href>',
        '<img src="data:image/png;base64,/9j/AAAA">',
        '<a href="mailto:a@a.test"><a href="javascript:go(\'/x\')">',
        '<meta property="og:site_name" content="Shop.com"><div href="/x" title=\'<a href="/x">\'>',
        '<!-- <a href="/x"> --><textarea><a href="/x"></textarea><SCRIPT>\'<a href="/x">\'</SCRIPT>',
        '<style>/* url(/x) */ p{content:"url(/x)"; fill:url(#g)}</style>',
        '<button on="tap:top.scrollTo(duration=200)">',
        '<P  CLASS = odd\r\n>1 < 2 \xf1 &nbsp <a href="/never closed',
    ],
)
def test_everything_else_is_left_as_it_was(page):
    assert rewritten(page) == page


def test_an_endless_base_is_not_repeated_in_every_link():
    page = f'<base href="//{"x" * 100_000}/">' + '<a href="/x">' * 1000

    assert len(rewritten(page)) < 2 * len(page)


def test_css_escapes_do_not_hide_a_url():
    sheet = rewrite_css(r"p{b:url(http\3a //b.test/a\(1\).png)}", UrlRewriter(PREFIX, PAGE, in_place=True))

    assert sheet == r"p{b:url(/2020mp_/http://b.test/a\(1\).png)}"


def test_a_pages_own_url_cannot_break_out_of_an_attribute():
    urls = UrlRewriter(PREFIX, "http://a.test/it's(1)/page", in_place=False)

    assert rewrite_html("<a href='x'>", urls) == "<a href='/2020mp_/http://a.test/it%27s%281%29/x'>"


@pytest.mark.parametrize("in_place", [True, False])
def test_a_browser_reaches_the_archived_twin_of_every_link(in_place):
    chance = random.Random(1)
    starts = ["", "", "/", "//b.test/", "https://b.test/", "HTTP://a.test/", "http:", "./", "?", " /"]
    steps = ["../", "./", "a/", "b.c", "x-y/", "%2e%2e/", "?q=../", "#f", "é"]
    forms = ['<a href="{}">', "<IMG SRC='{}'>", '<p style="b:url({})">', '<a class="c" href="{}" id="i">']
    archive = f"http://replay.test{PREFIX}"
    shown_at = archive + (PAGE if in_place else "http://www.a.test/elsewhere/deep/")

    def targets(page, url):
        (found,) = page_links([page])
        base = resolve(url, found.base) if found.base else url
        links = found.links + found.embeds + found.styled
        return [resolve(base, link) for link in links if not link.startswith("#")]

    for _ in range(1500):
        link = chance.choice(starts) + "".join(chance.choices(steps, k=chance.randrange(1, 5)))
        base = chance.choice(["", "", '<base href="/f/g/">', '<base href="../">', "<base href=//c.test>"])
        page = base + chance.choice(forms).format(link)
        expected = [archive + url for url in targets(page, PAGE)]
        assert targets(rewritten(page, in_place), shown_at) == expected, page


def test_markup_without_urls_survives_however_broken():
    chance = random.Random(2)
    parts = [
        *"<>/=\"' !-?a\n\xff",
        "<a ",
        "<!--",
        "-->",
        "<script",
        "<style>",
        "</",
        "<meta ",
        "style=",
        "<base ",
    ]
    for _ in range(3000):
        page = "".join(chance.choices(parts, k=20))
        assert rewritten(page) == page


@pytest.mark.parametrize(
    "unit", ["<", "<a ", "<!--", "</", '<a b="', "<script>", '<a href="a.', "<?", "<a /"]
)
def test_endless_repetition_is_no_trap(unit):
    assert rewritten(unit * 50_000) == unit * 50_000


@pytest.mark.parametrize(
    "form",
    [
        "<style>p{b:url(@/voilà/х.png)}</style>",  # noqa: RUF001
        '<script>import é from "@/voilà.js"</script>',
        '<div data-bg="@/voilà.png">',
    ],
)
def test_no_byte_of_utf_8_is_taken_for_a_space(form):
    page = form.encode().decode("latin-1").replace("@", "@http://b.test")

    assert rewritten(page.replace("@", "")) == page.replace("@", PREFIX)


def test_a_long_base_swells_a_page_only_so_far(monkeypatch):
    monkeypatch.setattr(rewrite_urls, "MOST_ADDED", 100_000)
    page = f'<base href="//{"x" * 2000}/">' + '<a href=/><iframe srcdoc="<base href=a><a href=/>">' * 500

    changed = rewritten(page)

    assert 90_000 < len(changed) - len(page) < 101_000
    assert changed.endswith(page[-1000:])


def test_documents_nested_without_end_are_rewritten_only_at_the_top():
    page = '<img src="/a">'
    for _ in range(400):
        # Each level's references give the next its own.
        page = page.replace("&#35;", "&\0").replace("&#", "&&#35;").replace("&\0", "&&#35;35;")
        page = f'<img src=/a><a srcdoc="{page.replace(chr(34), "&#34;")}">'

    assert rewritten(page).count(PREFIX) == 6


def test_an_import_maps_other_strings_keep_their_escapes():
    page = r'<script type=importmap>{"imports": {"a\/b": "c\\/d"}}</script>'

    assert rewritten(page) == page


def test_a_call_is_not_put_inside_a_character_reference():
    assert rewritten('<a onclick="f(&#41;.location=1">') == '<a onclick="__harvestry(f(&#41;).location=1">'


@pytest.mark.parametrize(
    "page",
    [
        f'<script type="{"jscript" * 100_000}\nx">a</script>',
        f"<script>{'a' * 500_000}({'top,' * 900}b){{}}</script>",
    ],
    ids=["type", "word"],
)
def test_a_long_word_is_not_read_again_and_again(page):
    assert rewritten(page) == page


def test_the_shim_goes_before_a_comment_that_never_ends():
    assert with_shim("<!-- ><p>", "/s", xml=False) == '<script src="/s"></script><!-- ><p>'
