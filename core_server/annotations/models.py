from datetime import datetime

from sqlalchemy import ForeignKey, Index, String
from sqlalchemy.orm import Mapped, mapped_column, relationship

from core_server.accounts.models import User
from core_server.columns import Base, Revised, now


class Annotation(Revised, Base):
    __tablename__ = "annotations"
    __table_args__ = (Index(None, "subject_type", "subject_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    subject_type: Mapped[str] = mapped_column(String(40))
    subject_id: Mapped[int]
    author_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    note: Mapped[str]
    alert: Mapped[bool] = mapped_column(default=False)
    """On a target, it also shows on each of its harvests."""
    made_at: Mapped[datetime] = mapped_column(default=now)

    author: Mapped[User] = relationship()
