"""Pointing a script's imports at the archive, and what it asks of the browser at the shim."""

import html
import re
from urllib.parse import unquote

from digital_asset_store.replay.rewrite_location import rewrite_location
from digital_asset_store.replay.rewrite_urls import UrlRewriter, rewrite_spans
from harvestry_common.links.scripts import URL_SPECIFIERS, import_spans

_JSON_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"?', re.DOTALL)
_INTEGRITY = re.compile(r'"integrity"(?=\s*+:\s*+\{)')
_ESCAPE = re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z]{2,8});")
_ESCAPE_IN_A_URL = re.compile(rf"{_ESCAPE.pattern}|%[0-9a-fA-F]{{2}}")


def rewrite_script(script: str, urls: UrlRewriter, own_url: str = "") -> str:
    if "port" in script:
        script = rewrite_spans(script, import_spans(script), lambda specifier: _rewritten(specifier, urls))
    # Each `import()` is told the script's URL.
    if own_url and not urls.has_room_for(script.count("import") * len(own_url)):
        own_url = ""
    return rewrite_location(script, url=own_url)


def rewrite_handler(value: str, *, is_url: bool = False) -> str:
    """Code in an attribute. It keeps its escapes, and is read with each padded to its length."""

    def resolved(escape: re.Match[str]) -> str:
        return unquote(html.unescape(escape[0]))[:1].ljust(len(escape[0]))

    return rewrite_location(value, read_as=(_ESCAPE_IN_A_URL if is_url else _ESCAPE).sub(resolved, value))


def rewrite_import_map(text: str, urls: UrlRewriter) -> str:
    """Its keys too, as one that is a URL must match the import that has been rewritten."""

    def rewrite(string: str) -> str:
        plain = string.replace("\\/", "/")
        changed = _rewritten(plain, urls)
        return string if changed == plain else changed

    text = _INTEGRITY.sub('"x-integrity"', text)  # A rewritten module would fail the check.
    spans = (string.span(1) for string in _JSON_STRING.finditer(text))
    return rewrite_spans(text, spans, rewrite)


def _rewritten(specifier: str, urls: UrlRewriter) -> str:
    return urls.rewrite(specifier) if specifier.startswith(URL_SPECIFIERS) else specifier
