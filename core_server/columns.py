"""The base of all models, and column types that behave alike on every database."""

import json
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, ClassVar
from uuid import UUID

from sqlalchemy import (
    DateTime,
    Dialect,
    Double,
    Enum,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    Uuid,
)
from sqlalchemy.dialects import mysql
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

import core_server.oracle  # noqa: F401

# MySQL's plain types would round times to seconds and cut text at 64 kB.
PRECISE_TIME = DateTime().with_variant(mysql.DATETIME(fsp=6), "mysql", "mariadb")
BLOB = LargeBinary().with_variant(mysql.LONGBLOB(), "mysql", "mariadb")
LONG_TEXT = Text().with_variant(mysql.MEDIUMTEXT(), "mysql", "mariadb")


def now() -> datetime:
    return datetime.now(UTC)


class UtcTime(TypeDecorator[datetime]):
    impl = PRECISE_TIME
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class JsonText(TypeDecorator[Any]):
    """For frozen copies that are never searched. Assign a new value to change one."""

    impl = LONG_TEXT
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str:
        return json.dumps(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return value and json.loads(value)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: LONG_TEXT,
        float: Double(),
        datetime: UtcTime(),
        UUID: Uuid(native_uuid=False),
        StrEnum: Enum(
            StrEnum, native_enum=False, length=40, values_callable=lambda kind: list(map(str, kind))
        ),
    }

    @classmethod
    def __table_cls__(cls, *arguments: Any, **options: Any) -> Table:
        # Otherwise SQLite gives a deleted row's number, and so its history, to the next row.
        options["sqlite_autoincrement"] = True
        return Table(*arguments, **options)


class Revised:
    """A record that people edit. Its forms carry the revision, so that nobody overwrites another unawares."""

    revision: Mapped[int] = mapped_column(default=1)
