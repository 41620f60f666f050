from datetime import datetime

from sqlalchemy import ForeignKey, String
from sqlalchemy.orm import Mapped, mapped_column, relationship

from core_server.accounts.models import User
from core_server.columns import Base, now
from core_server.privileges import Privilege
from core_server.workflow.models import Step


class Task(Base):
    """How a human step shows in the in tray, and to whom. It is gone when its step is settled."""

    __tablename__ = "tasks"

    id: Mapped[int] = mapped_column(primary_key=True)
    step_id: Mapped[int] = mapped_column(ForeignKey("steps.id"), unique=True)
    agency_id: Mapped[int] = mapped_column(ForeignKey("agencies.id"), index=True)
    owner_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    """The subject's owner, for those who hold the privilege over their own records only."""
    privilege: Mapped[Privilege]
    title: Mapped[str] = mapped_column(String(400))
    path: Mapped[str] = mapped_column(String(200))
    """The page where the work is done."""
    claimant_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"), index=True)
    raised_at: Mapped[datetime] = mapped_column(default=now)

    step: Mapped[Step] = relationship()
    claimant: Mapped[User | None] = relationship(foreign_keys=claimant_id)


class Notification(Base):
    __tablename__ = "notifications"

    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    title: Mapped[str] = mapped_column(String(400))
    body: Mapped[str] = mapped_column(default="")
    path: Mapped[str] = mapped_column(String(200), default="")
    made_at: Mapped[datetime] = mapped_column(default=now)
    read_at: Mapped[datetime | None]
