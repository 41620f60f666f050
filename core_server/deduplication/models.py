from uuid import UUID

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from core_server.columns import Base


class Keeping(Base):
    """Why a purged result's WARC files are still in the store, as the store last said."""

    __tablename__ = "keepings"

    result_id: Mapped[UUID] = mapped_column(ForeignKey("results.id"), primary_key=True)
    dependant_id: Mapped[UUID] = mapped_column(primary_key=True)
    """A result, but after a restore perhaps one that the core does not know."""
    pinned: Mapped[bool]
