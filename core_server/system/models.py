from typing import Any

from sqlalchemy import ForeignKey, String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from core_server.columns import Base, JsonText, Revised


class StoredParameters(Revised, Base):
    """One row, with the parameters that differ from their defaults."""

    __tablename__ = "parameters"

    id: Mapped[int] = mapped_column(primary_key=True)
    values: Mapped[dict[str, Any]] = mapped_column("parameter_values", JsonText, default=dict)


class Reason(Revised, Base):
    """A reason for rejecting something."""

    __tablename__ = "reasons"
    __table_args__ = (UniqueConstraint("agency_id", "name"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    agency_id: Mapped[int] = mapped_column(ForeignKey("agencies.id"))
    name: Mapped[str] = mapped_column(String(200))
    for_targets: Mapped[bool] = mapped_column(default=True)
    for_harvests: Mapped[bool] = mapped_column(default=True)
    active: Mapped[bool] = mapped_column(default=True)
    """A retired reason is no longer offered, but stays on what was rejected for it."""

    def __str__(self) -> str:
        return self.name


class Flag(Revised, Base):
    __tablename__ = "flags"
    __table_args__ = (UniqueConstraint("agency_id", "name"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    agency_id: Mapped[int] = mapped_column(ForeignKey("agencies.id"))
    name: Mapped[str] = mapped_column(String(60))
    colour: Mapped[str] = mapped_column(String(7), default="#b9862f")

    def __str__(self) -> str:
        return self.name
