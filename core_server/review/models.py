from datetime import datetime

from sqlalchemy import ForeignKey, Index, String
from sqlalchemy.orm import Mapped, mapped_column, relationship

from core_server.accounts.models import User
from core_server.columns import Base, now


class PageNote(Base):
    """It belongs to the harvest, so that it stays with the page through repairs."""

    __tablename__ = "page_notes"
    __table_args__ = (Index(None, "harvest_id", "page"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    harvest_id: Mapped[int] = mapped_column(ForeignKey("harvests.id"))
    page: Mapped[str] = mapped_column(String(64))
    """The SHA-256 of the URL's key, as not every database can index a whole URL."""
    url: Mapped[str]
    author_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    note: Mapped[str]
    made_at: Mapped[datetime] = mapped_column(default=now)

    author: Mapped[User] = relationship()
