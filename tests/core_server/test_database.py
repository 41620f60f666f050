"""What differs between the kinds of database, and what happens when one is away."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import event, select, text

from core_server import engines
from core_server.accounts.models import Agency
from core_server.database import Database, fetch, sole_core
from core_server.system.models import Flag
from harvestry_common.errors import BadSetting, Busy, Invalid, NotFound, Unavailable
from tests.core_server.library import set_up_at


@pytest.fixture(params=["postgresql", "mariadb"])
def url(request):
    return request.getfixturevalue(request.param).set_up(by=set_up_at)


@pytest.fixture
def database(url):
    with closing(Database(url)) as opened:
        yield opened


@pytest.mark.parametrize(
    ("kind", "scheme"),
    [("postgresql", "postgresql"), ("postgresql", "postgres"), ("mariadb", "mariadb"), ("mariadb", "mysql")],
)
def test_a_url_needs_no_driver(request, kind, scheme):
    _, rest = request.getfixturevalue(kind).set_up(by=set_up_at).split(":", 1)

    with closing(Database(f"{scheme}:{rest}")) as database, database.writing() as session:
        assert fetch(session, Agency, 1, lock=True).name == "Library"


@pytest.mark.parametrize("scheme", ["postgresql", "mariadb"])
def test_a_server_that_never_greets_is_given_up(scheme):
    pytest.importorskip("psycopg" if scheme == "postgresql" else "pymysql")
    with socket.create_server(("127.0.0.1", 0)) as mute:
        database = Database(f"{scheme}://tests@127.0.0.1:{mute.getsockname()[1]}/x?connect_timeout=1")
        with pytest.raises(Unavailable, match="time"), database.reading() as session:
            session.scalar(select(1))


def test_a_stalled_core_loses_its_locks_and_its_change(database, monkeypatch):
    with database.reading() as session:
        # A process's first query can itself take a second to prepare.
        fetch(session, Agency, 1)
    monkeypatch.setattr(engines, "IDLE_SECONDS", 1)
    with pytest.raises(Unavailable), database.writing() as stalled:
        fetch(stalled, Agency, 1, lock=True).name = "Stalled"
        monkeypatch.undo()
        with database.writer.begin() as other:
            other.execute(text("UPDATE agencies SET name = 'Other'"))

    with database.reading() as session:
        assert fetch(session, Agency, 1).name == "Other"


def test_a_connection_lost_at_commit_is_not_called_unchanged(database):
    def lose(connection):
        with database.engine.connect() as other:
            ending = "SELECT pg_terminate_backend({}, 5000)" if is_postgresql else "KILL {}"
            other.exec_driver_sql(ending.format(number))

    is_postgresql = database.engine.name == "postgresql"
    with pytest.raises(Unavailable, match="may have been saved"), database.writing() as session:
        number = session.scalar(
            text("SELECT pg_backend_pid()" if is_postgresql else "SELECT connection_id()")
        )
        event.listen(session.connection(), "commit", lose)


def test_many_readings_within_readings_do_not_wait_for_each_other(database):
    readers = 2 * engines.CONNECTIONS
    together = threading.Barrier(readers)

    def read(_):
        together.wait()
        with database.reading() as outer:
            outer.scalar(
                text("SELECT pg_sleep(0.1)" if database.engine.name == "postgresql" else "SELECT sleep(0.1)")
            )
            with database.reading() as inner:
                return inner.scalar(select(1))

    with ThreadPoolExecutor(readers) as pool:
        assert sum(pool.map(read, range(readers))) == readers


def test_a_value_that_a_server_cannot_hold_is_refused_clearly(database):
    with pytest.raises(Invalid, match="too long"), database.writing() as session:
        session.add(Flag(agency_id=1, name="x" * 61))


def test_long_text_a_nul_and_a_huge_number_stop_nothing(any_library):
    with any_library.database.writing() as session:
        fetch(session, Agency, 1).address = "🌾" * 20_000 + "\0end"

    with any_library.database.reading() as session:
        assert fetch(session, Agency, 1).address[19_999:] in ("🌾\0end", "🌾\ufffdend")
        with pytest.raises(NotFound):
            fetch(session, Agency, 10**20)


def test_a_second_core_on_one_sqlite_file_is_refused(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path)

    with (
        sole_core(f"sqlite:///{tmp_path}/core.sqlite"),
        pytest.raises(Busy, match="Several cores need Postg"),
    ):
        sole_core(f"sqlite:///{tmp_path}/link/core.sqlite")
    with pytest.raises(BadSetting, match="no such folder"):
        sole_core(f"sqlite:///{tmp_path}/gone/core.sqlite")
