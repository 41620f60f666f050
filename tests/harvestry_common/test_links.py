import html
import random

import pytest

from harvestry_common.links.css import css_links, url_spans
from harvestry_common.links.html import refresh_spans, srcset_spans
from harvestry_common.links.pages import PageLinks, page_links


def html_links(text, guess=False):
    whole = PageLinks()
    for page in page_links([text] if isinstance(text, str) else text, guess=guess):
        for kind in set(PageLinks.__slots__) - {"base", "module_folders"}:
            getattr(whole, kind).extend(getattr(page, kind))
        whole.base = page.base
    return whole


def spanned(spans, text):
    return [text[start:end] for start, end in spans(text)]


@pytest.mark.parametrize(
    ("srcset", "urls"),
    [
        ("/i/w=8,q=9/a.jpg 800w, /i/b.jpg 2x", ["/i/w=8,q=9/a.jpg", "/i/b.jpg"]),
        (" ,a.jpg,, b.jpg 2x,c.jpg", ["a.jpg", "b.jpg", "c.jpg"]),
        ("a.jpg (x, y) 1x,\nb.jpg", ["a.jpg", "b.jpg"]),
        (" , ", []),
    ],
)
def test_a_srcset_url_runs_to_white_space(srcset, urls):
    assert spanned(srcset_spans, srcset) == urls


@pytest.mark.parametrize(
    ("content", "urls"),
    [
        ("0; URL='/next'", ["/next"]),
        ('0.5 , url = "/a b" ignored', ["/a b"]),
        ("3;/next?a=1;b ", ["/next?a=1;b"]),
        ("0; url=", []),
        ("300", []),
        ("soon; url=/next", []),
    ],
)
def test_a_refresh_names_its_url_without_quotes(content, urls):
    assert spanned(refresh_spans, content) == urls


@pytest.mark.parametrize(
    ("css", "urls"),
    [
        ("""a { b: URL( 'x y.png' ), url("z.png"), url( /š.png ) }""", ["x y.png", "z.png", "/š.png"]),
        ("""@import "a.css" print; @import url(b.css); @import'c.css';""", ["a.css", "b.css", "c.css"]),
        ("""/* url(no.png) */ a { content: "url(no.png)"; b: my-url(no); c: url() url("") }""", []),
        (r"a { b: url(x\).png), url('\161 \110000.png') }", ["x).png", "š\ufffd.png"]),
        (
            """b: image-set("a.png" 1x type("image/png"), url("b.png") 2x, "c.png"); d: "no";""",
            ["a.png", "b.png", "c.png"],
        ),
        ("""a { b: url("data:image/svg+xml,<a b='url(no)'/>") }""", ["data:image/svg+xml,<a b='url(no)'/>"]),
        ("a { b: url('never closed\n); c: url(ok.png) }", ["ok.png"]),
    ],
)
def test_css_urls_are_found_outside_comments_and_strings(css, urls):
    assert list(css_links(css)) == urls


def test_each_link_is_sorted_by_what_a_browser_does_with_it():
    page = html_links(
        """<base target=_top><base href="/f/"><base href="/g/">
        <meta http-equiv=" Refresh" content="0; URL='/next'">
        <meta property="og:site_name" content="Shop.com">
        <link rel="Alternate Stylesheet" href=a.css><link rel=next href=2.html>
        <link rel=preconnect href=//cdn>
        <style>p { background: url(b.png) }</style><script src=c.js>document.write("<img src=no>")</script>
        <A HREF="x?a=1&amp;b=2" style="background: url(d.png)">x</A><a name=top></a><!-- <a href=no> -->
        <picture><source srcset="e.webp 2x"><img src=f.png data-src=g.png></picture><img src="">
        <table><tr><td background=h.gif><td></table><video poster=i.jpg><track src=j.vtt></video>
        <svg><use xlink:href="k.svg#icon"/><a xlink:href=drawn.html></a></svg>
        <noscript><img src=l.png></noscript>
        <iframe src=frame.html></iframe><object data=m.svg></object><form action=/search></form>"""
    )
    page.embeds.sort()

    assert page == PageLinks(
        base="/f/",
        links=["2.html", "x?a=1&b=2", "drawn.html"],
        embeds=[
            "a.css",
            "b.png",
            "c.js",
            "e.webp",
            "f.png",
            "g.png",
            "h.gif",
            "i.jpg",
            "j.vtt",
            "k.svg#icon",
            "l.png",
        ],
        styled=["d.png"],
        frames=["frame.html", "m.svg"],
        refreshes=["/next"],
    )


@pytest.mark.parametrize(
    "markup",
    [
        "<table><thead background=a.png></table>",
        "<svg><filter><feImage href=a.png /></filter></svg>",
        "<svg><script href=a.png></script></svg>",
        '<div><template shadowrootmode="open"><img src=a.png></template></div><template><img src={{no}}>',
        '<iframe srcdoc="<meta http-equiv=refresh content=0;/no><img src=&quot;a.png&quot;>"></iframe>',
    ],
)
def test_requisites_are_found_in_rarer_places(markup):
    assert html_links(markup) == PageLinks(embeds=["a.png"])


def test_a_long_attribute_gives_each_url_whole():
    urls = [f"/images/{number}/{'x' * 90}.jpg" for number in range(40)]

    assert html_links(f'<img srcset="{" 1x, ".join(urls)}">').embeds == urls


def test_a_page_that_never_closes_its_tags_still_gives_its_links():
    rows = "<div><font size=2>row" * 100_000
    page = html_links(f'<!-- <a href=no> -->{rows}<div style="background: url(a.png)"><a href=last>')

    assert (page.links, page.styled) == (["last"], ["a.png"])


def test_any_link_survives_being_written_into_a_page():
    generator = random.Random(3)
    for _ in range(500):
        link = "".join(generator.choices("ab/?&;=#<>\"' é☃%", k=generator.randint(1, 20)))
        escaped_for_css = "".join(f"\\{ord(character):x} " for character in link)

        page = html_links(f'<a href="{html.escape(link)}" style="background: url({escaped_for_css})">')

        assert page.styled == [link]
        assert [each.partition("#")[:2] for each in page.links] == [link.partition("#")[:2]]


@pytest.mark.parametrize("spans", [url_spans, srcset_spans, refresh_spans])
def test_spans_are_never_empty_and_never_overlap(spans):
    generator = random.Random(4)
    pieces = ["url(", "image-set(", "@import", "0;", "url=", *"()'\"\\, \na", "/*", "*/"]
    for _ in range(5000):
        text = "".join(generator.choices(pieces, k=generator.randint(0, 12)))
        position = 0
        for start, end in spans(text):
            assert position <= start < end <= len(text), text
            position = end


@pytest.mark.parametrize("piece", ["url(", "url( ", "/*", '"\\', "(", ",", " ", "@import "])
def test_a_great_many_unclosed_pieces_do_not_hang_the_parsers(piece):
    text = piece * (300_000 // len(piece))

    assert list(url_spans(text)) == []
    assert len(list(srcset_spans(text))) <= len(text)
    assert len(list(refresh_spans(f"0;{text}"))) <= 1


def test_an_applets_folder_is_not_repeated_without_end():
    embeds = html_links(
        f"<applet codebase={'f' * 10**5} archive='{' '.join(map(str, range(10**4)))}'>"
    ).embeds

    assert 0 < sum(map(len, embeds)) < 10**6
