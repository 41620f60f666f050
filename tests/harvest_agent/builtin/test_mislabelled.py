"""Documents whose type, coding or status is not what it should be, and which browsers use all the same."""

import gzip
import io
import random
import zlib

import pytest

from harvest_agent.builtin.codings import decoded
from tests.harvest_agent.builtin.crawling import harvest

PAGE = b"<!doctype html><img src=/x.png>"
PACKED = gzip.compress(PAGE)
SHEET, SCRIPT = b"/* a */ p { background: url(/x.png) }", b'new Image().src = "/x.png"'


@pytest.mark.parametrize(
    ("fields", "body"),
    [
        ("Content-Type: unknown/unknown", PAGE),
        ("Content-Type: */*", PAGE),
        ("Content-Type: html", PAGE),
        ("Content-Type: text/html charset=utf-8", PAGE),
        ("Content-Type: text/plain\r\nContent-Type: text/html", PAGE),
        ('Content-Type: text/html; x="a, image/png"', PAGE),
        ("Content-Encoding: gzip", PACKED[:-8] + bytes(8)),
        ("Content-Encoding: gzip", PAGE),
        ("Content-Encoding: gzip, gzip", gzip.compress(PACKED)),
        ("Content-Encoding: gzip\r\nContent-Encoding: gzip", PACKED),
        ("Content-Encoding: gzip, UTF-8", PACKED),
        ("Content-Type: text/plain\r\nRefresh: 0; url=/x.png", b"Your download begins"),
        pytest.param("X: " + "a" * 150_000, PAGE, id="huge field"),
    ],
)
def test_a_page_with_an_odd_header_is_searched(site, tmp_path, fields, body):
    site.page("/", links=["/odd"])
    site.raw("/odd", f"HTTP/1.1 200 OK\r\n{fields}\r\n\r\n".encode() + body)

    harvest(tmp_path, site.url())

    assert site.requested_paths[-1] == "/x.png"


@pytest.mark.parametrize("content_type", ["text/html", "text/plain", None])
@pytest.mark.parametrize("body", [SHEET, SCRIPT, b"<!-- hide\n" + SCRIPT + b"\n//-->"])
def test_a_script_or_style_sheet_of_the_wrong_type_is_searched(site, tmp_path, content_type, body):
    site.page("/", body="<link rel='icon stylesheet' href=made.php>")
    site.file("/made.php", body, content_type=content_type)

    assert harvest(tmp_path, site.url(), guess_links=True).paths == ["/", "/made.php", "/x.png"]


def test_a_style_sheet_in_an_old_character_set_that_it_does_not_name_is_read(site, tmp_path):
    site.page("/", body="<link rel=stylesheet href=a.css>")
    site.file("/a.css", "p { background: url(café.png) }".encode("latin-1"))

    assert harvest(tmp_path, site.url()).paths == ["/", "/a.css", "/caf%C3%A9.png"]


def test_the_error_page_of_a_broken_link_gets_its_requisites_and_leads_no_further(site, tmp_path):
    site.page("/", links=["/gone"], images=["/gone.png"])
    site.page("/gone", status=404, links=["/home"], body="<iframe src=/sorry></iframe><img src=/logo.png>")
    site.page("/sorry", status=404, images=["/no.png"])
    site.page("/gone.png", status=404, images=["/no.png"])

    assert harvest(tmp_path, site.url()).paths == ["/", "/gone", "/gone.png", "/logo.png", "/sorry"]


def test_any_compressed_body_comes_back_however_it_is_cut_into_blocks():
    def named(plain):
        with io.BytesIO() as file:
            with gzip.GzipFile("page.html", "wb", fileobj=file) as packer:
                packer.write(plain)
            return file.getvalue()

    def with_extra_field(plain):
        packed = gzip.compress(plain)
        return packed[:3] + b"\x04" + packed[4:10] + b"\x02\x00ab" + packed[10:]

    packers = [("gzip", gzip.compress), ("gzip", named), ("gzip", with_extra_field)]
    packers += [("deflate", zlib.compress), ("deflate", lambda plain: zlib.compress(plain, wbits=-15))]
    chance = random.Random(4)
    for _ in range(200):
        plain = chance.randbytes(chance.choice([0, 9, 9000])) + bytes(chance.choice([0, 300_000]))
        coding, pack = chance.choice(packers)
        packed, size = pack(plain), chance.choice([1, 10, 5000])
        blocks = (packed[at : at + size] for at in range(0, len(packed), size))

        assert b"".join(decoded(blocks, coding)) == plain
