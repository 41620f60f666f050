"""Bodies whose content encoding is damaged or untrue. test_captures.py replays sound ones."""

import gzip

import pytest

from digital_asset_store.replay.encodings import decoded


def read(packed, encoding, step):
    return b"".join(decoded((packed[at : at + step] for at in range(0, len(packed), step)), encoding))


@pytest.mark.parametrize("step", [1, 10_000])
def test_a_gzipped_body_with_a_wrong_checksum_is_still_read(step):
    assert read(gzip.compress(b"<p>Hello</p>")[:-8] + bytes(8), "gzip", step) == b"<p>Hello</p>"


def test_a_body_that_is_found_late_not_to_be_encoded_is_passed_on_whole():
    body = b"\x1f\x8b\x08\x08" + b"name" * 1000 + b"\0\xff and the rest" * 100

    assert read(body, "gzip", 100) == body
