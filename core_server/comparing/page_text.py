"""The words of a captured page, a line for each block, read in bounded time."""

from dataclasses import dataclass

from lxml import etree
from w3lib.encoding import html_to_unicode

from harvestry_common.errors import Invalid
from wsdl.exploring import Payload

MOST_BYTES = 2_000_000
MOST_LINES = 5000
LONGEST_LINE = 2000

_MARKUP = ("text/html", "application/xhtml+xml")
_UNSEEN = {"script", "style", "template", "svg"}
_INLINE = {
    *("a", "abbr", "b", "bdi", "bdo", "cite", "code", "data", "del", "dfn", "em", "font", "i", "img", "ins"),
    *("kbd", "mark", "q", "s", "samp", "small", "span", "strong", "sub", "sup", "time", "tt", "u", "var"),
    "wbr",
}


@dataclass(frozen=True)
class PageText:
    lines: list[str]
    is_cut: bool = False


def is_text(media_type: str) -> bool:
    kind = media_type.partition(";")[0].strip().lower()
    return kind.startswith("text/") or kind.endswith(("xml", "json", "javascript"))


def text_of(payload: Payload) -> PageText:
    body = bytearray()
    blocks = iter(payload.content.blocks)
    try:
        if not is_text(payload.media_type):
            raise Invalid(
                f"Only text can be compared, and this is {payload.media_type or 'of no known type'}."
            )
        for block in blocks:
            body += block
            if len(body) > MOST_BYTES:
                break
    finally:
        if close := getattr(blocks, "close", None):
            close()
    text = html_to_unicode(payload.content_type, bytes(body[:MOST_BYTES]))[1]
    if text.strip() and payload.media_type.lower().startswith(_MARKUP):
        text = _Words().of(text)
    spaced = (" ".join(line.split()) for line in text.splitlines())
    lines = [line[at : at + LONGEST_LINE] for line in spaced for at in range(0, len(line), LONGEST_LINE)]
    return PageText(lines[:MOST_LINES], len(body) > MOST_BYTES or len(lines) > MOST_LINES)


class _Words:
    """A target for lxml's parser, which then builds no tree."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._hidden = 0

    def of(self, markup: str) -> str:
        # The stubs want every method of a target, but lxml calls only those that it finds.
        parser = etree.HTMLParser(target=self, encoding="utf-8", huge_tree=True)  # type: ignore[arg-type]
        parser.feed(markup.encode(errors="replace"))
        parser.close()
        return "".join(self._pieces)

    def start(self, tag: str, attributes: object) -> None:
        self._hidden += tag in _UNSEEN
        self._edge(tag)

    def end(self, tag: str) -> None:
        self._hidden -= tag in _UNSEEN
        self._edge(tag)

    def _edge(self, tag: str) -> None:
        if tag not in _INLINE:
            self._pieces.append(" " if tag in ("td", "th") else "\n")

    def data(self, text: str) -> None:
        if self._hidden <= 0:
            self._pieces.append(text.replace("\n", " ").replace("\r", " "))

    def close(self) -> None:
        """The parser requires it."""
