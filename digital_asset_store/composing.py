"""WARC records that the store writes itself. The same content always gives the same bytes."""

import base64
import hashlib
import zlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from tempfile import SpooledTemporaryFile

from harvestry_common.files import BLOCK

_GZIP = 16 + zlib.MAX_WBITS
_IN_MEMORY = 16 * 1024 * 1024


def record(fields: Mapping[str, str], block: Iterable[bytes], *, is_payload: bool = False) -> Iterator[bytes]:
    """One gzip member, with its length and digest added. With `is_payload`, the block has no HTTP header."""
    with SpooledTemporaryFile(_IN_MEMORY) as spool:
        sha1 = hashlib.sha1()
        for piece in block:
            sha1.update(piece)
            spool.write(piece)
        digest = f"sha1:{base64.b32encode(sha1.digest()).decode()}"
        fields = {**fields, "WARC-Block-Digest": digest, "Content-Length": str(spool.tell())}
        if is_payload:
            fields = {"WARC-Payload-Digest": digest, **fields}
        header = "".join(f"{name}: {value}\r\n" for name, value in fields.items() if value)
        spool.seek(0)
        member = zlib.compressobj(6, zlib.DEFLATED, _GZIP)
        start = f"WARC/1.1\r\n{header}\r\n".encode()
        for piece in chain([start], iter(lambda: spool.read(BLOCK), b""), [b"\r\n\r\n"]):
            if packed := member.compress(piece):
                yield packed
        yield member.flush()
