"""What a page says and leads to, less what changes at each request, as a number to compare pages by."""

import re
from collections.abc import Callable, Iterable
from hashlib import blake2b

from harvest_agent.builtin.response import Response

_READ_BYTES = 2**20
# Each branch takes the rest of the text if its end is missing, which keeps the search linear.
_UNSAID = re.compile(
    r"<(script|style)\b.*?(?:</\1|\Z)|<!--.*?(?:-->|\Z)|<[^>]*|\d\d?:\d\d:\d\d", re.DOTALL | re.ASCII
)
# A script may hold the page's text, but also tokens that are new at each request. Those have no spaces.
_PROSE = re.compile(r" [a-z\x80-\xff]++(?= )")
_WORD = re.compile(r"[0-9a-z\x80-\xff]+(?:[.,][0-9]+)*")


def _prose_in(unsaid: re.Match[str]) -> str:
    return "".join(_PROSE.findall(unsaid[0])) + " " if unsaid[1] == "script" else " "


def gist_of(response: Response, links: Iterable[str], is_noise: Callable[[str], object]) -> int:
    # Words are only compared, so any character set will do that keeps every byte.
    text = _UNSAID.sub(_prose_in, response.content(_READ_BYTES).lower().decode("latin-1"))
    words = [word for word in set(_WORD.findall(text)) if not is_noise(word)]
    content = " ".join(sorted({*words, *links})).encode()
    return int.from_bytes(blake2b(content, digest_size=8).digest(), signed=True)
