"""The search of pages, against lexbor, which follows the HTML standard to the letter."""

import random

import pytest
from selectolax.lexbor import LexborHTMLParser

from harvestry_common.links import PartlyRead, markup
from harvestry_common.links.pages import page_links

PIECES = [
    *["<a href=", "<a ", "<A HREF = ", "<img src=", "<IMG alt=", "<span class=", "<div title=", "<p ", "</p"],
    *['<a href="x">', "<a href='y#z'>", '<a class="c" href="?a&amp;b" id=\'i\'>', '<span class="c">'],
    *[" href=", " src=", " id=", "<!--", "-->", "--!>", "<!", "<?", "<![CDATA[", "]]>", "<!--[if "],
    *["<textarea>", "</textarea>", "<STYLE>", "</style ", "<title >", "</TITLE>", "<xmp>", "</xmp>"],
    *["&amp;", "&copy", "&copy;", "&notin", "&#47", "&#x2f;", "&#128;", "&", "é"],
    *"\"\"''>>><< \n=/-ab#",
]


def essence(urls):
    return {url.partition("#")[:2] for url in urls if url}


def found_in(pieces):
    pages = list(page_links(pieces))
    return essence(url for page in pages for url in page.links + page.embeds)


def test_any_markup_gives_the_links_that_the_standards_parser_finds():
    chance = random.Random(5)
    for _ in range(10_000):
        text = "".join(chance.choices(PIECES, k=chance.randint(1, 25)))
        tree = LexborHTMLParser(text)
        expected = [each.attributes.get("href") for each in tree.css("a, img")]
        expected += [each.attributes.get("src") for each in tree.css("img")]

        assert found_in([text]) == essence(expected), text


def test_a_page_gives_the_same_links_wherever_it_is_cut_into_pieces():
    chance = random.Random(6)
    for _ in range(3000):
        text = "".join(chance.choices([*PIECES, "<script>", "</script>"], k=20))
        cuts = sorted(chance.choices(range(len(text)), k=4))
        pieces = [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]

        assert found_in(pieces) == found_in([text]), pieces


@pytest.mark.parametrize(
    "unit",
    [
        *["<", "<a ", "<!--", "</", '<a b="', '<a href="', '<a id="" ', "<script>", "<title>", "<?", "<a /"],
        *["<!--[if ", "<script></scrip", "<p a= ", "<a href='&", "&#0", "<iframe srcdoc='", "<textarea>"],
    ],
)
def test_endless_repetition_is_no_trap(unit):
    pages = page_links(['<img src="first">' + unit * 100_000], guess=True)

    assert [url for page in pages for url in page.embeds] == ["first"]


def test_a_tag_that_never_ends_is_not_held_without_limit(monkeypatch):
    monkeypatch.setattr(markup, "LONGEST_TAG", 1000)
    pages = page_links(['<a href="first"><img src="', *["x" * 600] * 5])

    assert next(pages).links == ["first"]
    with pytest.raises(PartlyRead, match="more than 1,000 characters"):
        list(pages)
