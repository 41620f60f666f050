import json
import subprocess
import sys


def harvestry(folder, content, *options):
    (folder / "sites.csv").write_text(content, "utf-8")
    command = [sys.executable, "-m", "harvestry", "targets", "import", folder / "sites.csv"]
    return subprocess.run(
        [*command, "--data", folder / "data", *options], capture_output=True, text=True, timeout=120
    )


def test_a_dry_run_imports_nothing_and_a_second_import_nothing_more(tmp_path):
    content, options = "Name;Website\nNgā kōrero;example.org\n", ["--json", "--map", "website=seeds"]
    options += ["--default", "group=News"]

    runs = [harvestry(tmp_path, content, *options, *more) for more in (["--dry-run"], [], [])]

    (dry,), (first,), (second,) = (json.loads(each.stdout) for each in runs)
    assert dry == first
    assert (first["name"], first["seeds"], first["groups"]) == (
        "Ngā kōrero",
        ["https://example.org/"],
        ["News"],
    )
    assert (first["new"], second["new"]) == (True, False)
    assert "Imported 0 targets; 1 there already." in runs[2].stderr


def test_problems_go_to_standard_error_by_row(tmp_path):
    run = harvestry(tmp_path, "name,url\nA,example.org\nB,ftp://example.org/\n\nC,\n", "--json")

    assert (run.returncode, run.stdout) == (1, "")
    assert [line[:6] for line in run.stderr.splitlines()[-3:-1]] == ["Row 3:", "Row 5:"]
    assert "Nothing was imported" in run.stderr
