"""URLs in HLS playlists (RFC 8216)."""

import re
from collections.abc import Iterator

SIGNATURE = b"#EXTM3U"

_URL = re.compile(
    r"""^[ \t]*+ (?: ([^\#\s](?:[^\r\n]*[^\s])?) | \#EXT[^\r\n]*?[:,]URI="([^"\r\n]++)" )""",
    re.MULTILINE | re.VERBOSE | re.ASCII,
)


def playlist_spans(playlist: str) -> Iterator[tuple[int, int]]:
    """Where its variants, renditions, segments, keys and maps are named."""
    for found in _URL.finditer(playlist, max(0, playlist.find(SIGNATURE.decode(), 0, 16))):
        yield found.span(1 if found[1] else 2)
