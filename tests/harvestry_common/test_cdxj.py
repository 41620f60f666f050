import json
import random
from io import BytesIO

import pytest

from harvestry_common.cdxj import entries_in, read_index, write_index
from harvestry_common.errors import Malformed
from harvestry_common.warc.digests import comparable
from tests.warcs import digest, overwrite, record, response, three_pages, write_warc


def index_of(*paths, **options):
    out = BytesIO()
    count = write_index(paths, out, **options)
    assert count == out.getvalue().count(b"\n")
    return out.getvalue()


def parsed(index):
    lines = (line.split(" ", 2) for line in index.decode().splitlines())
    return [{"key": key, "timestamp": timestamp, **json.loads(rest)} for key, timestamp, rest in lines]


@pytest.mark.parametrize(
    ("index", "archives"),
    [
        ("iana.cdxj", "iana.warc.gz"),
        ("dupes.cdxj", "dupes.warc.gz"),
        ("url-agnost-example.cdxj", "example-url-agnostic-*"),
    ],
)
def test_the_samples_give_their_published_indexes(samples, index, archives):
    def places(content):
        names = "key", "timestamp", "url", "offset", "length", "filename"
        return [[line[name] for name in names] for line in parsed(content)]

    ours = index_of(*(samples / "pywb").glob(archives))

    assert places(ours) == places((samples / "pywb" / index).read_bytes())


def test_a_line_describes_its_record(tmp_path):
    url = 'http://www.a.test/"é"'
    write_warc(tmp_path / "a.warc.gz", response(url, b"gone", status=404, mime="text/plain; charset=utf-8"))

    assert parsed(index_of(tmp_path / "a.warc.gz")) == [
        {
            "key": 'test,a)/"%c3%a9"',
            "timestamp": "20200601120000",
            "url": url,
            "mime": "text/plain",
            "status": "404",
            "digest": digest(b"gone"),
            "length": str((tmp_path / "a.warc.gz").stat().st_size),
            "offset": "0",
            "filename": "a.warc.gz",
        }
    ]


def test_an_arc_record_gets_the_digest_that_a_warc_would_state(samples):
    [line] = parsed(index_of(samples / "warcio/example.arc"))

    assert line["digest"] == "sha1:B2LTWWPUOYAH7UIPQ7ZUPQ4VMBSVC36A"
    assert (line["offset"], line["length"]) == ("151", "1656")


def test_spaces_in_an_arc_url_are_indexed_escaped(samples):
    [line] = parsed(index_of(samples / "warcio/example-space-in-url.arc"))

    assert "Examples%20From%20The%20Live%20Web" in line["url"]


def test_requests_and_crawlers_notes_have_no_line(tmp_path):
    write_warc(
        tmp_path / "a.warc",
        record("request", "http://a.test/", b"GET / HTTP/1.1\r\n\r\n"),
        record("metadata", "http://a.test/", b"via: x\r\n", content_type="application/warc-fields"),
        record("resource", "http://a.test/r", b"x", content_type="text/plain", Date="2020-06-01T12:00:00.5Z"),
    )

    [line] = parsed(index_of(tmp_path / "a.warc"))

    assert (line["url"], line["timestamp"]) == ("http://a.test/r", "20200601120000")


@pytest.mark.parametrize("run_bytes", [1, 2000])
def test_an_index_too_large_for_memory_comes_out_the_same(tmp_path, run_bytes):
    chance = random.Random(1)
    paths = [tmp_path / "a.warc", tmp_path / "b.warc.gz"]
    for path in paths:
        write_warc(path, *(response(f"http://a.test/{chance.randrange(99)}") for _ in range(100)))

    lines = index_of(*paths, run_bytes=run_bytes).splitlines()

    assert len(lines) == 200
    assert lines == sorted(index_of(*paths).splitlines())


def test_damage_is_raised_after_every_readable_record_has_its_line(tmp_path):
    damaged, sound, out = tmp_path / "damaged.warc.gz", tmp_path / "sound.warc.gz", BytesIO()
    offsets = three_pages(damaged)
    three_pages(sound)
    overwrite(damaged, offsets[1] + 30, b"?" * 20)

    with pytest.raises(Malformed, match=rf"damaged\.warc\.gz, offset {offsets[1]}:"):
        write_index([damaged, sound], out)

    assert [line["url"][-1] for line in parsed(out.getvalue())] == list("aabcc")


def test_an_index_reads_back_as_the_entries_that_made_it(tmp_path, samples):
    (tmp_path / "a.cdxj").write_bytes(index_of(samples / "pywb/dupes.warc.gz"))

    assert list(read_index(tmp_path / "a.cdxj")) == sorted(entries_in(samples / "pywb/dupes.warc.gz"))


@pytest.mark.parametrize(
    "line",
    [
        '20200601120000 {"url": "u", "length": 1e999, "offset": 0}',
        '20200601120000 {"url": "u", "length": 1, "offset": -1}',
        '20200601120000 {"url": 1, "length": 1, "offset": 0}',
        '20200601120000 {"url": "u", "mime": [], "length": 1, "offset": 0}',
        '-2020 {"url": "u", "length": 1, "offset": 0}',
        "20200601120000 " + "[" * 100_000,
    ],
    ids=range(6),
)
def test_a_line_with_values_of_the_wrong_kind_is_refused(tmp_path, line):
    (tmp_path / "a.cdxj").write_text(f"test,a)/ {line}\n")

    with pytest.raises(Malformed, match="line 1"):
        list(read_index(tmp_path / "a.cdxj"))


def test_a_labelled_digest_of_32_characters_is_not_taken_for_a_bare_one():
    assert comparable("sha1:2jmj7l5rSw0yVb/vlWAYkK/YBwk") == digest(b"")
