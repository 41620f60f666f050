import os
import subprocess
import sys
import time

from harvestry_common.leavings import remove_drafts, scratch_folder

KILLED = """
import os, pathlib, sys
from harvestry_common.leavings import scratch_folder
with scratch_folder("work-", pathlib.Path(sys.argv[1])) as folder:
    (folder / "big").touch()
    os.kill(os.getpid(), 9)
"""


def aged(path, days):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        path.touch()
    os.utime(path, (time.time() - days * 86400,) * 2)
    return path


def test_a_killed_process_loses_its_scratch_folder_and_a_living_one_keeps_it(tmp_path):
    (tmp_path / "work-notes").mkdir()
    with scratch_folder("work-", tmp_path) as living:
        subprocess.run([sys.executable, "-c", KILLED, tmp_path], check=False)
        assert list(tmp_path.glob("*/big"))

        with scratch_folder("work-", tmp_path) as latest:
            assert set(tmp_path.iterdir()) == {living, latest, tmp_path / "work-notes"}

    assert list(tmp_path.iterdir()) == [tmp_path / "work-notes"]


def test_only_old_drafts_are_removed_and_no_link_is_followed(tmp_path):
    old = aged(tmp_path / "own/deep/.manifest.json.0123abcd.tmp", 2)
    others = [
        aged(tmp_path / "own/.fresh.0123abcd.tmp", 0.9),
        aged(tmp_path / "own/page.0123abcd.tmp", 9),
        aged(tmp_path / "own/a.warc.gz.open", 9),
        aged(tmp_path / "elsewhere/.theirs.0123abcd.tmp", 9),
    ]
    (tmp_path / "own/link").symlink_to(tmp_path / "elsewhere")

    remove_drafts(tmp_path / "own")

    assert not old.exists() and all(each.exists() for each in others)
