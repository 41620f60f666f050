from datetime import datetime
from uuid import UUID, uuid4

from sqlalchemy.orm import Mapped, mapped_column

from core_server.columns import Base, JsonText, now


class Backup(Base):
    """One run of `harvestry backup`."""

    __tablename__ = "backups"

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    place: Mapped[str]
    with_store: Mapped[bool]
    started_at: Mapped[datetime] = mapped_column(default=now)
    """What it holds is as of this time."""
    held_until: Mapped[datetime | None]
    """The run renews it with its hold on the store, so it passes if the run dies."""
    finished_at: Mapped[datetime | None]
    fault: Mapped[str] = mapped_column(default="")
    restored_at: Mapped[datetime | None]
    """This database was restored from it. The store's results are then compared with the database's."""
    compared_to: Mapped[str] = mapped_column(default="")
    compared_at: Mapped[datetime | None]
    unknown_count: Mapped[int] = mapped_column(default=0)
    unknown: Mapped[list[str]] = mapped_column("unknown_results", JsonText, default=list)
    """The first of the results that only the store has."""

    def __str__(self) -> str:
        return f"the backup to {self.place}"
