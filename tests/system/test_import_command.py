import json
import sqlite3
import subprocess
from contextlib import closing, suppress

from tests.ports import free_ports
from tests.system.services import HARVESTRY
from tests.waiting import eventually
from tests.warcs import response, three_pages, write_warc


def test_an_import_is_killed_and_continued_and_never_made_twice(background, tmp_path):
    folder, data = tmp_path / "crawl", tmp_path / "data"
    (folder / "part 2").mkdir(parents=True)
    for number in range(12):
        write_warc(folder / f"{number}.warc.gz", response(f"http://a.test/{number}"))
    offsets = three_pages(cut := folder / "part 2" / "cut.warc.gz")
    cut.write_bytes(cut.read_bytes()[:-20])
    (folder / "notes.txt").write_text("Not an archive")
    command = [*HARVESTRY, "import", "crawl", "--name", "Old", "--data", data, "--port", str(free_ports())]

    def run(*options):
        return subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True, timeout=600)

    def files_begun():
        address = f"file:{data}/core/core.sqlite?mode=ro"
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as db:
            return db.execute("SELECT count(*) FROM accession_files").fetchone()[0]
        return 0

    tried = run("--dry-run")
    assert f"crawl/part 2/cut.warc.gz, offset {offsets[2]}: the file is cut off" in tried.stderr
    assert (tried.returncode, data.exists()) == (1, False)

    first = background(*command)
    eventually(lambda: files_begun() > 2, seconds=300, showing=lambda: first.output)
    first.kill()

    done = run("--damaged", "keep", "--json")
    assert "Continuing import 1." in done.stderr
    told = json.loads(done.stdout)
    assert (done.returncode, told["harvest"], told["target"], told["captures"]) == (0, 1, "Old", 14)
    assert told["passed_over"] == ["crawl/notes.txt"]

    again = run("--damaged", "keep")
    assert (again.returncode, files_begun()) == (0, 13)
    assert "Nothing is new" in again.stderr
