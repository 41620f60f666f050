from datetime import datetime
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import BigInteger, ColumnElement, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from core_server.agents.models import Agent
from core_server.columns import Base, JsonText, now
from core_server.harvests.models import Harvest
from wsdl.jobs import JobEnding, Phase, Wanted


class PatchJob(Base):
    """One agent's try at a patch. It changes under its harvest's lock."""

    __tablename__ = "patch_jobs"
    __table_args__ = (Index(None, "closed", "agent_id"),)

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    harvest_id: Mapped[int] = mapped_column(ForeignKey("harvests.id"), index=True)
    result_id: Mapped[UUID] = mapped_column(ForeignKey("results.id"), index=True)
    """The derived result that waits for it."""
    agent_id: Mapped[int | None] = mapped_column(ForeignKey("agents.id"))
    """None while it is queued."""
    files: Mapped[UUID] = mapped_column(default=uuid4)
    """The store's result to which it delivers."""
    name: Mapped[str]
    plan: Mapped[dict[str, Any]] = mapped_column(JsonText, deferred=True)
    permissions: Mapped[list[int]] = mapped_column(JsonText, default=list)
    """Those that allow its harvest's seeds and its pages."""
    exclusions: Mapped[list[str]] = mapped_column(JsonText, default=list)
    excluded_since: Mapped[list[str]] = mapped_column(JsonText, default=list)
    wanted: Mapped[Wanted] = mapped_column(default=Wanted.RUN)
    sequence: Mapped[int] = mapped_column(default=1)
    stopped_because: Mapped[str] = mapped_column(default="")
    superseded: Mapped[bool] = mapped_column(default=False)
    abandoned: Mapped[bool] = mapped_column(default=False)
    """Its agent is not waited for."""
    closed: Mapped[bool] = mapped_column(default=False)
    """Its agent has reported completion, or it never had one."""
    created_at: Mapped[datetime] = mapped_column(default=now)

    # As last reported by the agent.
    phase: Mapped[Phase | None]
    sequence_seen: Mapped[int] = mapped_column(default=0)
    done: Mapped[int] = mapped_column(BigInteger, default=0)
    queued: Mapped[int] = mapped_column(BigInteger, default=0)
    captured: Mapped[int] = mapped_column(BigInteger, default=0)
    bytes: Mapped[int] = mapped_column(BigInteger, default=0)
    bytes_per_second: Mapped[int] = mapped_column(BigInteger, default=0)
    held_back: Mapped[bool] = mapped_column(default=False)
    waiting: Mapped[str] = mapped_column(default="")
    ending: Mapped[JobEnding | None]
    explanation: Mapped[str] = mapped_column(default="")

    harvest: Mapped[Harvest] = relationship()
    agent: Mapped[Agent | None] = relationship()

    @classmethod
    def under_way(cls, *wanted: Wanted) -> tuple[ColumnElement[bool], ...]:
        return ~cls.closed, cls.ending.is_(None), cls.wanted.in_(wanted)

    @property
    def is_live(self) -> bool:
        return not (self.closed or self.ending) and self.wanted in (Wanted.RUN, Wanted.PAUSE)

    def want(self, wanted: Wanted) -> None:
        if wanted is not self.wanted:
            self.wanted = wanted
            self.sequence += 1

    def stop(self, because: str) -> None:
        self.stopped_because = self.stopped_because or because
        if self.agent_id is None:
            self.abandon()
        elif self.is_live:
            self.want(Wanted.STOP)

    def abandon(self) -> None:
        self.abandoned = True
        self.closed = self.closed or self.agent_id is None
        self.want(Wanted.ABORT)
