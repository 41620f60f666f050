"""Transactions. A service function takes the session of one, and makes no network call inside it."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from datetime import UTC, datetime
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeVar, TypeVarTuple

from sqlalchemy import Row, Select, exc, insert
from sqlalchemy.orm import Session

from core_server.engines import BUSY_SECONDS, CONNECTIONS, engine_for
from harvestry_common.errors import BadSetting, Invalid, NotFound, Unavailable
from harvestry_common.files import lock

T = TypeVar("T")
Ts = TypeVarTuple("Ts")

# As a standby answers, until the address leads to the new primary.
_READ_ONLY = "25006"
_LARGEST_KEY = 2**31 - 1
_RETRY_SECONDS = 0.5
_MOST_READERS = CONNECTIONS - 4
"""The other connections are for changes, and for a reading within another, which would wait for ever."""


class Database:
    def __init__(self, url: str) -> None:
        try:
            self.engine = engine_for(url)
        except (exc.ArgumentError, ValueError):
            raise BadSetting(
                "The setting database must be a URL such as postgresql://USER:PASSWORD@HOST/NAME."
            ) from None
        except ImportError as error:
            raise BadSetting(
                f"The setting database needs the driver {error.name}. Use postgresql:// with Harvestry's "
                "extra `postgres`, mariadb:// or mysql:// with `mysql`, or oracle:// with `oracle`."
            ) from None
        self.writer = self.engine.execution_options(writing=True)
        """For long work, such as a migration: a server sets no limit on its waits."""
        self._brief_writer = self.writer.execution_options(brief=True)
        self._readers = threading.Semaphore(_MOST_READERS)
        self._threads_within: list[int] = []
        self.troubled_at = datetime.min.replace(tzinfo=UTC)
        """The last outage that this process met. No agent could be heard during it."""

    @contextmanager
    def reading(self) -> Iterator[Session]:
        with self._reading(), Session(self.engine) as session:
            yield session

    @contextmanager
    def _reading(self) -> Iterator[None]:
        is_free = self.engine.name == "sqlite" or threading.get_ident() in self._threads_within
        with self._minding(), nullcontext() if is_free else self._turn():
            yield

    @contextmanager
    def writing(self) -> Iterator[Session]:
        session = Session(self._brief_writer, expire_on_commit=False)
        with self._minding(), session, session.begin() as transaction:
            yield session
            if transaction.is_active:
                session.flush()
                _commit(session)

    def glance(self, query: Select[*Ts], **values: object) -> Sequence[Row[*Ts]]:
        """For duties that mostly find nothing. Make the query once: that, and a session, cost the most.

        Order it as an index is, or PostgreSQL may expect an early hit and read the whole table.
        """
        with self._reading(), self.engine.connect() as connection:
            return connection.execute(query, values).all()

    def insist(self, change: Callable[[Session], T], seconds: float) -> T:
        """Records what has happened outside, through a short outage. `change` must be safe to repeat."""
        deadline = time.monotonic() + seconds
        while True:
            try:
                with self.writing() as session:
                    return change(session)
            except Unavailable as error:
                if not is_outage(error.__cause__) or time.monotonic() >= deadline:
                    raise
            time.sleep(_RETRY_SECONDS)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if not self._readers.acquire(timeout=BUSY_SECONDS):
            raise exc.TimeoutError
        try:
            yield
        finally:
            self._readers.release()

    @contextmanager
    def _minding(self) -> Iterator[None]:
        self._threads_within.append(thread := threading.get_ident())
        try:
            with minding_outages():
                yield
        except Unavailable as error:
            if is_outage(error.__cause__):
                self.troubled_at = datetime.now(UTC)
            raise
        except exc.DataError as error:
            raise Invalid(
                f"A text is too long or a number too large for the database ({_reason(error)}). "
                "Nothing was changed."
            ) from error
        finally:
            self._threads_within.remove(thread)

    def close(self) -> None:
        self.engine.dispose()


def sole_core(url: str) -> AbstractContextManager[object]:
    """Cores share only a server: SQLite lets its writers starve, and cannot be shared between machines."""
    with closing(Database(url)) as database:
        address = database.engine.url
    if address.get_backend_name() != "sqlite" or not address.database:
        return nullcontext()
    file = Path(address.database).resolve()
    if not file.parent.is_dir():
        raise BadSetting(f"The setting database names a file in {file.parent}, and there is no such folder.")
    return lock(
        file.with_name(f"{file.name}.core-lock"),
        f"Another core is using the SQLite file {file}. Several cores need PostgreSQL: "
        "move the installation there with `harvestry move-database`.",
    )


def _commit(session: Session) -> None:
    try:
        session.commit()
    except exc.DBAPIError as error:
        if not error.connection_invalidated:
            raise
        raise Unavailable(
            f"The core lost its database while saving ({_reason(error)}). "
            "The change may have been saved, so look before you repeat it."
        ) from error


@contextmanager
def minding_outages() -> Iterator[None]:
    try:
        yield
    except (exc.DBAPIError, exc.TimeoutError) as error:
        if not is_outage(error):
            raise
        raise Unavailable(
            f"The core cannot use its database just now ({_reason(error)}), and nothing was changed. "
            "Try again once the database answers."
        ) from error


def is_outage(error: BaseException | None) -> bool:
    """Whether the same statement may succeed later. A deadlock counts."""
    if isinstance(error, exc.DBAPIError):
        is_read_only = getattr(error.orig, "sqlstate", None) == _READ_ONLY
        return isinstance(error, exc.OperationalError) or error.connection_invalidated or is_read_only
    return isinstance(error, exc.TimeoutError)


def _reason(error: Exception) -> str:
    cause = getattr(error, "orig", "all of its connections are in use")
    return " ".join(str(cause).split())[:300].rstrip(".")


def insert_rows(
    session: Session, model: Any, names: Sequence[str], rows: Sequence[tuple[Any, ...]], **shared: Any
) -> None:
    """Straight to the driver, which is several times as fast for many rows.

    `rows` hold only text, numbers and None. Columns with a default in Python must be given too.
    """
    if not rows:
        return
    connection, order = session.connection(), [*names, *shared]
    dialect, columns = connection.dialect, model.__table__.c
    statement = insert(model.__table__).inline().compile(dialect=dialect, column_keys=order)
    same = tuple(
        convert(value)
        if (convert := columns[name].type.dialect_impl(dialect).bind_processor(dialect))
        else value
        for name, value in shared.items()
    )
    values: list[Any]
    if statement.positiontup:
        in_order = itemgetter(*map(order.index, statement.positiontup))
        values = [in_order(row + same) for row in rows]
    else:
        values = [dict(zip(order, row + same, strict=True)) for row in rows]
    connection.exec_driver_sql(str(statement), values)


def fetch(session: Session, model: type[T], key: object, *, lock: bool = False) -> T:
    """With `lock`, nobody else changes the row until the transaction ends."""
    if lock:
        session.flush()
    may_exist = not isinstance(key, int) or abs(key) <= _LARGEST_KEY
    row = session.get(model, key, with_for_update=lock or None, populate_existing=lock) if may_exist else None
    if row is None:
        raise NotFound(f"There is no {model.__name__.lower()} {key}.")
    return row
