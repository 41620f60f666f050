from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, String
from sqlalchemy.orm import Mapped, mapped_column, relationship

from core_server.accounts.models import User
from core_server.columns import BLOB, Base, JsonText, Revised, now


class Import(Revised, Base):
    """An uploaded file, and what became of it."""

    __tablename__ = "imports"

    id: Mapped[int] = mapped_column(primary_key=True)
    agency_id: Mapped[int] = mapped_column(ForeignKey("agencies.id"), index=True)
    owner_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    file_name: Mapped[str] = mapped_column(String(255))
    content: Mapped[bytes] = mapped_column(BLOB, deferred=True)
    """Emptied once it is imported."""
    uploaded_at: Mapped[datetime] = mapped_column(default=now)

    sheet: Mapped[str] = mapped_column(String(255), default="")
    mapping: Mapped[dict[str, Any]] = mapped_column(JsonText, default=dict)
    defaults: Mapped[dict[str, Any]] = mapped_column(JsonText, default=dict)

    imported_at: Mapped[datetime | None] = mapped_column(index=True)
    made: Mapped[int] = mapped_column(default=0)
    already_there: Mapped[int] = mapped_column(default=0)
    first_target: Mapped[int] = mapped_column(default=0)
    last_target: Mapped[int] = mapped_column(default=0)
    """The range of the new targets' numbers. They are not keys, since a pending target may be deleted."""

    owner: Mapped[User] = relationship()

    def __str__(self) -> str:
        return self.file_name
