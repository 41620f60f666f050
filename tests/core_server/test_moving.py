"""One dump serves backups, upgrades and moves, on each kind of database."""

import shutil
import sqlite3
import stat
import threading
import tomllib
from contextlib import closing
from importlib.resources import files

import pytest
from sqlalchemy import NullPool, create_engine, inspect, make_url, select

from core_server import migrations
from core_server.accounts.models import Agency
from core_server.backups.dumping import Fingerprints, dump, snapshot
from core_server.backups.places import Place
from core_server.database import Database
from core_server.migrations import all_tables, current_schema, filling, migrate, watching
from core_server.system.models import Flag
from harvestry.commands import move_database, restore
from harvestry.first_run import prepare_database
from harvestry_common.errors import Busy, Conflict, FormatTooNew, HarvestryError, Invalid
from harvestry_common.files import lock
from tests.core_server.library import Library
from tests.world import populate

SETTINGS = f'# Ours.\nfolder = "."\nstore_secret = "{"s" * 24}"\n\n[agent_secrets]\ndatabase = "{"a" * 24}"\n'


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("world")
    with closing(Library(folder)) as library:
        populate(library)
    change(
        folder,
        "INSERT INTO flags (id, agency_id, name, colour, revision) VALUES (700, 1, 'Deleted', '#000000', 1)",
        "DELETE FROM flags WHERE id = 700",
        # Each refers to the other, so neither can come first.
        "UPDATE domains SET alias_of_id = 3 - id WHERE id IN (1, 2)",
    )
    return folder


@pytest.fixture
def config(world, tmp_path):
    shutil.copy(world / "core.sqlite", tmp_path)
    (tmp_path / "core.toml").write_text(SETTINGS)
    return tmp_path / "core.toml"


@pytest.fixture(params=["postgresql", "mariadb"])
def server(request):
    return request.getfixturevalue(request.param)


def change(folder, *statements):
    with closing(sqlite3.connect(folder / "core.sqlite")) as db, db:
        for statement in statements:
            db.execute(statement)


def contents(url):
    """Through the models' own types, and not through a dump."""
    with closing(Database(url)) as database, database.reading() as session:
        tables = all_tables().tables
        return {name: sorted(map(repr, session.execute(select(each)))) for name, each in tables.items()}


@pytest.mark.sqlite_only
def test_a_move_names_what_the_server_refuses_and_then_brings_every_record(config, server, tmp_path):
    url, old = server.empty(), f"sqlite:///{tmp_path}/core.sqlite"
    change(tmp_path, f"UPDATE agencies SET phone = '{'1' * 41}', keep_archived_days = 1 << 40 WHERE id = 1")

    with pytest.raises(
        Invalid, match=r"agencies, id 1: keep_archived_days is 1,099,.* phone has 41 characters"
    ):
        move_database.run(url, config)

    assert config.read_text() == SETTINGS
    change(tmp_path, "UPDATE agencies SET phone = '', keep_archived_days = NULL")
    before = contents(old)

    move_database.run(url, config)

    assert contents(url) == before == contents(old)
    assert sum(map(bool, before.values())) > 80
    assert tomllib.loads(config.read_text()) == tomllib.loads(SETTINGS) | {"database": url}
    assert "# Ours." in config.read_text()
    assert not config.stat().st_mode & stat.S_IRWXO
    with closing(Database(url)) as moved, closing(Database(f"sqlite:///{tmp_path}/back.sqlite")) as back:
        with snapshot(moved) as connection:
            lines = dump(connection)
            heading = next(lines)
            # Neither waited for nor seen.
            with moved.writing() as session:
                session.add(flag := Flag(agency_id=1, name="New"))
            filling.fill(back, iter([heading, *lines]))
        assert flag.id == 701
        assert contents(str(back.engine.url)) == before
        with back.writing() as session:
            session.add(flag := Flag(agency_id=1, name="New"))
        assert flag.id == 701
        with moved.engine.connect() as connection:
            assert inspect(connection).get_foreign_keys("domains")


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_move_refuses_a_database_that_is_not_in_utf8(config, postgresql, encoding):
    url, name = make_url(postgresql.empty()), f"moved_{encoding.lower()}"
    with create_engine(url, isolation_level="AUTOCOMMIT", poolclass=NullPool).connect() as connection:
        connection.exec_driver_sql(
            f"CREATE DATABASE {name} ENCODING '{encoding}' LOCALE 'C' LOCALE_PROVIDER libc TEMPLATE template0"
        )

    with pytest.raises(Conflict, match=f"encoding {encoding}.*createdb -E UTF8"):
        move_database.run(str(url.set(database=name)), config)

    assert config.read_text() == SETTINGS


