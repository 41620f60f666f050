"""What a curator types into a search of URLs: some text, or a regular expression."""

from urllib.parse import quote, unquote_to_bytes

from harvestry_common.errors import Invalid
from harvestry_common.urls import parse_seed

MAX_LENGTH = 2100
"""Room for the longest URL that a crawl takes."""


def spellings_of(url: str) -> set[str]:
    """With either scheme, and with or without `www.` and a last slash. `url` is as `parse_seed` gives it."""
    site, _, rest = url.partition("://")[2].removeprefix("www.").partition("/")
    paths = {rest} if "?" in rest or not rest else {rest.removesuffix("/"), rest.removesuffix("/") + "/"}
    starts = ("http://", "https://", "http://www.", "https://www.")
    return {f"{start}{site}/{path}" for start in starts for path in paths}


class Address:
    """A needle that finds one whole URL, in its near spellings."""

    def __init__(self, url: str) -> None:
        self._spellings = {each.encode() for each in spellings_of(parse_seed(url))}
        self._core = min(self._spellings, key=len).removeprefix(b"http://")

    def may_be_in(self, block: bytes) -> bool:
        return self._core in block

    def is_in(self, url: bytes, remarks: bytes = b"") -> bool:
        return url in self._spellings


class Needle:
    """Text is found in any case, and an expression anywhere in the URL. Both see through `%` escapes."""

    def __init__(self, text: str, *, is_expression: bool = False) -> None:
        if len(text) > MAX_LENGTH:
            raise Invalid(f"Search for at most {MAX_LENGTH:,} characters.", field="q")
        self._search = None
        if text and is_expression:
            from harvestry_common.expressions import searcher

            self._search = searcher(text)
        elif "://" in text:
            # An address pasted from a browser may have a fragment, which no harvested URL has.
            text = text.partition("#")[0]
        self._plain = text.encode().lower()
        self._forms = {self._plain, self._escaped(text), self._escaped(text.lower())}

    @staticmethod
    def _escaped(text: str) -> bytes:
        return quote(text, safe="!#$%&'()*+,/:;=?@[\\]^|").encode().lower()

    def may_be_in(self, block: bytes) -> bool:
        """A quick look at many lines at once."""
        if self._search or not self._plain:
            return True
        return any(map(block.lower().__contains__, self._forms))

    def is_in(self, url: bytes, remarks: bytes = b"") -> bool:
        """An expression is tried on the URL alone."""
        if self._search:
            return self._search(url) or (b"%" in url and self._search(unquote_to_bytes(url)))
        return any(map(url.lower().__contains__, self._forms)) or self._plain in remarks.lower()


def needle_for(text: str, *, is_expression: bool, is_address: bool) -> Address | Needle:
    return Address(text) if is_address else Needle(text, is_expression=is_expression)
