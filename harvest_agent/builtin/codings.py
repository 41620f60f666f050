"""Undoing a body's `Content-Encoding` in small blocks, as forgivingly as browsers do."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

import brotlicffi
from zlib_ng import zlib_ng

_KNOWN = ("br", "gzip", "x-gzip", "deflate")
_BLOCK = 128 * 1024
_LONGEST_WRAPPER = 4096
# Each layer can multiply the work a thousandfold, and may give nothing for the next to count.
_MOST_LAYERS, _MOST_INNER_BLOCKS = 2, 4096
_CHECKSUM, _EXTRA, _NAME, _COMMENT = 2, 4, 8, 16


def decoded(blocks: Iterator[bytes], codings: str) -> Iterator[bytes]:
    """As far as the first damage. An unknown coding counts as none."""
    if not codings:
        return blocks
    known = [each for each in map(str.strip, codings.lower().split(",")) if each in _KNOWN]
    for layer, coding in enumerate(known[::-1][:_MOST_LAYERS]):
        blocks = islice(blocks, _MOST_INNER_BLOCKS) if layer else blocks
        blocks = (
            _from_brotli(blocks) if coding == "br" else _inflated(blocks, may_be_bare=coding == "deflate")
        )
    return blocks


def _from_brotli(blocks: Iterator[bytes]) -> Iterator[bytes]:
    brotli = brotlicffi.Decompressor()
    with suppress(brotlicffi.error):
        for block in blocks:
            plain = brotli.decompress(block, output_buffer_limit=_BLOCK)
            while plain:
                yield plain
                plain = b"" if brotli.is_finished() else brotli.decompress(b"", _BLOCK)


def _inflated(blocks: Iterator[bytes], *, may_be_bare: bool) -> Iterator[bytes]:
    """The wrapper is skipped by hand, as zlib would withhold the text if its checksum were wrong."""
    start = b""
    while len(start) < _LONGEST_WRAPPER and (block := next(blocks, None)) is not None:
        start += block
    wrapper = _wrapper_length(start)
    if not wrapper and not may_be_bare:
        yield from chain([start], blocks)
        return
    inflater = zlib_ng.decompressobj(-15)
    with suppress(zlib_ng.error):  # type: ignore[arg-type]
        for block in chain([start[wrapper:]], blocks):
            while not inflater.eof and (plain := inflater.decompress(block, _BLOCK)):
                yield plain
                block = inflater.unconsumed_tail
            if inflater.eof:
                return


def _wrapper_length(start: bytes) -> int:
    """Of gzip's header (RFC 1952) or zlib's (RFC 1950). 0 if there is neither."""
    if len(start) > 3 and start.startswith(b"\x1f\x8b"):
        flags, length = start[3], 10
        if flags & _EXTRA:
            length += 2 + int.from_bytes(start[10:12], "little")
        for text in (_NAME, _COMMENT):
            if flags & text:
                length = start.find(0, length) + 1 or len(start)
        return length + (2 if flags & _CHECKSUM else 0)
    return 2 if start and start[0] & 0x0F == zlib_ng.DEFLATED and int.from_bytes(start[:2]) % 31 == 0 else 0
