from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from core_server.columns import Base
from core_server.targets.models import Target


class Membership(Base):
    __tablename__ = "memberships"

    group_id: Mapped[int] = mapped_column(ForeignKey("targets.id"), primary_key=True)
    member_id: Mapped[int] = mapped_column(ForeignKey("targets.id"), primary_key=True, index=True)

    group: Mapped[Target] = relationship(foreign_keys=group_id)
    member: Mapped[Target] = relationship(foreign_keys=member_id)
