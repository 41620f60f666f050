"""Pointing module imports and import maps at the archive. The rest of a script is left as it is."""

import re

from digital_asset_store.replay.rewrite_urls import UrlRewriter, rewrite_spans
from harvestry_common.links.scripts import URL_SPECIFIERS, import_spans

_JSON_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"?', re.DOTALL)


def rewrite_imports(script: str, urls: UrlRewriter) -> str:
    return rewrite_spans(script, import_spans(script), lambda specifier: _rewritten(specifier, urls))


def rewrite_import_map(text: str, urls: UrlRewriter) -> str:
    """Its keys too, as one that is a URL must match the import that has been rewritten."""
    spans = (string.span(1) for string in _JSON_STRING.finditer(text))
    return rewrite_spans(text, spans, lambda string: _rewritten(string.replace("\\/", "/"), urls))


def _rewritten(specifier: str, urls: UrlRewriter) -> str:
    return urls.rewrite(specifier) if specifier.startswith(URL_SPECIFIERS) else specifier
