from datetime import UTC, datetime, timedelta, tzinfo
from enum import StrEnum
from uuid import UUID

from sqlalchemy import BigInteger, Column, ForeignKey, Index, String, Table
from sqlalchemy.orm import Mapped, mapped_column, relationship

from core_server.accounts.models import Agency
from core_server.columns import Base, JsonText, Revised, now
from harvestry_common.channels import NAME_LENGTH, SELECTIVE

MOST_SLOTS = 1000
REASON_LENGTH = 200

_ALLOWED = Table(
    "agent_agencies",
    Base.metadata,
    Column("agent_id", ForeignKey("agents.id"), primary_key=True),
    Column("agency_id", ForeignKey("agencies.id"), primary_key=True, index=True),
)


def _notice(what: str, by: str, at: datetime, reason: str, zone: tzinfo) -> str:
    local = at.astimezone(zone)
    notice = f"{what} by {by} on {local.day} {local:%B at %H:%M}{' UTC' if zone is UTC else ''}"
    return f"{notice}: {reason.rstrip('.')}." if reason else f"{notice}."


class Kind(StrEnum):
    """Of a channel. An agent has slots for each kind, so that neither waits for the other."""

    SELECTIVE = "selective"
    SNAPSHOT = "snapshot"

    @property
    def noun(self) -> str:
        return "snapshot job" if self is Kind.SNAPSHOT else "harvest"


class Channel(Revised, Base):
    """One that an administrator has added to the two standard ones."""

    __tablename__ = "channels"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(String(NAME_LENGTH), unique=True)
    kind: Mapped[Kind]
    description: Mapped[str] = mapped_column(default="")

    def __str__(self) -> str:
        return self.name


class Agent(Revised, Base):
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
    lacks: Mapped[dict[str, str]] = mapped_column(JsonText, default=dict)
    """By harvester, why the agent cannot run it."""
    channels: Mapped[list[str]] = mapped_column(JsonText, default=lambda: [SELECTIVE])
    snapshot_slots: Mapped[int | None]
    """Without a number, it may run as many snapshot jobs as harvests."""
    has_browser: Mapped[bool] = mapped_column(default=False)
    browser_trouble: Mapped[str] = mapped_column(default="")
    heard_at: Mapped[datetime]
    free_bytes: Mapped[int] = mapped_column(BigInteger, default=0)
    least_free_bytes: Mapped[int] = mapped_column(BigInteger, default=0)
    bytes_per_second: Mapped[float] = mapped_column(default=0)
    urls_per_second: Mapped[float] = mapped_column(default=0)
    waiting: Mapped[str] = mapped_column(default="")
    unknown_jobs: Mapped[list[str]] = mapped_column(JsonText, default=list)
    """Jobs that it holds and this database has no record of, as after a restore, until they are delivered."""

    jobs: Mapped[int] = mapped_column(default=0)
    """How many others it holds, whether crawling, paused or being delivered."""

    # As its machine monitor last reported.
    disk_percent: Mapped[float | None]
    memory_percent: Mapped[float | None]
    memory_bytes: Mapped[int | None] = mapped_column(BigInteger)
    processor_percent: Mapped[float | None]
    monitor_trouble: Mapped[str] = mapped_column(default="")
    short_of_memory: Mapped[bool] = mapped_column(default=False)

    # As administrators have decided.
    capacity: Mapped[int | None]
    """In place of `slots`, which is its own setting."""
    drained_at: Mapped[datetime | None]
    drained_by: Mapped[str] = mapped_column(default="")
    drain_reason: Mapped[str] = mapped_column(default="")
    emptied: Mapped[bool] = mapped_column(default=False)
    """Its managers have been told that the draining is complete."""
    forgotten: Mapped[bool] = mapped_column(default=False)
    revocation: Mapped[str] = mapped_column(default="")
    """That its secret was revoked, and why."""

    agencies: Mapped[list[Agency]] = relationship(secondary=_ALLOWED, order_by=Agency.id)
    """Those that it works for. With none, it works for all."""

    @property
    def most_harvests(self) -> int:
        return self.capacity or self.slots

    def most_of(self, kind: Kind) -> int:
        return (self.snapshot_slots if kind is Kind.SNAPSHOT else None) or self.most_harvests

    def is_silent(self, after: timedelta) -> bool:
        return bool(self.revocation) or self.heard_at < now() - after

    def allows(self, agency_id: int) -> bool:
        return not self.agencies or any(each.id == agency_id for each in self.agencies)

    def drain_notice(self, zone: tzinfo = UTC) -> str:
        assert self.drained_at
        what = f"The agent {self.name} was drained"
        return _notice(what, self.drained_by, self.drained_at, self.drain_reason, zone)


class Sample(Base):
    """The means of an agent's heartbeats during one step of one chart."""

    __tablename__ = "agent_samples"

    agent_id: Mapped[int] = mapped_column(ForeignKey("agents.id"), primary_key=True)
    step_seconds: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    starts_at: Mapped[datetime] = mapped_column(primary_key=True)
    heartbeats: Mapped[int]
    seconds_heard: Mapped[float]
    bytes_per_second: Mapped[float]
    urls_per_second: Mapped[float]
    disk_percent: Mapped[float | None]
    memory_percent: Mapped[float | None]
    processor_percent: Mapped[float | None]


class Halted(StrEnum):
    EVERYTHING = "everything"
    QUEUE = "queue"
    EARLY_STARTS = "early_starts"


_HALTS = {
    Halted.EVERYTHING: "All harvests were paused",
    Halted.QUEUE: "The queue was paused",
    Halted.EARLY_STARTS: "Early starts were switched off",
}


class Halt(Base):
    """A system-wide control. It is in force for as long as its row is there."""

    __tablename__ = "halts"

    id: Mapped[int] = mapped_column(primary_key=True)
    what: Mapped[Halted] = mapped_column(unique=True)
    imposed_by: Mapped[str]
    imposed_at: Mapped[datetime] = mapped_column(default=now)
    reason: Mapped[str]

    def notice(self, zone: tzinfo = UTC) -> str:
        return _notice(_HALTS[self.what], self.imposed_by, self.imposed_at, self.reason, zone)


class Gauge(StrEnum):
    SILENCE = "silence"
    DISK = "disk"
    MEMORY = "memory"
    PROCESSOR = "processor"
    MONITOR = "monitor"


class Level(StrEnum):
    WARNING = "warning"
    ERROR = "error"


class Alert(Base):
    """One episode of trouble with an agent, from passing a threshold until well back under it."""

    __tablename__ = "agent_alerts"
    __table_args__ = (Index(None, "ended_at"), Index(None, "agent_id", "began_at"))

    id: Mapped[int] = mapped_column(primary_key=True)
    agent_id: Mapped[int] = mapped_column(ForeignKey("agents.id"))
    gauge: Mapped[Gauge]
    level: Mapped[Level]
    """The worst that it has been."""
    message: Mapped[str]
    began_at: Mapped[datetime] = mapped_column(default=now)
    is_relapse: Mapped[bool] = mapped_column(default=False)
    """It began soon after another like it had ended."""
    calm_since: Mapped[datetime | None]
    """All has been well since then, but not for long enough to end it."""
    ended_at: Mapped[datetime | None]
