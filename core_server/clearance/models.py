from enum import StrEnum

from sqlalchemy import ForeignKey, String
from sqlalchemy.orm import Mapped, mapped_column

from core_server.columns import Base


class Errand(StrEnum):
    HOLD = "hold"
    RELEASE = "release"


class AffectedHarvest(Base):
    """A harvest that had run under a permission, or was still to run, when that was withdrawn."""

    __tablename__ = "affected_harvests"

    permission_id: Mapped[int] = mapped_column(ForeignKey("permissions.id"), primary_key=True)
    # A harvest that never ran is deleted with its schedule, by code that knows nothing of this table.
    harvest_id: Mapped[int] = mapped_column(
        ForeignKey("harvests.id", ondelete="CASCADE"), primary_key=True, index=True
    )
    errand: Mapped[Errand | None] = mapped_column(index=True)
    """What is still to be done to it. A broad permission has too many harvests for one transaction."""
    asked_by: Mapped[str] = mapped_column(String(255))
