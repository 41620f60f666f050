"""Transactions. A service function takes the session of one, and makes no network call inside it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from operator import itemgetter
from typing import Any, TypeVar

from sqlalchemy import exc, insert
from sqlalchemy.orm import Session

from core_server.engines import engine_for
from harvestry_common.errors import BadSetting, NotFound, Unavailable

T = TypeVar("T")

# As a standby answers, until the address leads to the new primary.
_READ_ONLY = "25006"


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

    @contextmanager
    def reading(self) -> Iterator[Session]:
        with minding_outages(), Session(self.engine) as session:
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        session = Session(self._brief_writer, expire_on_commit=False)
        with minding_outages(), session, session.begin() as transaction:
            yield session
            if transaction.is_active:
                session.flush()
                _commit(session)

    def close(self) -> None:
        self.engine.dispose()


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
            f"The core cannot use its database just now ({_reason(error)}). Nothing was changed."
        ) from error


def is_outage(error: Exception) -> bool:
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
    row = session.get(model, key, with_for_update=lock or None, populate_existing=lock)
    if row is None:
        raise NotFound(f"There is no {model.__name__.lower()} {key}.")
    return row
