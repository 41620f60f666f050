"""Debian's PostgreSQL and MariaDB, started for the tests on Unix sockets."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import pytest
from sqlalchemy import NullPool, create_engine
from sqlalchemy.exc import OperationalError

from tests.conftest import program
from tests.waiting import eventually

# Neither server will run as root.
UNPRIVILEGED = {"user": 65534, "group": 65534} if os.geteuid() == 0 else {}


@contextmanager
def _server(commands, url, stop_signal):
    """Yields a function that makes an empty database and returns its URL."""
    with tempfile.TemporaryDirectory() as folder:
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

        def new_database():
            name = f"test_{uuid4().hex}"
            with engine.connect() as connection:
                connection.exec_driver_sql(f"CREATE DATABASE {name}")
            return url.format(name=name, folder=folder)

        try:
            eventually(answers, showing=log.read_text)
            yield new_database
        finally:
            process.send_signal(stop_signal)
            process.wait()


def postgresql():
    pytest.importorskip("psycopg")
    installed = list(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = Path(max(installed) if installed else program("initdb", "postgresql"))

    def commands(folder):
        return (
            [initdb, "-D", "data", "-U", "tests", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "-N"],
            [initdb.with_name("postgres"), "-D", "data", "-k", folder, "-h", "", "-F"],
            "postgres",
        )

    return _server(commands, "postgresql+psycopg://tests@/{name}?host={folder}", signal.SIGINT)


def mariadb():
    pytest.importorskip("pymysql")
    install, serve = program("mariadb-install-db", "mariadb-server"), program("mariadbd", "mariadb-server")

    def commands(folder):
        # With no defaults, the character set is Latin-1: the schema must not rely on the server's.
        common = ["--no-defaults", f"--datadir={folder}/data", "--innodb-flush-method=nosync"]
        return (
            [install, *common, "--auth-root-authentication-method=normal", "--skip-test-db"],
            [serve, *common, f"--socket={folder}/socket", "--skip-networking"],
            "mysql",
        )

    return _server(commands, "mariadb+pymysql://root@/{name}?unix_socket={folder}/socket", signal.SIGTERM)
