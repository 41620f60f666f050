"""`harvestry wacz`, and the viewers' side of `harvestry replay`."""

import json
import subprocess
import zipfile
from contextlib import closing

import pytest
import requests

from harvestry.commands import wacz
from harvestry_common.errors import Conflict, Invalid, Malformed, NotFound
from tests.peers import wacz_is_valid
from tests.ports import free_ports
from tests.system.services import HARVESTRY, Command
from tests.warcs import digest, http_head, response, revisit, three_pages, write_warc


@pytest.fixture
def warc(tmp_path):
    three_pages(tmp_path / "a.warc.gz")
    return tmp_path / "a.warc.gz"


def test_files_with_awkward_names_are_packed_as_a_valid_wacz(tmp_path, warc):
    (tmp_path / "more").mkdir()
    others = [tmp_path / "more/A.warc.gz", tmp_path / "Māori site.warc"]
    write_warc(others[0], revisit("http://a.test/d", digest(b"elsewhere"), head=http_head()))
    write_warc(others[1], response("http://a.test/e"))
    command = [*HARVESTRY, "wacz", warc, *others, "--out", "site.wacz", "--title", "Māori"]

    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)

    assert "Packed 5 captures" in done.stderr and "lack the originals of 1 revisit" in done.stderr
    package = json.loads(zipfile.ZipFile(tmp_path / "site.wacz").read("datapackage.json"))
    assert package["title"] == "Māori"
    assert len({each["name"] for each in package["resources"] if each["path"].startswith("archive/")}) == 3
    assert wacz_is_valid(tmp_path / "site.wacz")


def test_another_crawlers_file_is_packed_and_an_arc_file_is_refused(tmp_path, samples):
    wacz.run([samples / "pywb/iana.warc.gz"], tmp_path / "iana.wacz", None)

    assert wacz_is_valid(tmp_path / "iana.wacz")
    with pytest.raises(Invalid, match="warcio recompress"):
        wacz.run([next(samples.rglob("example.arc"))], tmp_path / "arc.wacz", None)


def test_a_cut_off_file_is_packed_as_far_as_it_goes_and_the_command_fails(tmp_path, warc):
    warc.write_bytes(warc.read_bytes()[:-20])

    with pytest.raises(Malformed, match=r"^a\.warc\.gz, offset \d+.*lists the readable records"):
        wacz.run([warc], tmp_path / "a.wacz", None)

    assert len(zipfile.ZipFile(tmp_path / "a.wacz").read("pages/pages.jsonl").splitlines()) == 3


def test_what_cannot_be_packed_is_refused_and_nothing_is_overwritten(tmp_path, warc):
    (tmp_path / "mine.wacz").write_text("mine")
    (empty := tmp_path / "empty.warc").touch()

    for files, out, error, words in [
        ([warc], "a.zip", Invalid, "end .* with .wacz"),
        ([warc], "mine.wacz", Conflict, "exists already"),
        ([warc], "absent/a.wacz", NotFound, "no folder"),
        ([empty], "a.wacz", NotFound, "nothing to pack"),
    ]:
        with pytest.raises(error, match=words):
            wacz.run(files, tmp_path / out, None)

    assert [(path.name, path.read_text()) for path in tmp_path.rglob("*.wacz*")] == [("mine.wacz", "mine")]


def test_replay_serves_cdx_ranges_and_the_proxy_without_a_grant(tmp_path, warc):
    port = free_ports()
    base = f"http://127.0.0.1:{port}"
    command = Command(
        [*HARVESTRY, "replay", warc, "--port", port, "--proxy-port", port + 1], tmp_path / "log"
    )
    try:
        command.wait_for("--ignore-certificate-errors-spki-list=")
        with closing(requests.Session()) as client:
            client.trust_env = False
            line = client.get(f"{base}/cdx?url=a.test/b&output=json").json()
            part = client.get(
                f"{base}/warcs/{line['filename']}", headers={"Range": f"bytes={line['offset']}-"}
            )
            assert part.content == warc.read_bytes()[int(line["offset"]) :][: int(line["length"])]
            from_a_page = {"Referer": f"{base}/2020mp_/http://a.test/b"}
            escaped = client.get(f"{base}/cdx", headers=from_a_page, allow_redirects=False)
            assert escaped.headers["Location"] == "/2020mp_/http://a.test/cdx"
            (tmp_path / "trusted.pem").write_bytes(client.get(f"{base}/proxy-authority.pem").content)
            client.verify, client.proxies = tmp_path / "trusted.pem", {"all": f"http://127.0.0.1:{port + 1}"}
            assert client.get("https://a.test/c").text == "<p>page c</p>"
    finally:
        command.kill()
