"""Databases that tests take turns in. Each remembers its first rows, and puts them back."""

from contextlib import suppress

from sqlalchemy import NullPool, create_engine
from sqlalchemy.exc import OperationalError


class Copy:
    shape = ""
    """A query whose answer changes with the tables' definitions."""

    def __init__(self, url):
        self.url = url
        engine = create_engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT")
        self._connection = engine.execution_options(no_parameters=True).connect()
        self._run = self._connection.exec_driver_sql
        self._shape = self._run(self.shape).all()
        self._remember()

    def reset(self):
        """False if a test has left it unfit for another."""
        try:
            self._evict()
            is_fit = self._run(self.shape).all() == self._shape
        except OperationalError:
            return False
        if is_fit:
            self._restore()
        return is_fit

    def close(self):
        self._connection.close()


class PostgresqlCopy(Copy):
    shape = (
        "SELECT sum(hashtext(attname)), count(*), (SELECT count(*) FROM pg_trigger) "
        "FROM pg_attribute WHERE attrelid > 16383"
    )

    def _remember(self):
        self._run("SET session_replication_role = replica")
        tables = self._run("SELECT quote_ident(tablename) FROM pg_tables WHERE schemaname = 'public'").all()
        script = [f"DELETE FROM {table}" for (table,) in tables]
        for (table,) in tables:
            if rows := self._run(f"SELECT quote_literal(json_agg(it)) FROM {table} it").scalar():
                script += [
                    f"INSERT INTO {table} SELECT * FROM json_populate_recordset(NULL::{table}, {rows})"
                ]
        for name, last in self._run("SELECT sequencename, last_value FROM pg_sequences").all():
            script += [f"PERFORM setval('{name}', {last or 1}, {last is not None})"]
        # A function keeps its plans.
        self._run(
            f"CREATE FUNCTION pg_temp.restore() RETURNS void LANGUAGE plpgsql "
            f"AS $rows$ BEGIN {'; '.join(script)}; END $rows$"
        )

    def _evict(self):
        self._run(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid != pg_backend_pid()"
        )

    def _restore(self):
        self._run("SELECT pg_temp.restore()")


class MariadbCopy(Copy):
    shape = (
        "SELECT sum(crc32(c.name)), count(*) FROM information_schema.innodb_sys_columns c "
        "JOIN information_schema.innodb_sys_tables t USING (table_id) "
        "WHERE t.name LIKE concat(database(), '/%')"
    )

    def _remember(self):
        self._run("SET foreign_key_checks = 0")
        self._tables = [f"`{name}`" for name in self._run("SHOW TABLES").scalars()]
        self._rows = {table: list(map(tuple, self._run(f"SELECT * FROM {table}"))) for table in self._tables}
        self._first = self._states()

    def _states(self):
        sums = self._run(f"CHECKSUM TABLE {', '.join(self._tables)}").all()
        counters = {f"`{it.Name}`": it.Auto_increment for it in self._run("SHOW TABLE STATUS")}
        return {table: (it.Checksum, counters[table]) for table, it in zip(self._tables, sums, strict=True)}

    def _evict(self):
        others = (
            "SELECT id FROM information_schema.processlist WHERE db = database() AND id != connection_id()"
        )
        for (left_open,) in self._run(others).all():
            with suppress(OperationalError):
                self._run(f"KILL {left_open}")

    def _restore(self):
        for table, state in self._states().items():
            if state != self._first[table]:
                self._run(f"TRUNCATE {table}")
                if rows := self._rows[table]:
                    self._run(f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(rows[0]))})", rows)
