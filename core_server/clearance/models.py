from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from core_server.columns import Base


class AffectedHarvest(Base):
    """A harvest that was held when this permission was withdrawn."""

    __tablename__ = "affected_harvests"

    permission_id: Mapped[int] = mapped_column(ForeignKey("permissions.id"), primary_key=True)
    # A harvest that never ran is deleted with its schedule, by code that knows nothing of this table.
    harvest_id: Mapped[int] = mapped_column(
        ForeignKey("harvests.id", ondelete="CASCADE"), primary_key=True, index=True
    )
    released: Mapped[bool] = mapped_column(default=False)
    """As far as this permission goes. Another may still hold it."""
