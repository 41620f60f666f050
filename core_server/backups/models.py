from datetime import datetime
from uuid import UUID, uuid4

from sqlalchemy.orm import Mapped, mapped_column

from core_server.columns import Base, now


class Backup(Base):
    """One run of `harvestry backup`."""

    __tablename__ = "backups"

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    place: Mapped[str]
    with_store: Mapped[bool]
    started_at: Mapped[datetime] = mapped_column(default=now)
    """What it holds is as of this time."""
    held_until: Mapped[datetime | None]
    """Nothing is removed from the store before this. The run renews it, so it lapses if the run dies."""
    finished_at: Mapped[datetime | None]
    fault: Mapped[str] = mapped_column(default="")

    def __str__(self) -> str:
        return f"the backup to {self.place}"
