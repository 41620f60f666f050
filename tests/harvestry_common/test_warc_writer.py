import gzip
import io
import random
import re
from datetime import UTC, datetime

import pytest
from warcio.archiveiterator import ArchiveIterator

from harvestry_common.warc.revisits import IDENTICAL_PAYLOAD, Original
from harvestry_common.warc.validation import faults_in
from harvestry_common.warc.writer import (
    UNCHUNKED_DIGEST,
    Exchange,
    WarcWriter,
    end_of_whole_records,
    finish,
)
from tests.harvest_agent.builtin.crawling import records_in
from tests.memory import in_less_memory_than
from tests.warcs import chunked as in_chunks
from tests.warcs import digest

REQUEST = b"GET / HTTP/1.1\r\nHost: a.test\r\n\r\n"
HEAD = b"HTTP/1.1 200 OK\r\n\r\n"


def exchange(body=b"page", **details):
    usual = {"url": "http://a.test/", "address": "192.0.2.1", "request": REQUEST, "head": HEAD}
    began = datetime(2030, 1, 2, 3, 4, 5, 678901, UTC)
    return Exchange(
        began=began, body=io.BytesIO(body) if isinstance(body, bytes) else body, **usual | details
    )


def new_writer(folder, name="test", max_bytes=10**9, **details):
    return WarcWriter(folder, name, tag="abc", info={"software": "test"}, max_bytes=max_bytes, **details)


def write(folder, exchanges, **details):
    writer = new_writer(folder, **details)
    written = [writer.write(each) for each in exchanges]
    writer.close()
    for path, end in {each.path: each.end for each in written}.items():
        finish(path, end)
    return written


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
        with in_less_memory_than(4 * 2**20):
            write(tmp_path, [exchange(film)])

    assert next(tmp_path.glob("*.warc.gz")).stat().st_size < 2**20
    with next(tmp_path.glob("*.warc.gz")).open("rb") as file:
        assert [record.length for record in ArchiveIterator(file)][1] == len(HEAD) + 64 * 2**20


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


def test_a_revisit_is_written_only_where_it_is_smaller(tmp_path):
    original = Original("http://a.test/first", "2020-01-01T00:00:00.123Z", "<urn:uuid:1>")
    bodies = [b"x" * size for size in range(0, 400, 7)]

    written = write(tmp_path, map(exchange, bodies), name="with", originals=lambda digest: original)
    write(tmp_path, map(exchange, bodies), name="without")

    def sizes(name):
        (path,) = tmp_path.glob(f"{name}-*")
        return [len(each) for each in gzip.decompress(path.read_bytes()).split(b"WARC/1.1\r\n")[2::2]]

    assert {bool(each.saved) for each in written} == {False, True}
    for each, size, full in zip(written, sizes("with"), sizes("without"), strict=True):
        assert size < full if each.saved else size == full


@pytest.mark.parametrize("seed", range(6))
def test_any_exchanges_come_back_from_warcio_through_their_revisits(tmp_path, seed):
    generator = random.Random(seed)
    payloads = [generator.randbytes(generator.choice([0, 9, 600, 5000, 300_000])) for _ in range(10)]

    def any_exchange(number, payload):
        chunked = generator.random() < 0.5
        head = b"HTTP/1.1 200 OK\r\nX-Number: %d\r\n%b\r\n" % (
            number,
            b"Transfer-Encoding: chunked\r\n" * chunked,
        )
        body = in_chunks(payload, generator.randrange(100, 9000)) if chunked else payload
        cut = generator.choice([None, None, None, "time"])
        return exchange(body, url=f"http://a.test/{number}", head=head, chunked=chunked, truncated=cut)

    def captures(name):
        for path in sorted(tmp_path.glob(f"{name}-*")):
            assert not list(faults_in(path))
            with path.open("rb") as file:
                for record in ArchiveIterator(file):
                    if record.rec_type in ("response", "revisit"):
                        yield record.rec_headers, record.http_headers, record.content_stream().read()

    write(tmp_path, [any_exchange(*each) for each in enumerate(payloads[:7])], name="first")
    held = {
        Original(fields["WARC-Target-URI"], fields["WARC-Date"], fields["WARC-Record-ID"]): payload
        for fields, _, payload in captures("first")
    }
    known = {digest(payload): original for original, payload in held.items()}
    sent = generator.choices(payloads, k=30)
    again = [any_exchange(*each) for each in enumerate(sent)]

    written = write(tmp_path, again, name="second", originals=known.get, max_bytes=200_000)

    assert "revisit" in {record.type for record in records_in(tmp_path)}
    for number, (fields, header, payload) in enumerate(captures("second")):
        expected = sent[number] in payloads[:7] and len(sent[number]) > 9 and not again[number].truncated
        assert (fields["WARC-Type"] == "revisit") == expected == bool(written[number].saved)
        assert header["X-Number"] == str(number)
        if expected:
            assert (payload, fields["WARC-Profile"]) == (b"", IDENTICAL_PAYLOAD)
            assert fields["WARC-Payload-Digest"] == digest(sent[number])
            payload = held[tuple(fields[f"WARC-Refers-To{end}"] for end in ("-Target-URI", "-Date", ""))]
        assert payload == sent[number]
    assert number == len(sent) - 1
