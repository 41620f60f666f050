"""What is logged, and where."""

import json
import logging
import os
import sys
import threading
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

import pytest

from core_server.settings import CoreSettings
from harvestry_common import log_secrets, logs
from harvestry_common.errors import BadSetting
from harvestry_common.grants import make_grant, make_ticket
from harvestry_common.log_context import about_harvest, note_harvest_of
from harvestry_common.log_file import append_line, taking_turns
from harvestry_common.log_lines import Entry, as_text
from harvestry_common.log_repeats import Repeats
from harvestry_common.processes import Child
from harvestry_common.recent_warnings import (
    FILE_NAME,
    MOST_KEPT,
    MOST_OF_A_KIND,
    RecentWarning,
    keep_warning,
    mark_running,
    read_warnings,
)
from harvestry_common.site_logins import Login
from tests.small_disks import fill, small_disk
from tests.waiting import eventually

SECRET = "the store's secret, for tests"

log = logging.getLogger("core_server.testing")


@pytest.fixture
def logging_to(tmp_path, monkeypatch):
    """Sets this process up as a core, and gives a function that reads its log."""
    monkeypatch.setenv(logs.VARIABLE, "")
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    monkeypatch.setattr(log_secrets, "_known", [])

    def set_up(**settings):
        settings = {"log_file": tmp_path / "core.log"} | settings
        logs.log_as("core", CoreSettings(store_secret=SECRET, **settings))
        return lambda: settings["log_file"].read_text().splitlines()

    yield set_up
    for handler in logging.root.handlers:
        handler.close()
    logging.captureWarnings(False)
    for name in logs._OURS:
        logging.getLogger(name).setLevel(logging.NOTSET)


def warning(message, at=1e9):
    time = datetime.fromtimestamp(at, UTC)
    return RecentWarning(first_at=time, last_at=time, count=1, is_error=False, message=message)


@pytest.mark.parametrize("form", ["text", "json"])
def test_harvested_text_cannot_forge_a_line(logging_to, form):
    lines = logging_to(log_format=form)
    forged = "/a\nERROR core: forged\r\x1b[2K\u2028\x85\u202e\udc80 Māori"

    with about_harvest(12):
        log.warning("%s failed.", forged, exc_info=ValueError(forged))

    if form == "json":
        [line] = map(json.loads, lines())
        assert (line["harvest"], line["level"], line["service"]) == (12, "warning", "core")
        assert line["message"] == f"{forged} failed."
    else:
        assert all(line.isprintable() and " WARNING core harvest=12: " in line for line in lines())
        assert r"/a\nERROR core: forged\r\x1b" in lines()[0] and "Māori" in lines()[0]
        assert all(line.partition(": ")[2].startswith("| ") for line in lines()[1:])


def test_no_secret_reaches_the_log_the_warnings_or_the_environment(logging_to, tmp_path):
    lines = logging_to(
        database="postgresql://core:open%20sesame@db/h",
        mail={"sender": "a@b.test", "password": "postal-word"},
    )
    log_secrets.hide_secrets_of([Login(site="http://a.test/", username="member", password="members-word")])
    ticket, grant = make_ticket(SECRET, uuid4()), make_grant(SECRET, uuid4(), 2 * 10**9)
    secrets = [
        SECRET,
        "open sesame",
        "postal-word",
        "members-word",
        ticket[-24:],
        grant[-24:],
        "hvy_" + "t" * 43,
    ]
    said = f"{' '.join(secrets[:4])} {ticket} /{grant}/x {secrets[-1]} http://me:proxy-word@proxy.test/"

    with logs.keeping_warnings(tmp_path):
        log.error("Refused: %s", said, exc_info=OSError(f"{said}\n[parameters: ('row-word',)]"))

    written = "\n".join([*lines(), (tmp_path / FILE_NAME).read_text(), os.environ[logs.VARIABLE]])
    assert "http://me:[hidden]@proxy.test/" in written
    assert not [each for each in (*secrets, "proxy-word", "row-word") if each in written]


@pytest.mark.parametrize(("level", "expected"), [("info", "abc"), ("warning", "bc"), ("error", "c")])
def test_the_level_limits_the_log_and_not_the_recent_warnings(logging_to, tmp_path, level, expected):
    lines = logging_to(log_level=level)

    with logs.keeping_warnings(tmp_path):
        log.info("a")
        logging.getLogger("botocore").info("A library's chatter.")
        log.warning("b")
        log.error("c")
        assert "".join(line[-1] for line in lines()) == expected

    assert [(each.message, each.is_error) for each in read_warnings(tmp_path)] == [("c", True), ("b", False)]


def test_a_line_finds_its_harvest_by_the_error_or_by_the_result(logging_to, tmp_path):
    lines, result = logging_to(log_format="json", log_level="warning"), uuid4()

    with logs.keeping_warnings(tmp_path):
        with pytest.raises(KeyError) as raised, about_harvest(7):
            note_harvest_of(tmp_path, result)
            raise KeyError
        log.error("The scheduler met an error.", exc_info=raised.value)
        log.warning("/results/%s/a.warc.gz is damaged.", result)
        log.warning("The result %s is damaged.", uuid4())

    assert [json.loads(line).get("harvest") for line in lines()] == [7, 7, None]


