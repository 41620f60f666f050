import os
import pty
import subprocess
import sys

import pytest

from harvestry.commands import index
from harvestry_common.errors import HarvestryError
from tests.warcs import three_pages

INDEX = [sys.executable, "-m", "harvestry", "index"]


def test_the_lines_of_all_files_are_sorted_together_and_each_file_counts_once(tmp_path, capfd):
    first, second = tmp_path / "1.warc", tmp_path / "2 é.warc.gz"
    three_pages(first)
    three_pages(second)

    index.run([first, second, first])

    out, err = capfd.readouterr()
    assert [line.split()[0] for line in out.splitlines()] == [f"test,a)/{name}" for name in "aabbcc"]
    assert err == ""


def test_a_cut_off_file_fails_in_one_line_after_its_readable_records(tmp_path):
    path = tmp_path / "a.warc.gz"
    offsets = three_pages(path)
    path.write_bytes(path.read_bytes()[:-20])

    done = subprocess.run([*INDEX, path], capture_output=True, text=True)

    assert done.returncode == 1
    assert len(done.stdout.splitlines()) == 2
    [message] = done.stderr.splitlines()
    assert f"{path}, offset {offsets[2]}" in message


@pytest.mark.parametrize(("name", "complaint"), [("missing.warc", "no file"), (".", "is a folder")])
def test_a_wrong_name_is_refused_before_anything_is_printed(tmp_path, capfd, name, complaint):
    three_pages(tmp_path / "a.warc")

    with pytest.raises(HarvestryError, match=complaint):
        index.run([tmp_path / "a.warc", tmp_path / name])

    assert capfd.readouterr().out == ""


def test_a_terminal_sees_progress_while_the_index_goes_to_the_pipe(tmp_path):
    three_pages(tmp_path / "a.warc")
    screen, terminal = pty.openpty()

    done = subprocess.run(
        [*INDEX, tmp_path / "a.warc"],
        stdout=subprocess.PIPE,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
    )
    os.close(terminal)
    shown = os.read(screen, 65536)
    os.close(screen)

    assert b"Indexing" in shown
    assert len(done.stdout.splitlines()) == 3
