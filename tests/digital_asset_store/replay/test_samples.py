"""The public sample archives, with warcio as the judge of what they hold."""

import re

import pytest
from warcio import ArchiveIterator

from harvestry_common.cdxj import entries_in
from tests.warcs import digest

SOUND = [
    "pywb/iana.warc.gz",
    "nas/NAS-20100909163324-00000-mette.kb.dk.warc",
    "nas/netarkivet-20081105140044-00002.warc",
    *(f"warcio/example{ending}" for ending in (".arc", ".arc.gz", ".warc", ".warc.gz", "-resource.warc.gz")),
    "warcio/example-iana.org-chunked.warc",
    "warcio/example-space-in-url.arc",
    "warcio/example-wget-bad-target-uri.warc.gz",
    "warcio/post-test.warc.gz",
]


def captures_in(path):
    with path.open("rb") as file:
        for record in ArchiveIterator(file, arc2warc=True):
            url = record.rec_headers.get("WARC-Target-URI", "").replace(" ", "%20")
            if record.rec_type in ("response", "resource") and url.startswith("http"):
                timestamp = re.sub(r"\D", "", record.rec_headers["WARC-Date"])[:14]
                status = int(record.http_headers.get_statuscode()) if record.http_headers else 200
                yield timestamp, url, status, record.content_stream().read()


@pytest.mark.parametrize("name", SOUND)
def test_every_sound_sample_replays_with_nothing_taken_out(replay, samples, name):
    client = replay(files=[samples / name])
    captures = [capture for capture in captures_in(samples / name) if not 300 <= capture[2] < 400]

    assert captures
    for timestamp, url, status, body in captures:
        answer = client.get(f"/{timestamp}mp_/{url}", Sec_Fetch_Dest="iframe")
        rest = iter(answer.body)
        assert answer.status == status, url
        assert all(byte in rest for byte in body), url


@pytest.mark.parametrize(
    "names", [("iana", "dupes"), ("example-url-agnostic-orig", "example-url-agnostic-revisit")]
)
def test_every_revisit_in_the_samples_has_its_payload(replay, samples, names):
    files = [samples / f"pywb/{name}.warc.gz" for name in names]
    client = replay(files=files)
    revisits = [entry for path in files for entry in entries_in(path) if entry.mime == "warc/revisit"]

    assert revisits
    for entry in revisits:
        answer = client.get(f"/{entry.timestamp}id_/{entry.url}")
        assert answer.status != 200 or digest(answer.body) == entry.digest, entry
        assert answer.status < 400, entry


def test_every_successful_capture_in_the_samples_has_its_payload(replay, samples):
    files = [
        *samples.glob("pywb/*.warc.gz"),
        *samples.glob("nas/NAS*.warc"),
        samples / "warcio/example.arc.gz",
    ]
    client = replay(files=files)
    entries = [entry for path in files for entry in entries_in(path) if entry.status == 200]

    assert len(entries) > 150
    for entry in entries:
        assert digest(client.get(f"/{entry.timestamp}id_/{entry.url}").body) == entry.digest, entry
        assert client.get(f"/{entry.timestamp}mp_/{entry.url}").status == 200


@pytest.mark.parametrize(
    "name", ["example.arc", "example-space-in-url.arc", "example.warc.gz", "example-iana.org-chunked.warc"]
)
def test_the_home_page_leads_to_a_samples_first_page(replay, samples, name):
    client = replay(files=[samples / "warcio" / name])

    start = re.search(r'<li><a href="/(\d+)/([^"]+)"', client.get("/").body.decode())
    page = client.get(f"/{start[1]}mp_/{start[2].replace('&amp;', '&')}")

    assert page.body.lower().startswith(b"<!doctype html>")
