import subprocess
import sys

import pytest


def preview(*arguments, python=()):
    command = [sys.executable, *python, "-m", "harvestry", "schedule", "preview", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("after", ["2024-03-30T02:30", "2024-03-30T01:30:00Z"])
def test_it_prints_the_firings_after_a_time_with_their_offsets(after):
    done = preview("0 30 2 * * ?", "--zone", "Europe/Copenhagen", "--from", after, "--count", "2")

    assert (done.returncode, done.stdout) == (0, "2024-03-31T03:00:00+02:00\n2024-04-01T02:30:00+02:00\n")


def test_an_expression_that_never_fires_says_so_without_loading_the_database_layer():
    done = preview("* * * 30 2 ?", python=("-X", "importtime"))

    assert (done.returncode, done.stdout) == (0, "")
    assert "It never fires after" in done.stderr
    assert "sqlalchemy" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["0 21 * * 1"], "like Unix cron"),
        (["0 0 9 * * ?", "--zone", "Pacific"], "There is no time zone “Pacific”"),
        (["0 0 9 * * ?", "--from", "tomorrow"], "--from cannot be “tomorrow”"),
    ],
)
def test_bad_input_is_refused_in_a_line(arguments, words):
    done = preview(*arguments)

    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert words in done.stderr
