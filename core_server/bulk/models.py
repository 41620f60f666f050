from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from sqlalchemy import ForeignKey, String
from sqlalchemy.orm import Mapped, mapped_column, relationship

from core_server.accounts.models import User
from core_server.columns import Base, JsonText, now


class BulkAction(StrEnum):
    LINK = "link"
    CHECK = "check"
    NOMINATE = "nominate"
    APPROVE = "approve"
    SCHEDULE = "schedule"
    GROUP = "group"
    HARVEST = "harvest"


class BulkRun(Base):
    """An action on its way through a set of targets. It outlives the request, and the core, that began it."""

    __tablename__ = "bulk_runs"

    id: Mapped[int] = mapped_column(primary_key=True)
    uuid: Mapped[UUID] = mapped_column(unique=True)
    """From its form, so that sending that twice makes one run."""
    agency_id: Mapped[int] = mapped_column(ForeignKey("agencies.id"))
    owner_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    action: Mapped[BulkAction]
    details: Mapped[dict[str, Any]] = mapped_column(JsonText)
    target_ids: Mapped[list[int]] = mapped_column(JsonText, deferred=True)
    list_query: Mapped[str] = mapped_column(default="")
    """Leads back to the list where they were chosen."""
    total: Mapped[int]
    done: Mapped[int] = mapped_column(default=0)
    unchanged: Mapped[int] = mapped_column(default=0)
    refused: Mapped[int] = mapped_column(default=0)
    started_at: Mapped[datetime] = mapped_column(default=now)
    ended_at: Mapped[datetime | None] = mapped_column(index=True)

    owner: Mapped[User] = relationship()

    @property
    def tried(self) -> int:
        return self.done + self.unchanged + self.refused


class BulkRefusal(Base):
    __tablename__ = "bulk_refusals"

    id: Mapped[int] = mapped_column(primary_key=True)
    run_id: Mapped[int] = mapped_column(ForeignKey("bulk_runs.id"), index=True)
    target_id: Mapped[int]
    """Not a key, since the target may be deleted."""
    name: Mapped[str] = mapped_column(String(255))
    """Empty if the run's owner may not see it."""
    reason: Mapped[str]
