from datetime import datetime
from enum import StrEnum

from sqlalchemy import String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from core_server.columns import Base, now


class Holder(StrEnum):
    CORE = "core"
    STORE = "store"
    REPLICA = "replica"
    AGENT = "agent"


class Credential(Base):
    """What `harvestry hosts` has issued. An agent's takes the place of its entry under agent_secrets."""

    __tablename__ = "credentials"
    __table_args__ = (UniqueConstraint("holder", "name"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    holder: Mapped[Holder]
    name: Mapped[str] = mapped_column(String(60))
    revoked_at: Mapped[datetime | None]
    made_at: Mapped[datetime] = mapped_column(default=now)

    # Only an agent's, encrypted under logins_secret. The core calls with it too, so a hash would not do.
    sealed: Mapped[str] = mapped_column(default="")
    next_sealed: Mapped[str] = mapped_column(default="")
    """It replaces the other when the agent first calls with it."""
