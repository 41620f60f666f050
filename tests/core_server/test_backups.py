"""Backups over SOAP from a real store, and what a restored system does next."""

import os
import shutil
import sqlite3
import stat
import time
from contextlib import closing
from uuid import uuid4

import pytest
from sqlalchemy import select, update

from core_server.backups.finding import last_good_backup, latest_backup
from core_server.backups.places import Place
from core_server.columns import now
from core_server.database import Database
from core_server.harvests.models import Harvest, Result
from core_server.intray.models import Notification
from core_server.mail.models import SENDING
from core_server.recovery.comparing import Comparison
from core_server.retention.purging import Purging
from core_server.review.services import endorse
from core_server.workflow.models import Step
from core_server.workflow.robots import work_once
from digital_asset_store.replicas.promoting import is_replica, promote
from digital_asset_store.results import Result as Stored
from digital_asset_store.settings import StoreSettings
from harvestry.commands import backup_copier, restore
from harvestry.commands.backup import Options, back_up
from harvestry.commands.backup_files import Pool, files_of
from harvestry.commands.backup_settings import settings_files
from harvestry_common.errors import Busy, Conflict, Forbidden, Invalid, Malformed, Unavailable
from harvestry_common.grants import make_ticket
from tests.core_server.auditing import LOG, WARC, Holdings, flip
from tests.core_server.library import Library
from tests.core_server.test_erasures import Archive
from tests.digital_asset_store.stores import SECRET
from wsdl.asset_store import ASSET_STORE
from wsdl.client import connect


class Watched:
    """The store, with something that happens before each fetch."""

    def __init__(self, store, before=lambda path: None):
        self.store, self.before, self.fetched = store, before, []

    def __getattr__(self, name):
        return getattr(self.store, name)

    def fetch_holding(self, path, offset):
        self.before(path)
        self.fetched.append((path, offset))
        return self.store.fetch_holding(path, offset)


@pytest.fixture
def held(tmp_path):
    with closing(Holdings(tmp_path, ())) as holdings:
        yield holdings


def backed_up(held, store=None, **options):
    return back_up(Place(held.folder / "safe"), held.database, store or held.store, {}, Options(**options))


def restored(held, backup, store="", core=""):
    """As on two other hosts."""
    (new := held.folder / "new").mkdir(exist_ok=True)
    (new / "core.toml").write_text(f'store_secret = "{SECRET}"\n{core}')
    (new / "store.toml").write_text(f'secret = "{SECRET}"\nmin_free = 0\n{store}')
    restore.run(backup, new, new / "core.toml", new / "store.toml")
    return new


def kept_copy(held, backup, name):
    file = next(each for each in files_of(backup) if each.path.endswith(name))
    return Pool(Place(held.folder / "safe")).path(file.sha256)


def test_a_second_backup_copies_only_what_is_new_and_a_restore_spreads_it_over_other_volumes(held):
    first, home = held.stored(), held.folder / "primary"
    (home / "screenshots" / str(first)).mkdir(parents=True)
    (home / "screenshots" / str(first) / "a.archived").write_bytes(b"a picture")
    with closing(sqlite3.connect(home / "offers.sqlite")) as live:
        live.executescript(
            "PRAGMA journal_mode=WAL; CREATE TABLE receipts (id); INSERT INTO receipts VALUES (7)"
        )
        backed_up(held)
    backed_up(held)
    second = held.stored({WARC: b"new", LOG: b"a line\n" * 9})

    backup = backed_up(held, store := Watched(held.store))

    assert [path for path, _ in store.fetched] == [f"results/{second}/{it}" for it in (WARC, "manifest.json")]
    assert stat.S_IMODE((held.folder / "safe").stat().st_mode) == 0o700
    with held.database.reading() as session:
        assert last_good_backup(session, with_store=True).id == backup.manifest.id
    (held.folder / "disk").mkdir()
    volumes = f'[volumes.main]\nread_only = true\n[volumes.other]\nfolder = "{held.folder}/disk"'
    new = restored(held, held.folder / "safe", volumes) / "store"
    for result in (first, second):
        assert Stored(new, result).summary() == Stored(home, result).summary()
        assert (
            Stored(new, result).source(WARC).read_bytes() == held.path("primary", result, WARC).read_bytes()
        )
        assert Stored(new, result).volume_of(WARC).name == "other"
    assert (new / "screenshots" / str(first) / "a.archived").read_bytes() == b"a picture"
    with closing(sqlite3.connect(new / "offers.sqlite")) as copy:
        assert copy.execute("SELECT id FROM receipts").fetchall() == [(7,)]
    with pytest.raises(Conflict, match="store is not empty"):
        restored(held, backup.folder, volumes)
    with pytest.raises(Conflict, match=r"core\.sqlite is not empty"):
        restore.run(backup.folder, new, new.parent / "core.toml", None)
    with pytest.raises(Conflict, match="is not empty: it has"):
        restore.run(backup.folder, held.folder, None, None)


