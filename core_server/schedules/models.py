from datetime import date, datetime
from enum import StrEnum

from sqlalchemy import ForeignKey, String
from sqlalchemy.orm import Mapped, mapped_column, relationship

from core_server.accounts.models import User
from core_server.columns import Base, Revised, now
from core_server.targets.models import Target


class Frequency(StrEnum):
    DAILY = "daily"
    WEEKLY = "weekly"
    MONTHLY = "monthly"
    BI_MONTHLY = "bi_monthly"
    QUARTERLY = "quarterly"
    HALF_YEARLY = "half_yearly"
    ANNUALLY = "annually"
    CUSTOM = "custom"


class WhenBusy(StrEnum):
    """What a firing does while the target's previous harvest is still queued or running."""

    WAIT = "wait"
    SKIP = "skip"


class Schedule(Revised, Base):
    __tablename__ = "schedules"

    id: Mapped[int] = mapped_column(primary_key=True)
    target_id: Mapped[int] = mapped_column(ForeignKey("targets.id"), index=True)
    owner_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    """Who owns the harvests that it makes."""
    frequency: Mapped[Frequency]
    cron: Mapped[str] = mapped_column(String(255))
    time_zone: Mapped[str] = mapped_column(String(64))
    starts_on: Mapped[date]
    ends_on: Mapped[date | None]
    when_busy: Mapped[WhenBusy] = mapped_column(default=WhenBusy.WAIT)
    replan_from: Mapped[datetime | None] = mapped_column(default=now, index=True)
    """When something changed that its plans do not show yet."""

    target: Mapped[Target] = relationship()
    owner: Mapped[User] = relationship()
