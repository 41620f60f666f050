"""Undoing a body's content encoding, a bounded piece at a time."""

import sys
import zlib
from collections.abc import Callable, Iterator
from itertools import chain

import brotlicffi

from harvestry_common.errors import TooLarge

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MOST_INFLATED = 256 * 1024 * 1024
MOST_LAYERS = 3
_PIECE = 256 * 1024
_MOST_UNDECIDED = 32 * 1024 * 1024

Pieces = Iterator[bytes]


def _inflated(pieces: Pieces, window: int) -> Pieces:
    inflater = zlib.decompressobj(window)
    for packed in pieces:
        while packed:
            if inflater.eof:
                if window != 31:
                    return
                inflater = zlib.decompressobj(window)
            before = inflater.copy() if window == 31 else None
            try:
                yield inflater.decompress(packed, _PIECE)
            except zlib.error:
                # zlib drops what it made before the damage, which is all of it if only the checksum is wrong.
                if before:
                    yield from (before.decompress(packed[at : at + 1]) for at in range(len(packed)))
                raise
            packed = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
    yield inflater.flush()


def _gzip(start: bytes, pieces: Pieces) -> Pieces:
    return _inflated(pieces, 31)


def _deflate(start: bytes, pieces: Pieces) -> Pieces:
    # Some servers leave out the zlib wrapper, and browsers accept that.
    wrapped = start[0] & 0x0F == 8 and int.from_bytes(start[:2]) % 31 == 0
    return _inflated(pieces, 15 if wrapped else -15)


def _brotli(start: bytes, pieces: Pieces) -> Pieces:
    decoder = brotlicffi.Decompressor()
    for packed in pieces:
        yield decoder.process(packed, output_buffer_limit=_PIECE)
        while not decoder.is_finished() and (piece := decoder.process(b"", output_buffer_limit=_PIECE)):
            yield piece
        if decoder.is_finished():
            return


def _zstd(start: bytes, pieces: Pieces) -> Pieces:
    decoder = zstd.ZstdDecompressor()
    for packed in pieces:
        while packed or not (decoder.eof or decoder.needs_input):
            if decoder.eof:
                decoder = zstd.ZstdDecompressor()
            yield decoder.decompress(packed, _PIECE)
            packed = decoder.unused_data if decoder.eof else b""


_DECODERS: dict[str, Callable[[bytes, Pieces], Pieces]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}
_STANDARD_BUT_UNSUPPORTED = {"compress", "x-compress", "dcb", "dcz"}


def decoded(pieces: Pieces, content_encoding: str) -> Pieces | None:
    """The body as a browser would read it, or None if it has an encoding that cannot be undone here."""
    names = [name.strip() for name in content_encoding.lower().split(",")]
    # Browsers ignore made-up encodings, such as "utf-8" and "none".
    layers = [_DECODERS[name] for name in reversed(names) if name in _DECODERS]
    if len(layers) > MOST_LAYERS or _STANDARD_BUT_UNSUPPORTED.intersection(names):
        return None
    for decoder in layers:
        pieces = _undone(decoder, pieces)
    return pieces


def _undone(decoder: Callable[[bytes, Pieces], Pieces], pieces: Pieces) -> Pieces:
    start = gather(pieces, 1024)
    if not start:
        return
    size = 0
    taken = bytearray()

    def noted() -> Pieces:
        for piece in chain([start], pieces):
            if not size and len(taken) <= _MOST_UNDECIDED:
                taken.extend(piece)
            yield piece

    try:
        for piece in decoder(start, noted()):
            size += len(piece)
            if size > MOST_INFLATED:
                raise TooLarge(f"The capture inflates to more than {MOST_INFLATED >> 20} MiB.")
            if piece:
                yield piece
    except (zlib.error, brotlicffi.error, zstd.ZstdError):
        # Failing at once means that the crawler decoded the body and kept the header.
        if not size and len(taken) <= _MOST_UNDECIDED:
            yield bytes(taken)
            yield from pieces


def gather(pieces: Pieces, enough: int) -> bytes:
    """Join pieces until there are `enough` bytes. Fewer means that the body has ended."""
    taken, size = [], 0
    for piece in pieces:
        taken.append(piece)
        size += len(piece)
        if size >= enough:
            break
    return b"".join(taken)
