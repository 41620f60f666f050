"""Writing HTTP exchanges, exactly as they crossed the wire, to WARC/1.1 files gzipped record by record."""

import base64
import hashlib
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from io import FileIO
from pathlib import Path
from typing import IO, Literal

from zlib_ng import zlib_ng

from harvestry_common.files import BLOCK, sync_folder
from harvestry_common.warc.http import unchunked
from harvestry_common.warc.revisits import Originals, reference_to

OPEN = ".open"

UNCHUNKED_DIGEST = "Harvestry-Payload-Digest"
"""Stands in for WARC-Payload-Digest in the record of a chunked response.

The standard's payload is the body without its chunk framing, but warcio checks that field against the framed
bytes, so no value satisfies both. The field is optional; the block digest still covers every byte.
"""

Truncation = Literal["length", "time", "disconnect", "unspecified"]

_GZIP = 16 + zlib_ng.MAX_WBITS
_LEVEL = 6


@dataclass(frozen=True, kw_only=True, slots=True)
class Exchange:
    url: str
    began: datetime
    address: str
    request: bytes
    head: bytes
    """The response's status line and header, with the empty line that ends them."""
    body: IO[bytes]
    """Seekable, with any chunk framing and content encoding still on."""
    chunked: bool = False
    truncated: Truncation | None = None
    fields: Mapping[str, str] = field(default_factory=dict)
    """More for the WARC header of both records."""

    def raw_blocks(self) -> Iterator[bytes]:
        self.body.seek(0)
        while block := self.body.read(BLOCK):
            yield block

    def payload_blocks(self) -> Iterator[bytes]:
        return unchunked(self.raw_blocks()) if self.chunked else self.raw_blocks()


@dataclass(frozen=True, slots=True)
class Written:
    path: Path
    """The open file that holds the exchange."""
    end: int
    """The file is whole if it is cut here."""
    last: bool
    """The file is full, and the next exchange starts another."""
    payload_digest: str
    saved: int = 0
    """For a revisit, the bytes of body that were not stored again."""


class WarcWriter:
    """Fills `PREFIX-TIMESTAMP-SERIAL-TAG.warc.gz.open` files, making each only when it has an exchange.

    The caller decides what counts: it syncs a file, notes `Written.end`, and later hands both to `finish`,
    which drops whatever a crash or a failed write left after that point.
    """

    def __init__(
        self,
        folder: Path,
        prefix: str,
        *,
        tag: str,
        info: Mapping[str, str],
        max_bytes: int,
        serial: int = 0,
        originals: Originals | None = None,
    ) -> None:
        self._originals = originals
        self._folder = folder
        self._prefix = file_prefix(prefix)
        self._tag = tag
        self._info = info
        self._max_bytes = max_bytes
        self._serial = serial
        self._file: FileIO | None = None
        self._warcinfo_id = ""

    def write(self, exchange: Exchange) -> Written:
        """Append the response and its request, in constant memory. After a failure, write no more."""
        length, block_digest, payload_digest = self._measure(exchange)
        file = self._file or self._begin_file()
        response_id = _record_id()
        shared = {
            "WARC-Date": warc_date(exchange.began),
            "WARC-Target-URI": exchange.url,
            "WARC-IP-Address": exchange.address,
            "WARC-Warcinfo-ID": self._warcinfo_id,
            **exchange.fields,
        }
        response = {
            "WARC-Type": "response",
            "WARC-Record-ID": response_id,
            **shared,
            "WARC-Block-Digest": block_digest,
            UNCHUNKED_DIGEST if exchange.chunked else "WARC-Payload-Digest": payload_digest,
            "WARC-Truncated": exchange.truncated or "",
            "Content-Type": "application/http; msgtype=response",
        }
        saved = 0
        if (
            self._originals
            and not exchange.truncated
            and (original := self._originals(payload_digest))
            and (reference := reference_to(original, payload_digest, length - len(exchange.head)))
        ):
            saved = length - len(exchange.head)
            self._append_small(file, {**response, UNCHUNKED_DIGEST: "", **reference}, exchange.head)
        else:
            start = _header(response, length) + exchange.head
            self._append(file, start, exchange.raw_blocks(), _level_for(exchange.body))
        request = {
            "WARC-Type": "request",
            "WARC-Record-ID": _record_id(),
            **shared,
            "WARC-Concurrent-To": response_id,
            "Content-Type": "application/http; msgtype=request",
        }
        self._append_small(file, request, exchange.request)
        end = file.tell()
        written = Written(Path(str(file.name)), end, end >= self._max_bytes, payload_digest, saved)
        if written.last:
            self.close()
        return written

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def _measure(self, exchange: Exchange) -> tuple[int, str, str]:
        length, whole, payload = len(exchange.head), hashlib.sha1(exchange.head), hashlib.sha1()
        for block in exchange.raw_blocks():
            length += len(block)
            whole.update(block)
            if not exchange.chunked:
                payload.update(block)
        if exchange.chunked:
            for block in exchange.payload_blocks():
                payload.update(block)
        return length, _label(whole.digest()), _label(payload.digest())

    def _begin_file(self) -> FileIO:
        now = datetime.now(UTC)
        name = f"{self._prefix}-{timestamp17(now)}-{self._serial:05}-{self._tag}.warc.gz"
        self._file = FileIO(self._folder / f"{name}{OPEN}", "xb")
        sync_folder(self._folder)
        self._serial += 1
        self._warcinfo_id = _record_id()
        warcinfo = {
            "WARC-Type": "warcinfo",
            "WARC-Record-ID": self._warcinfo_id,
            "WARC-Date": warc_date(now),
            "WARC-Filename": name,
            "Content-Type": "application/warc-fields",
        }
        self._append_small(self._file, warcinfo, _fields({"format": "WARC File Format 1.1", **self._info}))
        return self._file

    def _append_small(self, file: FileIO, fields: Mapping[str, str], block: bytes) -> None:
        header = _header({**fields, "WARC-Block-Digest": _label(hashlib.sha1(block).digest())}, len(block))
        _write_all(file, zlib_ng.compress(header + block + b"\r\n\r\n", _LEVEL, _GZIP))

    def _append(self, file: FileIO, start: bytes, blocks: Iterable[bytes], level: int) -> None:
        member = zlib_ng.compressobj(level, zlib_ng.DEFLATED, _GZIP)
        for block in blocks:
            _write_all(file, member.compress(start + block))
            start = b""
        _write_all(file, member.compress(start + b"\r\n\r\n") + member.flush())