def test_a_child_logs_its_crash_as_its_parent_would_with_the_harvest(logging_to, tmp_path):
    lines = logging_to(log_format="json")

    with logs.keeping_warnings(tmp_path), about_harvest(7):
        child = Child(int, "no number")
        eventually(lambda: child.exit_code)

    line = json.loads(lines()[0])
    assert (line["service"], line["harvest"], line["process"]) == ("core", 7, child.pid)
    [kept] = read_warnings(tmp_path)
    assert kept.harvest == 7 and "ValueError" in kept.message


def test_a_night_of_one_warning_takes_a_few_lines_and_loses_no_count():
    written, kept = [], []
    repeats = Repeats(written.append, lambda entry, count: kept.append(count))
    entry = Entry(
        time=0,
        level="warning",
        service="agent",
        process=1,
        logger="a",
        line_number=1,
        harvest=None,
        message="",
    )

    for second in range(4 * 3600):
        repeats.take(replace(entry, time=1e9 + second, message=f"The store has {second % 900} MB free."))
        repeats.settle(1e9 + second)
    repeats.take(replace(entry, time=1e9 + second, message="The store has 1 MB free.", harvest=2))
    repeats.settle(1e9 + second, at_once=True)

    assert len(written) < 15
    assert sum(each.repeats or 1 for each in written) == sum(kept) == 4 * 3600 + 1
    assert "(60 more times since 2001-09-" in as_text(written[1])


def test_repeats_are_counted_when_the_process_ends(logging_to, tmp_path):
    lines = logging_to(log_level="warning")

    with logs.keeping_warnings(tmp_path):
        for _ in range(100):
            log.warning("The store is down.")
    logging.root.handlers[0].close()

    assert len(lines()) == 2 and "The store is down. (99 more times since" in lines()[1]
    assert [each.count for each in read_warnings(tmp_path)] == [100]


@pytest.mark.parametrize(("old_files", "all_fit"), [(100, True), (2, False), (0, False)])
def test_writers_that_share_a_file_lose_no_line_and_keep_to_its_bound(
    tmp_path, monkeypatch, old_files, all_fit
):
    monkeypatch.setattr("harvestry_common.log_file.PATIENCE_SECONDS", 60)
    every = [[f"{writer} {number:04} {'x' * 92}" for number in range(200)] for writer in range(4)]

    def write(lines):
        # Each line opens the file anew, so threads contend for its lock as processes do.
        for line in lines:
            append_line(tmp_path / "a.log", f"{line}\n".encode(), 10_000, old_files)

    threads = [threading.Thread(target=write, args=(each,)) for each in every]
    for action in (threading.Thread.start, threading.Thread.join):
        list(map(action, threads))

    files = list(tmp_path.iterdir())
    found = [line for file in files for line in file.read_text().splitlines()]
    assert max(file.stat().st_size for file in files) <= 10_000
    assert len(found) == len(set(found)) == (800 if all_fit else 100 * (old_files + 1))


def test_a_writer_that_hangs_with_the_lock_stops_no_other_and_a_torn_line_spoils_no_other(tmp_path):
    (path := tmp_path / "a.log").write_text("cut sho")

    with taking_turns(path, os.O_RDWR):
        assert append_line(path, b"whole\n", 1000, 1)

    assert path.read_text() == "cut sho\nwhole\n"


def test_on_a_full_disk_warnings_are_kept_and_lines_go_to_standard_error(logging_to, tmp_path, capfd):
    with small_disk(tmp_path / "small", "1m") as (_, disk):
        lines = logging_to(log_file=disk / "core.log")
        with logs.keeping_warnings(disk):
            fill(disk)
            log.error("No room.")
            assert [each.message for each in read_warnings(disk)] == ["No room."]
            (disk / "ballast").unlink()

        assert "ERROR core: No room." in capfd.readouterr().err
        assert lines()[0].endswith("The core has stopped.")


def test_a_log_file_that_cannot_be_made_is_named(logging_to):
    with pytest.raises(BadSetting, match=r"/absent/core\.log: its folder is missing"):
        logging_to(log_file=Path("/absent/core.log"))


def test_warnings_keep_to_one_size_and_a_flood_leaves_the_others(tmp_path):
    mark_running(tmp_path, True)
    size = (tmp_path / FILE_NAME).stat().st_size
    keep_warning(tmp_path, "rare", "rare", warning("Rare " + '語"' * 2000))

    for number in range(150):
        keep_warning(tmp_path, str(number), "flood", warning(str(number), 2e9 + number))

    *flood, rare = read_warnings(tmp_path)
    assert (len(flood), flood[0].message) == (MOST_OF_A_KIND, "149")
    assert rare.message.startswith("Rare 語") and rare.message.endswith("…")
    for number in range(150):
        keep_warning(tmp_path, f"other {number}", str(number), warning("Another", 3e9 + number))
    assert len(read_warnings(tmp_path)) == MOST_KEPT and (tmp_path / FILE_NAME).stat().st_size == size


def test_warnings_outlast_a_crash_and_damage_to_their_file(logging_to, tmp_path):
    logging_to()
    mark_running(tmp_path, True)
    keep_warning(tmp_path, "1", "a", warning("Torn"))
    keep_warning(tmp_path, "2", "a", warning("Before the crash"))
    with (tmp_path / FILE_NAME).open("r+b") as file:
        file.seek(1030)
        file.write(b"\xff\0" * 20)

    for _ in range(2):
        with logs.keeping_warnings(tmp_path):
            pass

    unclean, earlier = read_warnings(tmp_path)
    assert "not stopped in order" in unclean.message and unclean.count == 1
    assert earlier.message == "Before the crash"
