"""The database, and what its records tell."""

import sys
from datetime import timedelta

import pytest
from sqlalchemy import create_engine, make_url, text, update

from core_server.backups.models import Backup
from core_server.columns import now
from core_server.profiles.models import HarvestProfile
from core_server.status.models import Reporter, ServiceReport
from tests.core_server.test_mail import write
from tests.harvestry.doctor.patients import examined
from tests.sites import closed_port


def run(url, *statements):
    engine = create_engine(url, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        for each in statements:
            connection.execute(text(each))
    engine.dispose()


def of(library, **settings):
    return examined(library.settings.folder, "core", database=library.settings.database_url, **settings)


def test_a_sound_database_of_each_kind_then_with_too_many_cores_or_from_a_later_release(any_library):
    report = of(any_library)
    assert not report.troubles("database") and not report.troubles("clocks")
    report.said("ok", "schema")

    if any_library.database.engine.name != "sqlite":
        with any_library.database.writing() as session:
            cores = {str(number): now() for number in range(30)} | {"retired": now() - timedelta(2)}
            for mark, heard in cores.items():
                session.add(ServiceReport(kind=Reporter.CORE, mark=mark, name=mark, heard_at=heard))
            session.add(
                ServiceReport(kind=Reporter.CORE, mark="moved", name="", heard_at=now(), stopped=True)
            )
        of(any_library).said("problem", "connections", "too few for 30 cores")

    with any_library.database.writing() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    of(any_library).said("problem", "database", "9999", "Upgrade")


def test_a_stopped_cores_file_is_left_as_it_was_and_damage_is_found(library, tmp_path):
    library.close()
    path = tmp_path / "core.sqlite"
    content = path.read_bytes()

    of(library).said("ok", "integrity")
    assert list(tmp_path.glob("core.sqlite*")) == [path] and path.read_bytes() == content

    middle = len(content) // 8192 * 4096
    path.write_bytes(content[:middle] + b"\xff" * 40960 + content[middle + 40960 :])
    of(library).said("problem", "integrity", "damaged", "harvestry restore")


def test_a_server_that_is_down_a_missing_driver_and_a_bad_address(tmp_path, monkeypatch):
    pytest.importorskip("psycopg")
    down = examined(tmp_path, "core", database=f"postgresql://a:{'s' * 24}@127.0.0.1:{closed_port()}/c")
    down.said("problem", "database", "cannot be opened", "its server is running")

    monkeypatch.setitem(sys.modules, "pymysql", None)
    examined(tmp_path, "core", database=f"mariadb://a@127.0.0.1:{closed_port()}/c").said(
        "problem", "database", "driver"
    )
    examined(tmp_path, "core", database="nonsense").said("problem", "database", "must be a URL")


def test_postgresql_with_the_wrong_encoding_and_too_few_connections(postgresql, tmp_path):
    url = postgresql.empty()
    run(url, "CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0 CONNECTION LIMIT 12")

    report = examined(tmp_path, "core", database=str(make_url(url).set(database="latin")))

    report.said("problem", "encoding", "LATIN1")
    report.said("problem", "connections", "allows 12", "max_connections")
    report.said("warning", "database", "no tables yet")


def test_mariadb_with_a_wrong_collation_and_a_wrong_clock(mariadb, tmp_path):
    url = mariadb.empty()
    run(url, "CREATE TABLE agencies (name TEXT) CHARACTER SET latin1")
    slow = make_url(url).update_query_dict({"init_command": f"SET timestamp = {now().timestamp() - 7300}"})

    report = examined(tmp_path, "core", database=str(slow))

    report.said("problem", "encoding", "agencies", "latin1")
    report.said("problem", "database", "2 h", "behind", "time server")


@pytest.mark.parametrize(
    ("days", "fault", "level"),
    [(1, "", "ok"), (3, "", "warning"), (9, "", "problem"), (0, "Full.", "problem")],
)
def test_the_age_of_the_last_backup(library, days, fault, level):
    then = now() - timedelta(days)
    with library.database.writing() as session:
        session.add(Backup(place="/backups", with_store=True, started_at=then, finished_at=then, fault=fault))

    of(library).said(level, "backups", fault or f"{days} d")


def test_a_backup_that_was_killed_or_leaves_the_store_out(library):
    with library.database.writing() as session:
        session.add(Backup(place="/b", with_store=False, started_at=now(), finished_at=now()))
    of(library).said("ok", "backups", "only the database")

    with library.database.writing() as session:
        session.add(Backup(place="/b", with_store=True, started_at=now(), held_until=now()))
    of(library).said("warning", "backups", "cut short")


def test_what_the_records_wait_for(library):
    of(library).said("warning", "agents", "No agent")
    library.register(url=f"http://127.0.0.1:{closed_port()}")
    write(library)
    with library.database.writing() as session:
        session.execute(update(HarvestProfile).values(settings={"harvester": "heritrix"}))

    report = of(library)

    report.said("warning", "backups", "No backup", "harvestry backup")
    report.said("warning", "mail", "1 message", "[mail]")
    report.said("problem", "agent one", "no secret")
    report.said("warning", "harvester heritrix", "no agent has it")
