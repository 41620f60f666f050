"""Nothing goes to the archive twice unasked, and what only the store has can be adopted."""

import re
import shlex
import sqlite3
from contextlib import closing, contextmanager
from datetime import timedelta
from types import SimpleNamespace
from uuid import uuid4

import pytest
from sqlalchemy import select, update
from typer.testing import CliRunner

from core_server.archiving.services import submit
from core_server.backups.models import Backup
from core_server.backups.places import Manifest
from core_server.columns import now
from core_server.harvests.holding import hold
from core_server.harvests.models import Harvest
from core_server.intray.models import Notification
from core_server.recovery.comparing import Comparison
from core_server.recovery.holds import release_restored
from core_server.recovery.resuming import resume
from core_server.review.services import endorse
from core_server.status.models import ServiceReport
from core_server.status.reports import report_core
from harvestry.cli import importing
from harvestry.commands import import_archives
from harvestry_common.errors import Conflict, NotFound
from tests.core_server.accessioning import Importing, do_jobs_at_once
from tests.core_server.planner import DAILY
from tests.core_server.repairing import PAGES
from tests.core_server.snapshotting import Snapshotter


def as_if_restored(library):
    backup = SimpleNamespace(manifest=Manifest(started_at=now() - timedelta(1)))
    return library.do(lambda session, _: resume(session, backup, "/safe"))


def test_unfinished_harvests_wait_for_a_person(library):
    reviewed, (running, _) = library.harvested("https://a.example/"), library.running("https://b.example/")
    queued, revoked = library.queue("https://c.example/"), library.queue("https://d.example/")
    library.do(hold, revoked, "Its permission is revoked.")

    assert as_if_restored(library).held == 4

    library.dispatch()
    assert [library.state(each) for each in (running, queued)] == ["queued", "queued"]
    with pytest.raises(Conflict, match="unless the archive got the package"):
        library.do(endorse, reviewed, 1, "")
    for each in (queued, revoked):
        library.do(release_restored, each)
    library.dispatch()
    assert [library.state(each) for each in (running, queued)] == ["queued", "running"]
    assert library.look(revoked, lambda it: it.hold) == "Its permission is revoked."
    with pytest.raises(Conflict, match="No restore holds it"):
        library.do(release_restored, revoked)


def test_an_overdue_firing_is_held_and_the_schedule_goes_on(library, planner, monkeypatch):
    target = planner.target(DAILY)
    planner.work()
    later = planner.harvests(target)[1].due_at + timedelta(minutes=1)
    monkeypatch.setattr("core_server.recovery.holds.now", lambda: later)

    assert as_if_restored(library).held == 1

    assert [each.is_held for each in planner.harvests(target)[:3]] == [False, True, False]


def test_the_cores_of_the_backups_day_are_not_taken_for_silent(library):
    report_core(library.core)

    as_if_restored(library)

    with library.database.reading() as session:
        assert session.scalars(select(ServiceReport).filter_by(kind="core")).all() == []


def test_a_running_snapshot_is_paused(library):
    snapshot = Snapshotter(library)
    snapshot.add_domains("a.test")
    snapshot.create()
    snapshot.start()

    assert as_if_restored(library).snapshots == 1
    assert snapshot.state == "paused"


@pytest.mark.sqlite_only
def test_later_deposits_are_named_and_the_notifications_command_adopts_a_result(tmp_path, monkeypatch):
    do_jobs_at_once(monkeypatch)
    with closing(Importing(tmp_path)) as library, closing(sqlite3.connect(":memory:")) as copy:

        def deposit(harvest):
            library.do(endorse, harvest, 1, "")
            library.do(submit, harvest)
            library.until(lambda: library.state(harvest) == "archived")
            return library.result(harvest, 1, lambda it: it.id)

        @contextmanager
        def services(*_):
            yield library.core, lambda seconds: library.until(lambda: True)

        def run(command, key):
            words = shlex.split(command.replace("ID", str(key)).replace("NAME", "1"))[2:]
            done = CliRunner().invoke(
                importing.app, ["import", *words, "--config", "x"], catch_exceptions=False
            )
            return done.output

        library.crawl()
        with closing(sqlite3.connect(tmp_path / "core.sqlite")) as live:
            live.backup(copy)
            known = deposit(1)
            library.crawl(again=True)
            unknown = deposit(2)
            copy.backup(live)
        as_if_restored(library)
        comparison = Comparison(library.core)
        while comparison.turn():
            pass

        assert f"has sent its package {known} to the archive" in library.look(1, lambda it: it.hold)
        with library.database.reading() as session:
            told = session.scalars(
                select(Notification.body).where(Notification.title.contains("restored"))
            ).one()
        assert re.search(f"{unknown} .*already sent to the archive", told)
        command = re.search("harvestry import .*", told)[0]
        monkeypatch.setattr(import_archives, "_services", services)

        assert "Harvest 2 of" in run(command, unknown)
        with library.database.writing() as session:
            session.execute(
                update(Backup).values(compared_at=None, compared_to="", unknown=[], unknown_count=0)
            )
        comparison = Comparison(library.core)
        while comparison.turn():
            pass
        assert library.all(select(Backup.unknown_count)) == [0]

        assert library.look(2, lambda it: (it.state, it.target_id)) == ("harvested", 1)
        assert library.result(2, 1, lambda it: it.captures) == len(PAGES)
        assert str(unknown) in library.result(2, 1, lambda it: it.provenance)
        assert not any((library.settings.folder / "adopting").iterdir())
        assert "Nothing is new" in run(command, unknown)
        with pytest.raises(Conflict, match="of harvest 1 already"):
            run(command, known)
        with pytest.raises(NotFound, match="no captures of a result"):
            run(command, uuid4())
        with library.database.reading() as session:
            assert session.scalars(select(Harvest.id).order_by(Harvest.id)).all() == [1, 2]
