from datetime import datetime
from typing import Any

from sqlalchemy import Column, ForeignKey, String, Table, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from core_server.accounts.models import Agency, User
from core_server.authorisations.models import Permission
from core_server.columns import Base, JsonText, now

seed_permissions = Table(
    "seed_permissions",
    Base.metadata,
    Column("seed_id", ForeignKey("seeds.id"), primary_key=True),
    Column("permission_id", ForeignKey("permissions.id"), primary_key=True, index=True),
)


class Seed(Base):
    __tablename__ = "seeds"

    id: Mapped[int] = mapped_column(primary_key=True)
    target_id: Mapped[int] = mapped_column(ForeignKey("targets.id"), index=True)
    url: Mapped[str]
    url_hash: Mapped[str] = mapped_column(String(64), index=True)
    """A URL is too long for some databases to index."""
    is_primary: Mapped[bool]

    permissions: Mapped[list[Permission]] = relationship(secondary=seed_permissions, order_by=Permission.id)


class Target(Base):
    __tablename__ = "targets"
    __table_args__ = (UniqueConstraint("agency_id", "name"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    agency_id: Mapped[int] = mapped_column(ForeignKey("agencies.id"))
    owner_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    name: Mapped[str] = mapped_column(String(200))
    settings: Mapped[dict[str, Any]] = mapped_column(JsonText)
    """The profile settings that differ from the defaults."""
    created_at: Mapped[datetime] = mapped_column(default=now)

    agency: Mapped[Agency] = relationship()
    owner: Mapped[User] = relationship()
    seeds: Mapped[list[Seed]] = relationship(order_by=Seed.id)
