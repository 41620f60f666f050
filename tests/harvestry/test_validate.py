import subprocess
import sys

from tests.warcs import three_pages


def validate(*paths):
    return subprocess.run(
        [sys.executable, "-m", "harvestry", "validate", *paths], capture_output=True, text=True
    )


def test_sound_files_pass(tmp_path):
    three_pages(tmp_path / "a.warc.gz")

    done = validate(tmp_path / "a.warc.gz")

    assert (done.returncode, done.stdout, done.stderr) == (0, "", "No faults in 1 file.\n")


def test_each_fault_is_named_by_file_and_offset(tmp_path):
    cut, empty, sound = (tmp_path / name for name in ("cut.warc.gz", "empty.warc", "sound.warc"))
    offsets = three_pages(cut)
    cut.write_bytes(cut.read_bytes()[:-20])
    empty.touch()
    three_pages(sound)

    done = validate(cut, empty, sound)

    assert done.returncode == 1
    assert done.stderr.splitlines() == [
        f"{cut}, offset {offsets[2]}: the file is cut off in the middle of this record.",
        f"{empty}, offset 0: the file is empty.",
        "harvestry: 2 faults in 2 of 3 files.",
    ]
