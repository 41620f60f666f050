from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from sqlalchemy import String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from core_server.columns import Base, JsonText, now

REPORT_SECONDS = 20
STALE_AFTER = timedelta(seconds=70)


class Reporter(StrEnum):
    CORE = "core"
    SCHEDULER = "scheduler"
    STORE = "store"
    AGENT = "agent"


class ServiceReport(Base):
    """The last that was heard from a service, so that nobody who wants to know need wait for it."""

    __tablename__ = "service_reports"
    __table_args__ = (UniqueConstraint("kind", "mark"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[Reporter]
    mark: Mapped[str] = mapped_column(String(60))
    """Tells it from others of its kind. A scheduler has its core's."""
    name: Mapped[str]
    heard_at: Mapped[datetime | None]
    heard_by: Mapped[str] = mapped_column(String(60), default="")
    """The mark of the core that heard it."""
    content: Mapped[dict[str, Any]] = mapped_column(JsonText, default=dict)
    """A ServiceStatus without its warnings, or a scheduler's duties."""
    warnings: Mapped[list[dict[str, Any]]] = mapped_column(JsonText, default=list)
    """Apart, as they are long and seldom change."""
    trouble: Mapped[str] = mapped_column(default="")
    """Why it has not answered since."""
    stopped: Mapped[bool] = mapped_column(default=False)
    """A core that ended in order."""

    @property
    def is_stale(self) -> bool:
        return self.heard_at is None or self.heard_at < now() - STALE_AFTER

    def __str__(self) -> str:
        return f"the {self.kind} {self.name}"
