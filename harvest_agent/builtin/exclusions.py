"""What the permissions exclude. A URL is excluded if any server might take it for one that is."""

from collections.abc import Iterable
from dataclasses import replace
from urllib.parse import unquote

from harvestry_common.url_patterns import Pattern
from harvestry_common.urls import origin_of

_DECODINGS = 3


def _plain(path: str) -> str:
    """As the most forgiving server reads it: without escapes, case, parameters, or empty and dot segments."""
    for _ in range(_DECODINGS):
        path = unquote(path)
    segments: list[str] = []
    for segment in path.casefold().replace("\\", "/").split("/"):
        name = segment.partition(";")[0]
        if name == "..":
            del segments[-1:]
        elif name not in ("", "."):
            # Escaped again, or the pattern would take them for the end of the path.
            segments.append(name.replace("?", "%3f").replace("#", "%23"))
    return "".join(f"/{name}" for name in segments)


class Exclusions:
    def __init__(self, patterns: Iterable[str]) -> None:
        parsed = dict.fromkeys(map(Pattern.parse, patterns))
        self._patterns = [(each, replace(each, path=_plain(each.path))) for each in parsed]

    def covering(self, url: str) -> Pattern | None:
        if not self._patterns:
            return None
        origin = origin_of(url)
        plain_url = origin + _plain(url[len(origin) :].partition("?")[0])
        for pattern, plain in self._patterns:
            if pattern.covers(url) or plain.covers(plain_url):
                return pattern
        return None
