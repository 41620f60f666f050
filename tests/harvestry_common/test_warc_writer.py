import gzip
import io
import random
import re
import tracemalloc
from datetime import UTC, datetime

import pytest
from warcio.archiveiterator import ArchiveIterator

from harvestry_common.warc.writer import (
    UNCHUNKED_DIGEST,
    Abandoned,
    Exchange,
    WarcWriter,
    end_of_whole_records,
    finish,
)
from tests.harvest_agent.builtin.crawling import records_in

REQUEST = b"GET / HTTP/1.1\r\nHost: a.test\r\n\r\n"
HEAD = b"HTTP/1.1 200 OK\r\n\r\n"


def exchange(body=b"page", **details):
    usual = {"url": "http://a.test/", "address": "192.0.2.1", "request": REQUEST, "head": HEAD}
    began = datetime(2030, 1, 2, 3, 4, 5, 678901, UTC)
    return Exchange(
        began=began, body=io.BytesIO(body) if isinstance(body, bytes) else body, **usual | details
    )


def new_writer(folder, name="test", max_bytes=10**9):
    return WarcWriter(folder, name, tag="abc", info={"software": "test"}, max_bytes=max_bytes)


def write(folder, exchanges, **details):
    writer = new_writer(folder, **details)
    written = [writer.write(each) for each in exchanges]
    writer.close()
    for path, end in {each.path: each.end for each in written}.items():
        finish(path, end)
    return written


def in_chunks(body, size):
    chunks = [body[start : start + size] for start in range(0, len(body), size)]
    return b"".join(b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""])


def test_an_exchange_becomes_a_response_and_its_request_after_a_warcinfo(tmp_path):
    write(tmp_path, [exchange(truncated="length")], name="../bücher 1")

    warcinfo, response, request = records_in(tmp_path)
    (path,) = tmp_path.iterdir()
    assert re.fullmatch(r"b-cher-1-\d{17}-00000-abc\.warc\.gz", path.name)
    assert gzip.decompress(path.read_bytes()).startswith(b"WARC/1.1\r\n")
    assert warcinfo.fields["WARC-Filename"] == path.name
    assert b"software: test\r\n" in warcinfo.block
    assert (response.block, request.block) == (HEAD + b"page", REQUEST)
    assert response.fields["WARC-Date"] == "2030-01-02T03:04:05.678Z"
    assert response.fields["WARC-Truncated"] == "length"
    assert response.fields["WARC-Warcinfo-ID"] == warcinfo.fields["WARC-Record-ID"]
    assert request.fields["WARC-Concurrent-To"] == response.fields["WARC-Record-ID"]


def test_nothing_written_leaves_no_file(tmp_path):
    new_writer(tmp_path).close()

    assert list(tmp_path.iterdir()) == []


def test_one_body_has_one_payload_digest_however_it_was_chunked(tmp_path):
    body = gzip.compress(b"the same page" * 50)
    head = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n"
    chunked = [exchange(in_chunks(body, size), head=head, chunked=True) for size in (3, 1000)]

    written = write(tmp_path, [exchange(body), *chunked])

    plain, *others = [record.fields for record in records_in(tmp_path) if record.type == "response"]
    digest = plain["WARC-Payload-Digest"]
    assert [fields[UNCHUNKED_DIGEST] for fields in others] == [digest] * 2
    assert [each.payload_digest for each in written] == [digest] * 3


def test_any_bodies_come_back_from_warcio_across_several_files(tmp_path):
    generator = random.Random(5)
    sizes = [0, 1, 256 * 1024, 256 * 1024 + 1, *(generator.randrange(50_000) for _ in range(30))]
    bodies = [generator.randbytes(size) for size in sizes]

    write(tmp_path, map(exchange, bodies), max_bytes=200_000)

    records = records_in(tmp_path)
    assert [record.block for record in records if record.type == "response"] == [HEAD + b for b in bodies]
    assert sum(record.type == "warcinfo" for record in records) == len(list(tmp_path.iterdir())) > 3


def test_a_large_body_is_written_in_constant_memory(tmp_path):
    with (tmp_path / "film").open("w+b") as film:
        film.truncate(64 * 2**20)
        tracemalloc.start()
        try:
            write(tmp_path, [exchange(film)])
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak < 4 * 2**20
    assert next(tmp_path.glob("*.warc.gz")).stat().st_size < 2**20
    with next(tmp_path.glob("*.warc.gz")).open("rb") as file:
        assert [record.length for record in ArchiveIterator(file)][1] == len(HEAD) + 64 * 2**20


def test_after_a_failed_write_nothing_more_is_added_behind_the_damage(tmp_path):
    writer, unreadable = new_writer(tmp_path), io.BytesIO()
    unreadable.close()
    with pytest.raises(ValueError, match="closed file"):
        writer.write(exchange(unreadable))

    with pytest.raises(Abandoned):
        writer.write(exchange())


def test_a_file_cut_anywhere_can_be_made_whole(tmp_path):
    first, _ = write(tmp_path, [exchange(b"one"), exchange(b"two")])
    (path,) = tmp_path.iterdir()
    whole = path.read_bytes()
    for cut in range(0, len(whole), 37):
        path.unlink(missing_ok=True)
        first.path.write_bytes(whole[:cut])

        finish(first.path, end_of_whole_records(first.path))

        blocks = [record.block for record in records_in(tmp_path)][1:]
        assert blocks == [HEAD + b"one", REQUEST, HEAD + b"two"][: len(blocks)]
        assert len(blocks) >= 2 or cut < first.end