@pytest.mark.sqlite_only
def test_a_move_needs_a_stopped_core_whole_records_and_an_empty_database(config, tmp_path):
    url = f"sqlite:///{tmp_path}/new.sqlite"
    with lock(tmp_path / "core.lock", ""), pytest.raises(Busy, match="Stop it first"):
        move_database.run(url, config)
    change(
        tmp_path,
        "INSERT INTO flags (id, agency_id, name, colour, revision) VALUES (5000, 99, 'Stray', '#000000', 1)",
    )
    with pytest.raises(Invalid, match="flags: agency_id 99 is not in agencies"):
        move_database.run(url, config)
    change(tmp_path, "DELETE FROM flags WHERE id = 5000")
    move_database.run(url, config)

    # As if it was killed before it changed the settings.
    config.write_text(SETTINGS)
    move_database.run(url, config)
    assert url in config.read_text()

    config.write_text(SETTINGS)
    change(tmp_path, "UPDATE agencies SET phone = '2'")
    with pytest.raises(Conflict, match="is not empty"):
        move_database.run(url, config)


@pytest.fixture
def release(tmp_path, monkeypatch):
    """Installs one with a further migration."""
    folder, latest = tmp_path / "release", migrations.latest_schema()
    shutil.copytree(str(files("core_server.migrations")), folder)

    def install(*statements):
        body = "".join(f"    op.execute({each!r})\n" for each in statements)
        script = (
            f"from alembic import op\nrevision, down_revision = '9000', {latest!r}\ndef upgrade():\n{body}"
        )
        (folder / "versions" / "9000_next.py").write_text(script)
        monkeypatch.setattr(migrations, "SCRIPTS", str(folder))

    return install


ADD = "ALTER TABLE flags ADD COLUMN shade INTEGER"


def has_shade(database):
    with database.engine.connect() as connection:
        return "shade" in [each["name"] for each in inspect(connection).get_columns("flags")]


def test_an_upgrade_backs_up_first_and_stops_older_cores(library, release, tmp_path, monkeypatch, caplog):
    harvest, first, stop = library.queue(), current_schema(library.database), threading.Event()
    monkeypatch.setattr(watching, "LOOK_SECONDS", 0.05)
    (blocked := tmp_path / "before-upgrades").write_text("")

    with (
        pytest.raises(FormatTooNew, match="This core has stopped"),
        watching.watching_schema(library.database, stop),
    ):
        release(ADD)
        with pytest.raises(Conflict, match="not upgraded, as it could not be backed up"):
            prepare_database(library.settings)
        assert not has_shade(library.database)
        blocked.unlink()
        prepare_database(library.settings)
        assert stop.wait(60)

    assert has_shade(library.database)
    assert library.state(harvest) == "queued"
    [copy] = Place(blocked).backups()
    assert copy.manifest.schema_version == first
    assert f"harvestry restore {copy.folder}" in caplog.text
    # The new release upgrades what it restores.
    (tmp_path / "other").mkdir()
    (config := tmp_path / "other/core.toml").write_text(SETTINGS)
    restore.run(copy.folder, tmp_path, config, None)
    with closing(Database(f"sqlite:///{tmp_path}/other/core.sqlite")) as restored:
        assert has_shade(restored)


def test_a_failed_upgrade_is_undone_or_says_how_to_go_back(any_library, release, tmp_path, monkeypatch):
    database, copies, scripts = any_library.database, tmp_path / "copies", migrations.SCRIPTS
    any_library.queue()
    with snapshot(database) as connection:
        before = Fingerprints.of(dump(connection))
    release(ADD, "DELETE FROM seeds", "UPDATE nothing SET at_all = 1")

    with pytest.raises(HarvestryError, match="to 9000 failed") as failure:
        migrate(database, copies)

    [copy] = Place(copies).backups()
    assert str(copy.folder) in str(failure.value)
    assert Fingerprints.of(copy.lines("database.jsonl.gz")).by_table == before.by_table
    monkeypatch.setattr(migrations, "SCRIPTS", scripts)
    if database.engine.name == "mariadb":
        try:
            with pytest.raises(Conflict, match=f"cannot undo half.*harvestry restore {copy.folder}"):
                migrate(database, copies)
        finally:
            # The next test has the same database.
            with database.engine.begin() as connection:
                connection.exec_driver_sql("ALTER TABLE flags DROP COLUMN shade")
                connection.exec_driver_sql("DROP TABLE unfinished_upgrade")
    else:
        migrate(database, copies)
        with snapshot(database) as connection:
            assert Fingerprints.of(dump(connection)).by_table == before.by_table
        assert not has_shade(database)


def test_first_tables_that_were_cut_short_on_mariadb_are_made_again(mariadb):
    with closing(Database(mariadb.empty())) as database:
        with pytest.raises(KeyboardInterrupt), migrations.unfinished.noted(database, "0001", ""):
            Agency.__table__.create(database.engine)
            raise KeyboardInterrupt

        migrate(database)

        assert current_schema(database) == migrations.latest_schema()