@pytest.mark.parametrize("beside", ["primary", "replica", "nothing"])
def test_the_store_is_restored_beside_the_core_only_if_it_was_there(held, capsys, beside):
    result, old, new = held.stored(), held.folder / "old", held.folder / "new"
    old.mkdir()
    (old / "core.toml").write_text(f'store_secret = "{SECRET}"')
    secrets = {
        "primary": f'secret = "{SECRET}"',
        "replica": f'secret = "{"a" * 24}"\nreplica_secret = "{"b" * 24}"',
    }
    if beside in secrets:
        (old / "store.toml").write_text(f"{secrets[beside]}\nmin_free = 0")
    place = Place(held.folder / "safe")
    back_up(place, held.database, held.store, settings_files(old / "core.toml"), Options())

    restore.run(place.folder, new, None, None)

    assert (new / "core/core.sqlite").exists()
    assert Stored(new / "store", result).manifest_path.exists() == (beside == "primary")
    assert ("--store-config" in capsys.readouterr().err) == (beside != "primary")


def test_a_purge_waits_for_the_backup_and_its_files_leave_with_the_last_backup_that_has_them(held):
    result, waits = held.stored(), []

    def purge(path):
        if not waits:
            held.purge(result)
            waits.extend(each.message for each in held.rows(Step, Step.name == "purge"))
            with pytest.raises(Busy, match="A backup"):
                held.store.discard_from_attic("primary", [])

    copy = kept_copy(held, backed_up(held, Watched(held.store, purge)), WARC)

    assert waits == ["A backup is reading the store. Nothing is removed until it has ended or is stopped."]
    held.change(update(Step).values(not_before=now()))
    work_once(held.database, {"purge": Purging(held.database, held.store).purge})
    assert held.store.describe_result(result).purged
    backed_up(held, keep=2)
    backed_up(held, keep=1, with_store=False)
    assert copy.exists()
    backed_up(held, keep=2)
    assert not copy.exists()
    assert len(Place(held.folder / "safe").backups()) == 3


def test_a_hold_lapses_by_itself_and_its_backup_then_does_not_count(held):
    result = held.stored()

    def lapse(path):
        for hold in (held.folder / "primary").glob("backup-hold.*"):
            os.utime(hold, (time.time() - 1,) * 2)
        held.store.purge_result(uuid4())

    with pytest.raises(Conflict, match="hold on purging lapsed"):
        backed_up(held, Watched(held.store, lapse))

    assert Place(held.folder / "safe").backups() == []
    with held.database.reading() as session:
        assert last_good_backup(session) is None
        assert "lapsed" in latest_backup(session).fault
    agent = connect(ASSET_STORE, held.library.settings.store_url, "ticket", make_ticket(SECRET, result))
    with pytest.raises(Forbidden):
        agent.fetch_holding(f"results/{result}/{WARC}", 0)
    for path in ("results/../store.json", "store.json", "/primary.json"):
        with pytest.raises(Invalid, match="no file that a backup holds"):
            held.store.fetch_holding(path, 0)


def test_an_interrupted_backup_spoils_nothing_and_goes_on_within_a_file(held, monkeypatch):
    held.stored()
    good, large = backed_up(held), held.stored({WARC: os.urandom(900_000)})
    monkeypatch.setattr(backup_copier, "PATIENCE", 0)

    def cut(copier, more):
        raise Unavailable("The line is cut.")

    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(backup_copier.Copier, "_show", cut)
        backed_up(held)

    assert Place(held.folder / "safe").backups() == [good]
    restore.check(good.folder)
    backed_up(held, store := Watched(held.store))
    assert store.fetched[0][0] == f"results/{large}/{WARC}" and store.fetched[0][1] > 0
    restore.check(held.folder / "safe")


def test_what_the_store_lacks_is_named_and_never_displaces_the_last_whole_backup(held, capsys):
    lost = held.stored()
    whole = backed_up(held)
    decayed = held.stored({WARC: os.urandom(3_000_000), LOG: b"fine"})
    flip(held.path("primary", decayed, WARC), 2_900_000)
    shutil.rmtree(held.path("primary", lost))

    backup = backed_up(held, keep=1)

    said = capsys.readouterr().err
    assert f"Not backed up: results/{decayed}/{WARC}" in said and f"Not backed up: results/{lost}:" in said
    assert Place(held.folder / "safe").backups() == [whole, backup]
    with held.database.reading() as session:
        assert last_good_backup(session).id == whole.manifest.id
    shutil.rmtree(held.path("primary", decayed))
    with pytest.raises(Malformed, match=f"made without 2 .* lacks nothing is {whole.folder}"):
        restore.check(backed_up(held).folder)


