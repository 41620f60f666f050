"""URLs as people read them."""

import re
import unicodedata
from urllib.parse import quote, unquote

_BEYOND_ASCII = re.compile("(?:%[89a-f][0-9a-f])+", re.IGNORECASE)
# Letters and marks by their category, which nevertheless show as nothing.
_INVISIBLE = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)


def readable(url: str) -> str:
    """With its letters decoded. Spaces, controls and punctuation stay escaped, as they could disguise it."""
    return _BEYOND_ASCII.sub(_letters, url)


def _letters(escapes: re.Match[str]) -> str:
    try:
        text = unquote(escapes[0], errors="strict")
    except UnicodeDecodeError:
        return escapes[0]
    return "".join(
        each if unicodedata.category(each)[0] in "LMN" and not _INVISIBLE.match(each) else quote(each)
        for each in text
    )
