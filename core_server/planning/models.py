from datetime import date, datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from core_server.columns import Base
from core_server.schedules.models import Schedule
from core_server.targets.models import Target


class Plan(Base):
    """How far a schedule has made harvests for its target, or for one member of its group.

    It only moves forward, so no firing is made twice, even if its harvest was deleted.
    """

    __tablename__ = "plans"

    schedule_id: Mapped[int] = mapped_column(ForeignKey("schedules.id", ondelete="CASCADE"), primary_key=True)
    target_id: Mapped[int] = mapped_column(
        ForeignKey("targets.id", ondelete="CASCADE"), primary_key=True, index=True
    )
    starts_on: Mapped[date]
    ends_on: Mapped[date | None]
    """The schedule's days, cut to those of its group."""
    next_firing: Mapped[datetime | None] = mapped_column(index=True)
    """The first that has no harvest yet."""
    runs_out_at: Mapped[datetime | None] = mapped_column(index=True)
    """The last that has one. From then on the next is needed, however far off. None if there is no next."""
    begun: Mapped[bool] = mapped_column(default=False)

    schedule: Mapped[Schedule] = relationship()
    target: Mapped[Target] = relationship()


class Bookmark(Base):
    """One row: the audit entry up to which ended harvests have been looked at."""

    __tablename__ = "planning_bookmark"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    entry_id: Mapped[int]
