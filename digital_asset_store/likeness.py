"""How alike two pages look, from their mosaics: the mean red, green and blue of each small square."""

from collections import Counter
from itertools import chain, zip_longest

Tile = tuple[int, int, int]

# More than JPEG and the smoothing of letters change a tile, and less than a line of text does.
TOLERANCE = 10


def likeness(one: bytes, other: bytes) -> int:
    """The percentage of tiles that match. Those that are bare in both do not count, as most are."""
    first, second = _tiles(one), _tiles(other)
    # Where both have tiles, so that what one page has beyond the other's end cannot pass for background.
    background = Counter(chain(*zip(first, second, strict=False))).most_common(1)[0][0]
    matches = [
        _alike(a, b)
        for a, b in zip_longest(first, second, fillvalue=background)
        if not (_alike(a, background) and _alike(b, background))
    ]
    return 100 * sum(matches) // len(matches) if matches else 100


def _tiles(mosaic: bytes) -> list[Tile]:
    return list(zip(mosaic[::3], mosaic[1::3], mosaic[2::3], strict=True))


def _alike(a: Tile, b: Tile) -> bool:
    return max(abs(a[0] - b[0]), abs(a[1] - b[1]), abs(a[2] - b[2])) <= TOLERANCE
