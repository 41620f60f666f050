"""Debian's PostgreSQL and MariaDB, started for the tests on Unix sockets."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from uuid import uuid4

import pytest
from sqlalchemy import NullPool, create_engine
from sqlalchemy.exc import OperationalError

from tests.conftest import program
from tests.database_copies import MariadbCopy, PostgresqlCopy
from tests.waiting import eventually

# Neither server will run as root.
UNPRIVILEGED = {"user": 65534, "group": 65534} if os.geteuid() == 0 else {}


class Server:
    def __init__(self, engine, url_of):
        self._engine, self._url_of = engine, url_of
        self._copy_type = PostgresqlCopy if engine.name == "postgresql" else MariadbCopy
        self._spare, self._lent, self._in_turn = [], {}, None

    def empty(self):
        name = f"test_{uuid4().hex}"
        with self._engine.connect() as connection:
            connection.exec_driver_sql(f"CREATE DATABASE {name}")
        return self._url_of(name)

    def set_up(self, by):
        """As `lend`, until the next call."""
        self.take_back(self._in_turn)
        self._in_turn = self.lend(by)
        return self._in_turn

    def lend(self, by):
        """A database as `by` leaves an empty one. Making the tables anew for each test would take seconds."""
        while self._spare:
            if (copy := self._spare.pop()).reset():
                break
            copy.close()
        else:
            by(url := self.empty())
            copy = self._copy_type(url)
        self._lent[copy.url] = copy
        return copy.url

    def take_back(self, url):
        if url in self._lent:
            self._spare.append(self._lent.pop(url))

    def close(self):
        for copy in (*self._spare, *self._lent.values()):
            copy.close()


def _fastest_place():
    has_room = Path("/dev/shm").is_dir() and shutil.disk_usage("/dev/shm").free > 4 * 2**30
    return "/dev/shm" if has_room else None


@contextmanager
def _server(commands, url, stop_signal):
    with tempfile.TemporaryDirectory(dir=_fastest_place()) as folder:
        if UNPRIVILEGED:
            shutil.chown(folder, **UNPRIVILEGED)
        initialise, serve, first_database = commands(folder)
        log = Path(folder, "log")
        with log.open("w") as output:
            options = {"cwd": folder, "stdout": output, "stderr": output, **UNPRIVILEGED}
            assert subprocess.run(initialise, **options).returncode == 0, log.read_text()
            process = subprocess.Popen(serve, **options)
        engine = create_engine(
            url.format(name=first_database, folder=folder), poolclass=NullPool, isolation_level="AUTOCOMMIT"
        )

        def answers():
            try:
                engine.connect().close()
            except OperationalError:
                return False
            return True

        try:
            eventually(answers, showing=log.read_text)
            with closing(Server(engine, lambda name: url.format(name=name, folder=folder))) as server:
                yield server
        finally:
            process.send_signal(stop_signal)
            process.wait()


def postgresql():
    pytest.importorskip("psycopg")
    installed = list(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = Path(max(installed) if installed else program("initdb", "postgresql"))

    def commands(folder):
        # Sorted as on most servers, where case and punctuation count last.
        language = ["--locale=C.UTF-8", "--locale-provider=icu", "--icu-locale=en-US-u-ka-shifted"]
        hasty = ["-F", "--full-page-writes=off", "--synchronous-commit=off", "--max-wal-size=128MB"]
        return (
            [initdb, "-D", "data", "-U", "tests", "-A", "trust", "-E", "UTF8", *language, "-N"],
            [initdb.with_name("postgres"), "-D", "data", "-k", folder, "-h", "", *hasty],
            "postgres",
        )

    return _server(commands, "postgresql+psycopg://tests@/{name}?host={folder}", signal.SIGINT)


def mariadb():
    pytest.importorskip("pymysql")
    install, serve = program("mariadb-install-db", "mariadb-server"), program("mariadbd", "mariadb-server")

    def commands(folder):
        # With no defaults, the character set is Latin-1: the schema must not rely on the server's.
        common = ["--no-defaults", f"--datadir={folder}/data", "--innodb-flush-method=nosync"]
        common += [
            "--innodb-flush-log-at-trx-commit=0",
            "--innodb-doublewrite=0",
            "--innodb-stats-persistent=0",
        ]
        return (
            [install, *common, "--auth-root-authentication-method=normal", "--skip-test-db"],
            [serve, *common, f"--socket={folder}/socket", "--skip-networking"],
            "mysql",
        )

    return _server(commands, "mariadb+pymysql://root@/{name}?unix_socket={folder}/socket", signal.SIGTERM)
