import base64
import bz2
import gzip
import hashlib
import lzma
import zipfile

import pytest

from harvestry_common.warc.validation import faults_in
from tests.warcs import chunked, digest, overwrite, response, revisit, three_pages, write_warc

DAMAGED_SAMPLES = {
    "example-digest.warc": {0},
    "example-trunc.warc": {1197},
    "example-bad-non-chunked.warc.gz": {0},
    "example-space-in-url.arc": {151},
}


def messages(tmp_path, *records):
    write_warc(tmp_path / "a.warc.gz", *records)
    return [fault.message for fault in faults_in(tmp_path / "a.warc.gz")]


def test_only_the_damaged_samples_have_faults(samples):
    found = {path.name: {fault.offset for fault in faults_in(path)} for path in samples.glob("*/*.*arc*")}

    assert len(found) > 15
    assert {name: offsets for name, offsets in found.items() if offsets} == DAMAGED_SAMPLES


@pytest.mark.parametrize("label", ["md5", "sha1", "SHA-1", "sha256", "sha512", "sha3-256", "blake2b"])
@pytest.mark.parametrize(
    "spell", [base64.b16encode, base64.b32encode, base64.b64encode, base64.urlsafe_b64encode]
)
def test_digests_are_checked_in_any_algorithm_and_spelling(tmp_path, label, spell):
    algorithm = {"SHA-1": "sha1", "sha3-256": "sha3_256"}.get(label, label)
    stated = f"{label}:{spell(hashlib.new(algorithm, b'right').digest()).decode()}"

    assert messages(tmp_path, response("http://a.test/", b"right", Payload_Digest=stated)) == []
    [fault] = messages(tmp_path, response("http://a.test/", b"wrong", Payload_Digest=stated))
    assert f"payload digest is stated as {stated}" in fault


def test_a_chunked_body_may_be_digested_with_or_without_its_framing(tmp_path):
    body = gzip.compress(b"hello" * 100)
    framed = chunked(body, 7)

    def stating(content):
        headers = ["Transfer-Encoding: chunked", "Content-Encoding: gzip"]
        return response("http://a.test/", framed, headers=headers, Payload_Digest=digest(content))

    assert messages(tmp_path, stating(body), stating(framed)) == []
    assert len(messages(tmp_path, stating(b"hello" * 100))) == 1


def test_a_revisit_need_not_hold_the_payload_that_it_names(tmp_path):
    assert messages(tmp_path, revisit("http://a.test/", digest(b"elsewhere"))) == []


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"Record_ID": None}, "no WARC-Record-ID"),
        ({"Target_URI": None}, "no WARC-Target-URI"),
        ({"Date": "2020-02-31T00:00:00Z"}, "not a valid date"),
        ({"Date": "yesterday"}, "not a valid date"),
        ({"Payload_Digest": "crc99:ABCD"}, "algorithm is unknown"),
        ({"Payload_Digest": "sha1:ABCD"}, "not a sha1 value"),
        ({"Block_Digest": digest(b"other")}, "block digest"),
        ({"Note": "one\r\nstray line"}, "not a named field"),
    ],
)
def test_a_missing_or_wrong_field_is_named(tmp_path, fields, complaint):
    [message] = messages(tmp_path, response("http://a.test/", **fields))

    assert complaint in message


def test_each_altered_record_is_named_by_its_offset(tmp_path):
    path = tmp_path / "a.warc"
    offsets = three_pages(path)
    path.write_bytes(path.read_bytes().replace(b"page a", b"page x").replace(b"page c", b"page x"))

    assert {fault.offset for fault in faults_in(path)} == {offsets[0], offsets[2]}


@pytest.mark.parametrize("name", ["a.warc", "a.warc.gz"])
@pytest.mark.parametrize("lost", [1, 4, 8, 20])
def test_a_file_less_its_last_bytes_fails_at_its_last_record(tmp_path, name, lost):
    path = tmp_path / name
    offsets = three_pages(path)
    path.write_bytes(path.read_bytes()[:-lost])

    assert [fault.offset for fault in faults_in(path)] == [offsets[2]]


def test_a_wrong_gzip_checksum_is_a_fault(tmp_path):
    offsets = three_pages(tmp_path / "a.warc.gz")
    overwrite(tmp_path / "a.warc.gz", offsets[1] - 8, bytes(4))

    assert [fault.offset for fault in faults_in(tmp_path / "a.warc.gz")] == [0]


@pytest.mark.parametrize("name", ["a.warc", "a.warc.gz"])
def test_bytes_after_the_last_record_are_a_fault(tmp_path, name):
    three_pages(tmp_path / name)
    end = (tmp_path / name).stat().st_size
    overwrite(tmp_path / name, end, bytes(100))

    assert [fault.offset for fault in faults_in(tmp_path / name)] == [end]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "empty"),
        (b"\r\n", "empty"),
        (gzip.compress(b"", mtime=0), "empty"),
        (b"<html>Not found</html>\n", "not a WARC or ARC file"),
        (gzip.compress(b"some text\n", mtime=0), "no WARC or ARC record"),
        (bz2.compress(b"WARC/1.1"), "compressed with bzip2"),
        (lzma.compress(b"WARC/1.1"), "compressed with xz"),
    ],
)
def test_a_file_that_is_no_archive_is_a_fault(tmp_path, content, complaint):
    (tmp_path / "a.warc").write_bytes(content)

    [fault] = faults_in(tmp_path / "a.warc")

    assert fault.offset == 0
    assert complaint in fault.message


@pytest.mark.parametrize("inner", ["a.warc", "a.warc.gz"])
def test_a_wacz_is_refused_with_the_remedy_and_not_searched_for_records(tmp_path, inner):
    three_pages(tmp_path / inner)
    with zipfile.ZipFile(tmp_path / "a.wacz", "w") as wacz:
        wacz.write(tmp_path / inner, f"archive/{inner}")

    [fault] = faults_in(tmp_path / "a.wacz")

    assert "it is a WACZ or ZIP file. Unpack it" in fault.message