def finish(path: Path, end: int) -> None:
    """Cut an open file at `end` and give it its final name, or remove it if that leaves nothing."""
    if end:
        with path.open("r+b") as file:
            file.truncate(end)
            os.fsync(file.fileno())
        path.rename(path.with_name(path.name.removesuffix(OPEN)))
    else:
        path.unlink()
    sync_folder(path.parent)


def end_of_whole_records(path: Path) -> int:
    """Where to cut a file whose sound length was not noted; 0 if no more than its warcinfo is whole."""
    end = records = 0
    member = zlib_ng.decompressobj(_GZIP)
    with path.open("rb") as file:
        # Small reads bound what one of them can inflate to.
        while block := file.read(16 * 1024):
            try:
                member.decompress(block)
            except zlib_ng.error:  # type: ignore[misc]
                break
            if member.eof:
                end = file.seek(-len(member.unused_data), os.SEEK_CUR)
                records += 1
                member = zlib_ng.decompressobj(_GZIP)
    return end if records > 1 else 0


def _level_for(body: IO[bytes]) -> int:
    """Films and archives are the slowest to deflate and do not shrink, so they are only stored."""
    size = body.seek(0, os.SEEK_END)
    if size <= BLOCK:
        return _LEVEL
    for eighth in range(8):
        body.seek(size * eighth // 8)
        sample = body.read(8192)
        if len(zlib_ng.compress(sample, _LEVEL)) < 0.95 * len(sample):
            return _LEVEL
    return zlib_ng.Z_NO_COMPRESSION


def _write_all(file: FileIO, data: bytes) -> None:
    while data:
        data = data[file.write(data) :]


def _fields(fields: Mapping[str, str]) -> bytes:
    return "".join([f"{name}: {value}\r\n" for name, value in fields.items() if value]).encode()


def _header(fields: Mapping[str, str], length: int) -> bytes:
    return b"WARC/1.1\r\n%bContent-Length: %d\r\n\r\n" % (_fields(fields), length)


def _record_id() -> str:
    return f"<urn:uuid:{uuid.uuid4()}>"


def file_prefix(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9._-]+", "-", name).lstrip("._-")[:150] or "harvest"


def timestamp17(time: datetime) -> str:
    return f"{time:%Y%m%d%H%M%S}{time.microsecond // 1000:03}"


def warc_date(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _label(sha1: bytes) -> str:
    return f"sha1:{base64.b32encode(sha1).decode()}"
