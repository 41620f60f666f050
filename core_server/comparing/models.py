from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from core_server.columns import Base
from core_server.harvests.models import Harvest


class ReferenceHarvest(Base):
    """The harvest that a curator has chosen as the standard for its target."""

    __tablename__ = "reference_harvests"

    target_id: Mapped[int] = mapped_column(ForeignKey("targets.id"), primary_key=True, autoincrement=False)
    harvest_id: Mapped[int] = mapped_column(ForeignKey("harvests.id"), index=True)

    harvest: Mapped[Harvest] = relationship()