def test_damage_to_a_backup_is_named_and_can_be_mended(held, capsys):
    result = held.stored()
    backup = backed_up(held)
    flip(kept_copy(held, backup, WARC))

    with pytest.raises(Malformed, match="lacks a good copy of 1 file"):
        restore.check(backup.folder)
    capsys.readouterr()
    with pytest.raises(Malformed, match="All else is restored"):
        restored(held, backup.folder)

    assert f"Missing or damaged: results/{result}/{WARC}" in capsys.readouterr().err
    assert Stored(held.folder / "new/store", result).path(LOG).exists()
    backed_up(held, verify=True)
    restore.check(backup.folder)
    for name in ("database.jsonl.gz", "manifest.json"):
        flip(backup.folder / name, 40)
        with pytest.raises(Malformed, match=f"{name} is missing or damaged"):
            restore.run(backup.folder, held.folder / "third", None, None)
    assert not (held.folder / "third").exists()


def test_a_place_takes_one_installations_backups_and_nothing_else(held, tmp_path):
    backed_up(held, with_store=False)
    (tmp_path / "other").mkdir()
    with closing(Library(tmp_path / "other")) as other:
        with other.database.engine.begin() as connection:
            connection.exec_driver_sql("UPDATE agencies SET public_key = 'another'")
        for place, refusal in ((tmp_path / "safe", "not this installation's"), (tmp_path, "no backups")):
            with pytest.raises(Conflict, match=refusal):
                back_up(Place(place), other.database, held.store, {}, Options(with_store=False))


def test_a_restore_that_is_cut_short_starts_nothing_and_goes_on(held, monkeypatch):
    result, backup = held.stored(), backed_up(held)

    def die(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(restore, "resume", die)
        restored(held, backup.folder)

    settings = StoreSettings.load(held.folder / "new/store.toml")
    with pytest.raises(Conflict, match="has not ended"):
        is_replica(settings)
    assert (held.folder / "new/core/restoring").exists()
    restored(held, backup.folder)
    assert not is_replica(settings) and Stored(settings.folder, result).sealed
    assert not (held.folder / "new/core/restoring").exists()


def test_work_that_may_have_been_finished_since_is_not_repeated(
    tmp_path, database_url, database_server, request
):
    request.addfinalizer((held := Holdings(tmp_path, (), database_url)).close)
    url = database_server.empty() if database_server else f"sqlite:///{tmp_path}/restored.sqlite"
    library = held.library
    endorsed = held.harvests[held.stored()]
    library.do(endorse, endorsed, 1, "")
    running = library.queue("https://running.example/")
    library.start(running)
    with held.database.writing() as session:
        session.add(Step(subject_type="mails", subject_id=uuid4(), name=SENDING))

    restored(held, backed_up(held).folder, core=f'database = "{url}"')

    with closing(Database(url)) as database, database.reading() as session:
        assert "unless the archive got the package" in session.get(Harvest, endorsed).hold
        again = session.get(Harvest, running)
        assert (again.state, again.results[0].state) == ("queued", "receiving")
        assert session.scalars(select(Step.status).filter_by(name=SENDING)).one() == "exception"
        assert last_good_backup(session).restored_at


@pytest.mark.sqlite_only
def test_newer_replicas_keep_their_results_purges_and_erasures_through_a_restore(tmp_path, capsys):
    with closing(Archive(tmp_path, ("east",))) as held:
        purged = held.stored()
        erasure = held.requested()
        old = backed_up(held)
        held.approve(erasure)
        held.store.hold_removals(key := uuid4(), 600)
        held.erase()
        assert held.marked("primary/results")
        held.store.hold_removals(key, 0)
        held.erase()
        held.purge(purged)
        newer = held.stored()
        backed_up(held)

        new = restored(held, old.folder, f'[replicas.east]\nfolder = "{tmp_path}/east"')

        assert "is in a later backup and not in this one" in capsys.readouterr().err
        assert held.marked("new/store/results")
        settings = StoreSettings.load(new / "store.toml")
        with pytest.raises(Conflict, match="replicas may be newer"):
            is_replica(settings)
        held.replicas.reach("east")
        assert not promote(settings).faults
        assert not held.marked("new/store/results", "east")
        assert Stored(new / "store", newer).sealed and held.path("east", newer, WARC).exists()

        # The restored core and store take the place of the old.
        shutil.rmtree(tmp_path / "primary")
        (new / "store").rename(tmp_path / "primary")
        held.database.close()
        (new / "core/core.sqlite").replace(tmp_path / "core.sqlite")
        comparison = Comparison(held.library.core)
        while comparison.turn():
            pass

        results = {each.id: each for each in held.rows(Result)}
        assert results[purged].purged and newer not in results
        assert results[held.first].manifest_sha256 == held.store.describe_result(held.first).manifest_sha256
        [told] = held.rows(Notification, Notification.title.contains("restored"))
        assert "1 result from after the backup" in told.body and str(newer) in told.body
        audits = held.audit("primary")
        assert audits["primary"].finished_at and audits["primary"].bytes and held.damage() == []
