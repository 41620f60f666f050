from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import BigInteger, ForeignKey, String
from sqlalchemy.orm import Mapped, mapped_column

from core_server.columns import Base, JsonText, now


class Agent(Base):
    __tablename__ = "agents"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(String(60), unique=True)
    identity: Mapped[UUID]
    host: Mapped[str]
    port: Mapped[int]
    url: Mapped[str]
    version: Mapped[str]
    slots: Mapped[int]
    harvesters: Mapped[list[str]] = mapped_column(JsonText)
    heard_at: Mapped[datetime]
    free_bytes: Mapped[int] = mapped_column(BigInteger, default=0)
    bytes_per_second: Mapped[float] = mapped_column(default=0)
    urls_per_second: Mapped[float] = mapped_column(default=0)
    waiting: Mapped[str] = mapped_column(default="")
    unknown_jobs: Mapped[list[str]] = mapped_column(JsonText, default=list)
    """Jobs that it holds and this database has no record of, as after a restore. They are left alone."""

    def is_silent(self, after: timedelta) -> bool:
        return self.heard_at < now() - after


class Throughput(Base):
    """The mean of one minute's heartbeats."""

    __tablename__ = "throughput"

    agent_id: Mapped[int] = mapped_column(ForeignKey("agents.id"), primary_key=True)
    minute: Mapped[datetime] = mapped_column(primary_key=True)
    heartbeats: Mapped[int]
    bytes_per_second: Mapped[float]
    urls_per_second: Mapped[float]
