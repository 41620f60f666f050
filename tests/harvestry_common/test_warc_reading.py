import gzip
import random

import pytest
from warcio.archiveiterator import ArchiveIterator

from harvestry_common.errors import Malformed
from harvestry_common.warc.http import payload_of, read_http_head, unchunked
from harvestry_common.warc.reader import Fault, record_at, scan
from tests.memory import in_less_memory_than
from tests.warcs import chunked, http_head, overwrite, record, response, three_pages, write_warc

both_forms = pytest.mark.parametrize("name", ["a.warc", "a.warc.gz"])


def payload(found):
    return b"".join(payload_of(read_http_head(found), found.block))


def outline(path):
    """The URL of each readable record, and the offset of each fault."""
    items = scan(path, lambda found: found.url)
    return [item.offset if isinstance(item, Fault) else item.finding for item in items]


def only_payload(tmp_path, written):
    write_warc(tmp_path / "a.warc.gz", written)
    with record_at(tmp_path / "a.warc.gz", 0) as found:
        return payload(found)


@pytest.mark.parametrize(
    "name",
    [
        "warcio/example.warc",
        "warcio/example.warc.gz",
        "warcio/example.arc",
        "warcio/example.arc.gz",
        "warcio/example-wget-bad-target-uri.warc.gz",
        "nas/netarkivet-20081105140044-00002.warc",
        "nas/NAS-20100909163324-00000-mette.kb.dk.warc",
        "pywb/iana.warc.gz",
    ],
)
def test_samples_have_the_records_that_warcio_finds(samples, name):
    with (samples / name).open("rb") as file:
        records = ArchiveIterator(file)
        expected = [
            (records.get_record_offset(), found.rec_type.replace("arc_header", "warcinfo"))
            for found in records
        ]

    assert [(item.offset, item.finding) for item in scan(samples / name, lambda r: r.type)] == expected


@both_forms
def test_any_payload_comes_back_in_order_and_by_offset(tmp_path, name):
    chance = random.Random(1)
    tricky = [b"", b"\r\n\r\n", b"WARC/1.1\r\n", b"\x1f\x8b\x08", bytes(600_000)]
    bodies = [
        chance.choice(tricky) + chance.randbytes(chance.choice([0, 9, 32_700, 70_000])) for _ in range(40)
    ]
    offsets = write_warc(tmp_path / name, *(response("http://a.test/", body) for body in bodies))

    assert [(item.offset, item.finding) for item in scan(tmp_path / name, payload)] == list(
        zip(offsets, bodies, strict=True)
    )
    for offset, body in zip(offsets, bodies, strict=True):
        with record_at(tmp_path / name, offset) as found:
            assert payload(found) == body


@both_forms
def test_a_large_record_is_read_in_little_memory(tmp_path, name):
    write_warc(tmp_path / name, response("http://a.test/", bytes(30_000_000)))

    with in_less_memory_than(4_000_000):
        [item] = scan(
            tmp_path / name, lambda found: sum(map(len, payload_of(read_http_head(found), found.block)))
        )

    assert item.finding == 30_000_000


@both_forms
def test_a_file_cut_anywhere_keeps_its_earlier_records_and_names_the_last(tmp_path, name):
    path = tmp_path / name
    offsets = three_pages(path)
    whole = path.read_bytes()

    for end in range(offsets[2] + 1, len(whole) - 4):
        path.write_bytes(whole[:end])
        assert outline(path) == ["http://a.test/a", "http://a.test/b", offsets[2]]


@both_forms
def test_reading_goes_on_after_a_damaged_record(tmp_path, name):
    offsets = three_pages(tmp_path / name)
    overwrite(tmp_path / name, offsets[1], b"?" * 60)

    assert outline(tmp_path / name) == ["http://a.test/a", offsets[1], "http://a.test/c"]


@both_forms
def test_random_damage_is_reported_and_never_crashes(tmp_path, name):
    path, chance = tmp_path / name, random.Random(2)
    offsets = three_pages(path)
    whole = path.read_bytes()

    for _ in range(300):
        path.write_bytes(whole)
        overwrite(path, chance.randrange(offsets[1] + 10, offsets[2] - 10), chance.randbytes(3))
        found = outline(path)
        assert found[0] == "http://a.test/a"
        assert found[-1] == "http://a.test/c"


def test_a_file_gzipped_as_a_whole_is_refused_with_the_remedy(tmp_path):
    three_pages(tmp_path / "a.warc")
    (tmp_path / "a.warc.gz").write_bytes(gzip.compress((tmp_path / "a.warc").read_bytes()))

    [fault] = scan(tmp_path / "a.warc.gz", payload)

    assert "gunzip" in fault.message


def test_an_offset_with_no_record_names_the_file(tmp_path):
    three_pages(tmp_path / "a.warc.gz")

    with pytest.raises(Malformed, match=r"a\.warc\.gz, offset 7"), record_at(tmp_path / "a.warc.gz", 7):
        pass


