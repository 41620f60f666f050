"""The content encodings that replay undoes before it rewrites."""

import gzip
import zlib
from collections.abc import Iterable

import brotlicffi

from digital_asset_store.replay.encodings import decoded, zstd
from fuzzing import Target, chance_of, cut
from harvestry_common.errors import TooLarge

PACKERS = {
    "gzip": lambda body: gzip.compress(body, mtime=0),
    "deflate": zlib.compress,
    "br": lambda body: brotlicffi.compress(body, quality=1),
    "zstd": zstd.compress,
}


def digest(pieces: Iterable[bytes], encoding: str) -> int | None:
    """Of the decoded body, which may be too large to hold."""
    checksum = 0
    try:
        for piece in decoded(iter(pieces), encoding):
            checksum = zlib.crc32(piece, checksum)
    except TooLarge:
        return None
    return checksum


def check(data: bytes) -> None:
    chance = chance_of(data)
    for name in PACKERS:
        in_pieces = digest(cut(data, chance), name)
        # How much the others give before damage is up to their libraries.
        assert name != "gzip" or in_pieces == digest([data], name)
    layers, packed = chance.choices(list(PACKERS), k=chance.randint(1, 2)), data
    for name in layers:
        packed = PACKERS[name](packed)
    assert digest(cut(packed, chance), ", ".join(layers)) == zlib.crc32(data)


def seeds() -> list[bytes]:
    bodies = [b"<p>Hello</p>" * 20, chance_of(b"").randbytes(1200)]
    return [pack(body) for pack in PACKERS.values() for body in bodies]


ENCODINGS = Target(check, seeds, [b"\x1f\x8b\x08\x08", b"\x28\xb5\x2f\xfd", b"\x78\x9c", b"\0\0\0\xff\xff"])
