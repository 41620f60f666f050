from datetime import date, datetime
from enum import StrEnum
from uuid import UUID, uuid4

from sqlalchemy import Index, String
from sqlalchemy.orm import Mapped, mapped_column

from core_server.columns import LONG_TEXT, Base, Revised, now


class Kind(StrEnum):
    BAN = "ban"
    SLOW_DOWN = "slow_down"

    @property
    def list_name(self) -> str:
        return "do-not-harvest list" if self is Kind.BAN else "slow-down list"


class Entry(Revised, Base):
    __tablename__ = "restrictions"
    __table_args__ = (Index(None, "kind", "id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[Kind]
    pattern: Mapped[str]
    host: Mapped[str] = mapped_column(String(255), index=True)
    seconds: Mapped[float] = mapped_column(default=0)
    """Of a slow-down: the rest between requests."""
    reason: Mapped[str] = mapped_column(String(500))
    dated: Mapped[date]
    """When the owner asked, or the decision was made."""
    search_text: Mapped[str] = mapped_column(deferred=True)
    added_at: Mapped[datetime] = mapped_column(default=now)
    added_by: Mapped[str] = mapped_column(String(255))

    def __str__(self) -> str:
        return self.pattern


class TrapList(Revised, Base):
    __tablename__ = "trap_lists"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(String(100))
    description: Mapped[str] = mapped_column(default="")
    active: Mapped[bool] = mapped_column(default=True)
    lines: Mapped[str] = mapped_column(LONG_TEXT, default="")
    """An expression or a comment on each."""
    added_at: Mapped[datetime] = mapped_column(default=now)
    added_by: Mapped[str] = mapped_column(String(255))

    @property
    def expressions(self) -> list[str]:
        return expressions_in(self.lines)

    def __str__(self) -> str:
        return self.name


def expressions_in(lines: str) -> list[str]:
    return list(dict.fromkeys(line for line in lines.split("\n") if line and not line.startswith("#")))


class Edition(Base):
    """One row. Its version is random, so that a restored database cannot repeat one with other lists."""

    __tablename__ = "restrictions_edition"

    id: Mapped[int] = mapped_column(primary_key=True)
    version: Mapped[UUID] = mapped_column(default=uuid4)
