"""Harvestry as installed outside the checkout harvests a real site: the Python manual."""

import io
import os
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import pytest
from lxml import etree
from PIL import Image, ImageChops
from warcio import ArchiveIterator

from tests.bags import schema_at
from tests.conftest import program
from tests.ports import accepts, free_ports
from tests.system.installing import ROOT, offline, prepared_python
from tests.waiting import eventually

pytestmark = pytest.mark.whole_chromium

MANUAL = Path("/usr/share/doc/python3.11/html")
PAGES_COMPARED = ["index.html", "tutorial/introduction.html", "library/turtle.html"]


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def manual():
    if not (MANUAL / "index.html").exists():
        pytest.skip("the manual is not installed (Debian's python3.11-doc; scripts/test --all installs it)")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=MANUAL)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def mirrored(manual, tmp_path_factory):
    """What wget gets, by URL."""
    folder = tmp_path_factory.mktemp("wget")
    options = ["--mirror", "--page-requisites", "--no-host-directories", "--no-proxy", "--quiet"]
    # 8 is for links that the manual itself has broken.
    assert subprocess.run([program("wget", "wget"), *options, manual], cwd=folder).returncode in (0, 8)
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert len(files) > 500
    return {f"{manual}{path.relative_to(folder)}": path.read_bytes() for path in files}


def install(version, source, folder):
    python = prepared_python(version)
    run = partial(subprocess.run, check=True, cwd=folder, env=os.environ | offline(python))
    run([python, "-m", "venv", "installed"])
    pip = folder / "installed/bin/pip"
    if source == "wheel":
        run([pip, "wheel", "--quiet", "--no-deps", ROOT])
        run([pip, "install", "--quiet", *folder.glob("harvestry-*.whl")])
    else:
        program("git", "git")
        run([pip, "install", "--quiet", f"git+{ROOT.as_uri()}"])
    assert list(folder.glob(f"installed/lib/python{version}/site-packages/webapp/templates/base.html"))
    return folder / "installed/bin/harvestry"


def bodies_in(warc):
    with warc.open("rb") as file:
        return {
            unquote(record.rec_headers["WARC-Target-URI"]): record.content_stream().read()
            for record in ArchiveIterator(file)
            if record.rec_type == "response"
        }


def picture(page, url):
    page.goto(url, wait_until="networkidle")
    shots = [page.screenshot()]

    def settled():
        shots.append(page.screenshot())
        return shots[-1] == shots[-2]

    eventually(settled)
    return Image.open(io.BytesIO(shots[-1])).convert("RGB")


@pytest.mark.parametrize("version", ["3.11", "3.13"])
def test_a_wheel_and_a_git_url_install_the_same_files_and_need_the_same_libraries(version, tmp_path):
    """So the harvest below, once on each Python, holds for both ways of installing there."""
    python = prepared_python(version)
    run = partial(subprocess.run, check=True, cwd=tmp_path, env=os.environ | offline(python))
    run([program("git", "git"), "clone", "--quiet", ROOT.as_uri(), "--depth", "1", "clone"])
    pip = [python, "-m", "pip", "--quiet"]
    run([*pip, "wheel", "--no-deps", "./clone"])
    [wheel] = tmp_path.glob("harvestry-*.whl")

    def installed(source, folder):
        run([*pip, "install", "--no-deps", "--no-compile", "--target", folder, source])
        # These two say where it came from.
        files = [each for each in folder.rglob("*") if each.name not in ("direct_url.json", "RECORD")]
        return {str(each.relative_to(folder)): each.read_bytes() for each in files if each.is_file()}

    from_wheel = installed(wheel, tmp_path / "wheel")

    assert {"bin/harvestry", "webapp/templates/base.html"} < set(from_wheel)
    assert installed(f"git+{ROOT.as_uri()}", tmp_path / "git") == from_wheel


@pytest.mark.timeout(600)
@pytest.mark.parametrize(("version", "source"), [("3.11", "wheel"), ("3.13", "git URL")])
def test_the_python_manual_is_harvested_archived_and_replayed(
    version, source, manual, mirrored, schemas, browser, background, tmp_path, monkeypatch
):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "")
    harvestry = install(version, source, tmp_path)
    port = free_ports()
    settings = ["--set", "politeness=none", "--set", "offsite=no"]

    command = background(harvestry, "harvest", manual, *settings, "--archive", "out", "--port", port)

    assert command.process.wait(300) == 0
    assert "Traceback" not in command.output
    assert "Warning" not in command.output
    [bag] = (tmp_path / "out").iterdir()
    [warc] = bag.rglob("*.warc.gz")
    captured = bodies_in(warc)
    assert [url for url, body in mirrored.items() if captured.get(url) != body] == []
    tools = Path(sys.executable).parent
    subprocess.run([tools / "warcio", "check", warc], check=True)
    subprocess.run([sys.executable, "-m", "bagit", "--validate", "--quiet", bag], check=True)
    [mets] = bag.rglob("METS*.xml")
    schema_at(schemas / "mets.xsd").assertValid(etree.parse(mets))

    background(harvestry, "replay", warc, "--port", port)
    eventually(lambda: accepts(port))
    with browser.new_page(viewport={"width": 1280, "height": 2000}) as page:
        for name in PAGES_COMPARED:
            original = picture(page, f"{manual}{name}")
            replayed = picture(page, f"http://127.0.0.1:{port}/2mp_/{manual}{name}")
            assert len(original.getcolors(2**24)) > 100
            assert ImageChops.difference(original, replayed).getbbox() is None, name
