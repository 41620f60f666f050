"""WARC and ARC files, the HTTP messages in them, and their indexes."""

import gzip
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from unittest.mock import patch

from fuzzing import Target, chance_of, cut, words
from harvestry_common import cdxj
from harvestry_common.errors import Malformed
from harvestry_common.warc import streams, writer
from harvestry_common.warc.digests import comparable, digest_of
from harvestry_common.warc.http import payload_of, read_http_head, unchunked
from harvestry_common.warc.reader import Scanned, record_at, scan
from harvestry_common.warc.records import Record
from harvestry_common.warc.validation import faults_in

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n"
CHUNKED_HEAD = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
CHUNKS = b"2;a=b\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n"
HTTP_WORDS = "\r\n \r\n\r\n \n\n \n· HTTP/1.1·100·\r\n\r\n ICY·200 0\r\n 1\r\na\r\n ffffffffffffffff ; · "


@contextmanager
def file_of(content: bytes) -> Iterator[Path]:
    with NamedTemporaryFile(buffering=0) as file:
        file.write(content)
        yield Path(file.name)


def contents(record: Record) -> tuple[object, ...]:
    head = read_http_head(record)
    payload = b"".join(payload_of(head, record.block))
    return record.url, record.timestamp, head and (head.status, head.headers()), payload


def records_in(path: Path) -> list[Scanned]:
    return [item for item in scan(path, contents) if isinstance(item, Scanned)]


def check_archive(data: bytes) -> None:
    """Half the inputs are gzipped record by record first, or few would get past the checksum."""
    chance = chance_of(data)
    if chance.random() < 0.5:
        members = re.split(rb"(?<=\n)(?=WARC/|http:)", data)
        data = b"".join(gzip.compress(member, 1, mtime=0) for member in members)
    with file_of(data) as path:
        records = records_in(path)
        with patch.object(streams, "READ_SIZE", chance.randint(20, 200) + len(data) // 40):
            assert records_in(path) == records
        offsets = [item.offset for item in records]
        assert offsets == sorted(set(offsets))
        for item in records[:5]:
            assert item.offset + item.length <= len(data)
            with record_at(path, item.offset) as record:
                assert contents(record) == item.finding
        faults, index = list(faults_in(path)), BytesIO()
        assert all(0 <= fault.offset <= len(data) for fault in faults)
        try:
            cdxj.write_index([path], index)
        except Malformed:
            assert faults, "it is valid, yet cannot be indexed"
    lines = index.getvalue().splitlines(keepends=True)
    assert lines == sorted(lines)
    with file_of(index.getvalue()) as path:
        entries = list(cdxj.read_index(path))
    assert len(entries) == len(lines)
    assert all(comparable(comparable(each.digest)) == comparable(each.digest) for each in entries)


def record(kind: str, block: bytes, fields: str = "") -> bytes:
    return (
        f"WARC/1.1\r\nWARC-Type: {kind}\r\nWARC-Record-ID: <u:1>\r\nWARC-Date: 2020-06-01T12:00:00Z\r\n"
        f"WARC-Target-URI: http://a.test/\r\n{fields}Content-Length: {len(block)}\r\n\r\n"
    ).encode() + (block + b"\r\n\r\n")


def archive_seeds() -> list[bytes]:
    payload = f"WARC-Payload-Digest: {digest_of([b'hello'])}\r\n"
    response, request = record("response", HEAD + b"hello"), record("request", b"GET / HTTP/1.1\r\n\r\n")
    arc = b"http://a.test/ 192.0.2.1 20040101000000 text/html %d\n%bhello\n" % (len(HEAD) + 5, HEAD)
    return [
        response + request,
        record("response", CHUNKED_HEAD + CHUNKS, payload),
        record("revisit", HEAD, f"{payload}WARC-Profile: p\r\n"),
        record("resource", b"x", f"WARC-Block-Digest: md5:{digest_of([b'x'], 'md5').value.hex()}\r\n"),
        b"filedesc://a.arc 0.0.0.0 20040101000000 text/plain 6\n1 0 a\n\n" + arc + arc,
        gzip.compress(request, mtime=0) + gzip.compress(response, 0, mtime=0),
    ]


WARC = Target(
    check_archive,
    archive_seeds,
    [
        streams.GZIP_MAGIC,
        *words(
            f"{HTTP_WORDS} WARC/1.0\r\n Content-Length:·0\r\n\r\n 99999999999 WARC-Type:·metadata\r\n "
            "< > ² İ WARC-Segment-Number:·1\r\n WARC-Block-Digest:· sha256: shake_128: = 0000-00-00 "
            "\ndns:a·1· BZh application/warc-fields ·20040101000000· Transfer-Encoding:·chunked\r\n"
        ),
    ],
)


def check_exchange(data: bytes) -> None:
    """Any body, written as the crawler writes it, is valid and comes back the same."""
    chance = chance_of(data)
    assert b"".join(unchunked(cut(data, chance))) == b"".join(unchunked([data]))
    chunked = chance.random() < 0.5
    framed = b"".join(b"%x\r\n%b\r\n" % (len(piece), piece) for piece in cut(data, chance)) + b"0\r\n\r\n"
    # Browsers pass over line ends before the status line.
    head = b"\r\n" * chance.randrange(3) + (CHUNKED_HEAD if chunked else HEAD)
    exchange = writer.Exchange(
        url="http://a.test/",
        began=datetime(2020, 1, 1, tzinfo=UTC),
        address="192.0.2.1",
        request=b"GET / HTTP/1.1\r\n\r\n",
        head=head,
        body=BytesIO(framed if chunked else data),
        chunked=chunked,
    )
    with TemporaryDirectory() as folder, patch.object(writer, "sync_folder", lambda _: None):
        written = writer.WarcWriter(Path(folder), "a", tag="t", info={}, max_bytes=1).write(exchange)
        assert not list(faults_in(written.path))
        assert records_in(written.path)[1].finding[-1] == data
        assert writer.end_of_whole_records(written.path) == written.end
    assert written.payload_digest == str(digest_of([data]))


EXCHANGE = Target(check_exchange, lambda: [b"", CHUNKS, HEAD, record("resource", b"x")], words(HTTP_WORDS))


def check_index(data: bytes) -> None:
    entries: list[cdxj.Entry] = []
    with file_of(data) as path, suppress(Malformed):
        entries.extend(cdxj.read_index(path))
    assert all(re.fullmatch("[0-9]{14}", each.timestamp) for each in entries)
    assert all(min(each.offset, each.length) >= 0 for each in entries)
    with file_of(b"".join(cdxj.line_of(each, '"a"') for each in entries)) as path:
        assert list(cdxj.read_index(path)) == [each._replace(status=each.status or None) for each in entries]


CDXJ = Target(
    check_index,
    lambda: [
        b'test,a)/ 20200601120000 {"url": "http://a.test/", "mime": "text/html", "status": "200", '
        b'"digest": "sha1:A", "length": 10, "offset": "0"}\n'
    ],
    words('null 1e999 NaN - [ ] {} \\ud800 ٣ _ ,"url":1 ,"mime":[] ,"offset":1e999 ,"status":"-" \n'),
)
