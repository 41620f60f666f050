"""URLs in style sheets and `style` attributes."""

import re
import sys
from collections.abc import Iterator

_ESCAPE = r"\\(?:[0-9a-f]{1,6}\s?|.)"
_STRING = r""" "(?:[^"\\\n]++|\\.)*+"? | '(?:[^'\\\n]++|\\.)*+'? """
# Comments and other strings are matched too, so that a "url(" inside them is passed over. Every branch
# consumes what it scans, even when it is not closed, which keeps the time linear for any input.
_TOKEN = re.compile(
    rf"""(?=[/"'@ui()])(?:
        /\*.*?(?:\*/|\Z)
      | (?<![\w\x80-\U0010ffff-])url\(\s*+
        (?:(?P<quoted>{_STRING})|(?P<bare>(?:[^\s"'()\\]++|{_ESCAPE})*+)\s*+(?P<end>\))?)
      | @namespace[^;{{]*+
      | @import\s*+(?:/\*[^*]*+\*/\s*+)?(?P<imported>{_STRING})
      | (?P<string>{_STRING})
      | (?P<open>(?:image-set)?\()
      | (?P<close>\))
    )""",
    # Replay reads a byte as a character, and the second of "à" would be a no-break space.
    re.ASCII | re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_ESCAPED = re.compile(r"\\(?:([0-9a-fA-F]{1,6})\s?|\n|(.))", re.ASCII)


def url_spans(css: str) -> Iterator[tuple[int, int]]:
    """Where the URLs of `url()`, `@import` and `image-set()` are, without their quotes and still escaped."""
    depth_in_image_set = 0
    for token in _TOKEN.finditer(css):
        kind = token.lastgroup
        if kind == "end" and token["bare"]:
            yield token.span("bare")
        elif kind in ("quoted", "imported") or (kind == "string" and depth_in_image_set == 1):
            start, end = token.span(kind)
            if end - start > 2 and css[start] == css[end - 1]:
                yield start + 1, end - 1
            if kind == "quoted" and depth_in_image_set:
                depth_in_image_set += 1
        elif kind == "open" and (depth_in_image_set or token[0] != "("):
            depth_in_image_set += 1
        elif kind == "close" and depth_in_image_set:
            depth_in_image_set -= 1


def unescape(text: str) -> str:
    """Undo CSS's backslash escapes."""
    return _ESCAPED.sub(_character, text)


def _character(escape: re.Match[str]) -> str:
    if not escape[1]:
        return escape[2] or ""
    code = int(escape[1], 16)
    return chr(code) if 0 < code <= sys.maxunicode and not 0xD800 <= code <= 0xDFFF else "\ufffd"


def css_links(css: str) -> Iterator[str]:
    for start, end in url_spans(css):
        yield unescape(css[start:end])
