"""Deleting rows together with whatever refers to them, in any feature's tables."""

from typing import Any

from sqlalchemy import ColumnElement, delete, select, update
from sqlalchemy.orm import Session

from core_server.columns import Base


def delete_dependents(session: Session, table: Any, which: ColumnElement[bool]) -> None:
    """A row that can do without its reference loses only that. The rows of `table` itself stay."""
    for other in Base.metadata.tables.values():
        for key in other.foreign_keys:
            if key.column.table is not table or other is table:
                continue
            referring = key.parent.in_(select(key.column).where(which))
            if key.parent.nullable:
                session.execute(update(other).where(referring).values({key.parent: None}))
            else:
                delete_dependents(session, other, referring)
                session.execute(delete(other).where(referring))
