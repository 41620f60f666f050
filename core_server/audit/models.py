from datetime import datetime
from typing import Any

from sqlalchemy import Index, String
from sqlalchemy.orm import Mapped, mapped_column

from core_server.columns import Base, JsonText, now


class AuditEntry(Base):
    """No foreign keys: an entry outlives whatever it speaks of."""

    __tablename__ = "audit_entries"
    __table_args__ = (Index(None, "subject_type", "subject_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    made_at: Mapped[datetime] = mapped_column(default=now, index=True)
    user_id: Mapped[int | None]
    actor: Mapped[str] = mapped_column(String(255))
    agency_id: Mapped[int | None]
    action: Mapped[str] = mapped_column(String(60))
    subject_type: Mapped[str] = mapped_column(String(40))
    subject_id: Mapped[int]
    message: Mapped[str]
    changes: Mapped[dict[str, list[Any]]] = mapped_column(JsonText)
    """For each field that changed, its value before and after."""
