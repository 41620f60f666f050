from datetime import datetime
from typing import Any
from uuid import UUID

from sqlalchemy import ForeignKey, String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from core_server.columns import Base, JsonText, Revised, now


class Threshold(Revised, Base):
    """An agency's limits for one indicator. Without a row, the indicator's own apply."""

    __tablename__ = "thresholds"
    __table_args__ = (UniqueConstraint("agency_id", "name"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    agency_id: Mapped[int] = mapped_column(ForeignKey("agencies.id"))
    name: Mapped[str] = mapped_column(String(100))
    enabled: Mapped[bool] = mapped_column(default=True)
    lowest: Mapped[float | None]
    highest: Mapped[float | None]
    fall: Mapped[float | None]
    rise: Mapped[float | None]


class Assessment(Base):
    """What the indicators last found in a result. It outlives the result's files."""

    __tablename__ = "assessments"

    result_id: Mapped[UUID] = mapped_column(ForeignKey("results.id"), primary_key=True)
    findings: Mapped[list[dict[str, Any]]] = mapped_column(JsonText, default=list)
    made_at: Mapped[datetime] = mapped_column(default=now)
    owner_told: Mapped[bool] = mapped_column(default=False)
