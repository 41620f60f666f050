"""`harvestry batch`. tests/system/test_batch.py has it run beside a real core."""

import subprocess
import sys
from contextlib import closing

import pytest
from typer.testing import CliRunner

from core_server.settings import CoreSettings
from harvestry.cli.batch import app
from harvestry_common.errors import HarvestryError
from tests import batch_plugin
from tests.batching import stocked
from tests.core_server.library import Library
from tests.digital_asset_store.batch.runs import table, warcs
from tests.digital_asset_store.stores import SECRET, RunningStore


def harvestry(*arguments):
    return subprocess.run([sys.executable, "-m", "harvestry", *arguments], capture_output=True, timeout=120)


def test_the_index_of_warc_and_arc_files_is_that_of_the_index_command(samples, tmp_path):
    files = [samples / "warcio/example.arc.gz", samples / "pywb/iana.warc.gz", samples / "pywb/dupes.warc.gz"]

    made = harvestry("batch", "run", "cdxj", *files, "--out", tmp_path / "all.cdxj")

    assert (made.returncode, made.stderr) == (0, b"")
    assert (tmp_path / "all.cdxj").read_bytes() == harvestry("index", *files).stdout
    assert [each.name for each in tmp_path.iterdir()] == ["all.cdxj"]


def test_a_failed_file_in_a_folder_is_named_and_the_rest_is_printed(tmp_path, monkeypatch):
    batch_plugin.install(tmp_path / "plugin", monkeypatch)
    (folder := tmp_path / "Māori" / "inner").mkdir(parents=True)
    warcs(folder, "raises", "sound")
    (folder / "text.warc").write_text("Plain words.")

    made = harvestry("batch", "run", "moody", folder.parent, "--set", f"notes={tmp_path}")

    assert made.returncode == 1
    assert table(made.stdout) == [["URL", "Captures"], ["http://a.test/", "1"], ["http://a.test/sound", "1"]]
    assert f"text.warc ({folder}), offset 0: This is not a WARC or ARC file.\n2 files" in made.stderr.decode()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("run cdxj", "Give either files"),
        ("run cdxj a.warc.gz --all", "Give either files"),
        ("run cdxj b.warc.gz", "There is no file"),
        ("run cdxj . --names *.arc", "No file fits"),
        ("run cdxj . --out a.warc.gz", "would take the place"),
        ("run cdxj . --out nowhere/index", "cannot be written"),
        ("run cdxj . --time-limit soon", "such as 30m"),
        ("run url-search . --set pattern", "KEY=VALUE"),
        ("run cdxj --all", "no installation"),
    ],
)
def test_a_mistake_is_refused_before_any_work(tmp_path, monkeypatch, arguments, words):
    warcs(tmp_path, "a")
    monkeypatch.chdir(tmp_path)

    with pytest.raises(HarvestryError, match=words):
        CliRunner().invoke(app, arguments.split(), catch_exceptions=False)


def test_a_run_is_cancelled_retried_and_deleted_with_only_the_store_running(tmp_path, monkeypatch):
    def batch(words):
        return (
            CliRunner().invoke(app, [*words.split(), "--config", "core.toml"], catch_exceptions=False).stdout
        )

    with (
        closing(RunningStore(tmp_path / "store")) as store,
        closing(Library(tmp_path, store_url=store.base_url, store_secret=SECRET)) as library,
    ):
        monkeypatch.setattr(CoreSettings, "load", lambda path: library.settings)
        stocked(library, store.core, warcs(tmp_path, "a"))
        assert batch("run cdxj --all --no-wait") == "1\n"

        batch("cancel 1")
        assert "run 1: cancelled" in batch("status")
        with pytest.raises(HarvestryError, match="batch retry 1"):
            batch("output 1")

        batch("retry 1")
        assert len(batch("output 1").splitlines()) == 2

        batch("delete 1")
        assert (batch("status"), list((store.folder / "batches").iterdir())) == ("There are no runs.\n", [])


def test_the_jobs_are_listed_with_their_parameters():
    assert "--set between=pages|hosts|domains" in CliRunner().invoke(app, ["jobs"]).output