@pytest.mark.parametrize(
    ("written", "url"),
    [
        (b"<http://a.test/>", "http://a.test/"),
        (b"http://a.test/x y", "http://a.test/x%20y"),
        (b"http://a.test/caf\xe9", "http://a.test/caf%E9"),
        ("http://a.test/İ\u2013b".encode(), "http://a.test/İ\u2013b"),
        (b"\r\n http://a.test/folded", "http://a.test/folded"),
    ],
)
def test_target_uris_are_read_as_their_writers_meant_them(tmp_path, written, url):
    header = b"WARC/1.0\r\nwarc-target-uri: %s\r\nCONTENT-LENGTH: 0\r\n\r\n\r\n\r\n" % written
    (tmp_path / "a.warc").write_bytes(header)

    assert outline(tmp_path / "a.warc") == [url]


@pytest.mark.parametrize(
    ("line", "url"),
    [
        (b"http://a.test/x y 192.0.2.1 20040101000000 text/html 5", "http://a.test/x%20y"),
        (b"http://a.test/ 192.0.2.1 20040101000000 text/html; charset=x 5", "http://a.test/"),
        (b"http://a.test/ 192.0.2.1 20040101000000 text/html 200 - - 0 a.arc 5", "http://a.test/"),
    ],
)
def test_arc_lines_with_spaces_or_in_version_2_are_read(tmp_path, line, url):
    (tmp_path / "a.arc").write_bytes(line + b"\nhello\n")

    [item] = scan(tmp_path / "a.arc", lambda found: (found.url, found.timestamp, payload(found)))

    assert item.finding == (url, "20040101000000", b"hello")


def test_a_cut_off_arc_is_not_taken_for_a_whole_one(tmp_path, samples):
    (tmp_path / "a.arc").write_bytes((samples / "warcio/example.arc").read_bytes()[:-9])

    assert outline(tmp_path / "a.arc")[1:] == [151]


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (b"2;name=value\r\nhe\r\n3\r\nllo\r\n0\r\nTrailer: x\r\n\r\n", b"hello"),
        (b"2\nhe\n3\nllo\n0\n\n", b"hello"),
        (b"2\r\nhe\r\nff\r\nllo", b"hello"),
        (b"<p>not chunked</p>", b"<p>not chunked</p>"),
        (b"2024\nwas a year", b"2024\nwas a year"),
        (b"3\r\nis not the length", b"3\r\nis not the length"),
    ],
)
def test_a_body_that_says_chunked_is_read_as_its_bytes_show(tmp_path, stored, expected):
    written = response("http://a.test/", stored, headers=["Transfer-Encoding: chunked"])

    assert only_payload(tmp_path, written) == expected


def test_chunks_are_joined_wherever_the_reads_fall():
    chance = random.Random(3)
    for _ in range(100):
        body = chance.randbytes(chance.randrange(1, 5000))
        framed, step = chunked(body, chance.randrange(1, 2000)), chance.randrange(1, 3000)
        assert b"".join(unchunked(framed[at : at + step] for at in range(0, len(framed), step))) == body


def test_interim_responses_are_not_part_of_the_payload(tmp_path):
    block = b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n" + http_head() + b"hello"

    assert only_payload(tmp_path, record("response", "http://a.test/", block)) == b"hello"


def test_a_response_without_a_status_line_is_all_payload(tmp_path):
    assert only_payload(tmp_path, record("response", "http://a.test/", b"<p>\n\nold")) == b"<p>\n\nold"


def test_empty_lines_before_the_status_line_do_not_end_the_head(tmp_path):
    block = b"\r\n\r\n" + http_head() + b"hello"
    header = b"WARC/1.1\r\nWARC-Type: response\r\nContent-Length: %d\r\n\r\n" % len(block)
    (tmp_path / "a.warc").write_bytes(header + block + b"\r\n\r\n")

    with record_at(tmp_path / "a.warc", 0) as found:
        head = read_http_head(found)
        assert (head.status, head.get("content-type")) == (200, "text/html")
        assert (head.raw, b"".join(found.block)) == (block[:-5], b"hello")


def test_an_endless_chunk_line_is_broken_framing_wherever_the_reads_fall():
    framed = b"1" + b" " * 2000 + b"\r\na\r\n0\r\n\r\n"

    assert b"".join(unchunked([framed])) == b"".join(unchunked([framed[:1500], framed[1500:]])) == framed


def test_any_number_of_lengths_beyond_the_end_cost_no_sound_record(tmp_path):
    false_start = b"WARC/1.1\r\nContent-Length: 99999999999\r\n\r\n"
    write_warc(tmp_path / "a.warc", response("http://a.test/", bytes(20_000)))
    (tmp_path / "a.warc").write_bytes((false_start + (tmp_path / "a.warc").read_bytes()) * 200)

    found = outline(tmp_path / "a.warc")

    assert (len(found), found[1::2]) == (400, ["http://a.test/"] * 200)


@pytest.mark.parametrize(
    "content",
    [b"\x1f\x8b\x08\x08" * 50_000, b"WARC/1.1\r\n" * 6000, b"WARC/1.1\r\n" * 6000 + b"\r\n"],
    ids=["gzip names", "endless headers", "headers without a length"],
)
def test_false_starts_that_reach_far_are_not_all_followed(tmp_path, content):
    (tmp_path / "a.warc").write_bytes(content)

    faults = list(scan(tmp_path / "a.warc", payload))

    assert "bytes are not searched" in faults[-1].message
