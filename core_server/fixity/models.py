from datetime import datetime
from enum import StrEnum
from uuid import UUID, uuid4

from sqlalchemy import BigInteger, ForeignKey, Index, String
from sqlalchemy.orm import Mapped, mapped_column, relationship

from core_server.columns import Base, now
from core_server.harvests.models import Result
from wsdl.auditing import PRIMARY, Harm

AUDIT, MEND, RESCUE = "audit", "mend", "rescue"
"""The steps: of an audit, and a robot's and a person's for a casualty."""
MANIFEST = "manifest.json"


def in_words(place: str) -> str:
    return "the primary" if place == PRIMARY else f"the replica {place}"


class FixityAudit(Base):
    """A reading of one place's copies, of all results or of one."""

    __tablename__ = "fixity_audits"
    __table_args__ = (Index(None, "place", "result_id", "id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    uuid: Mapped[UUID] = mapped_column(default=uuid4, unique=True)
    place: Mapped[str] = mapped_column(String(60))
    result_id: Mapped[UUID | None] = mapped_column(ForeignKey("results.id"), index=True)
    asked_by: Mapped[str] = mapped_column(String(255), default="")
    """Empty if Harvestry began it."""
    started_at: Mapped[datetime] = mapped_column(default=now)
    finished_at: Mapped[datetime | None] = mapped_column(index=True)
    stopped: Mapped[bool] = mapped_column(default=False)
    rounds: Mapped[int] = mapped_column(default=0)
    """Those recorded. With the step's key, it names the store's job."""
    round_began_at: Mapped[datetime] = mapped_column(default=now)
    at_result: Mapped[UUID | None]
    after_file: Mapped[str] = mapped_column(String(255), default="")
    """Empty once `at_result` is done."""
    at_unread: Mapped[bool] = mapped_column(default=False)
    """An earlier round had to leave out files of `at_result`."""
    results_in_all: Mapped[int] = mapped_column(default=0)
    bytes_in_all: Mapped[int] = mapped_column(BigInteger, default=0)
    results: Mapped[int] = mapped_column(default=0)
    bytes: Mapped[int] = mapped_column(BigInteger, default=0)
    flaws: Mapped[int] = mapped_column(default=0)
    unread: Mapped[int] = mapped_column(default=0)
    """Results that could not be read in full. A whole place's audit comes back for them."""
    why_unread: Mapped[str] = mapped_column(default="")

    def __str__(self) -> str:
        return f"Audit of {in_words(self.place)}"


class Reading(Base):
    """The last time that a copy was read in full."""

    __tablename__ = "fixity_readings"

    result_id: Mapped[UUID] = mapped_column(ForeignKey("results.id"), primary_key=True)
    place: Mapped[str] = mapped_column(String(60), primary_key=True)
    read_at: Mapped[datetime]
    passes: Mapped[int] = mapped_column(default=0)
    """The audits in a row that have found it sound."""
    event_id: Mapped[int | None]
    """The event that the next sound audit replaces."""


class DamageState(StrEnum):
    FOUND = "found"
    WAITING = "waiting"
    STRANDED = "stranded"
    LOST = "lost"
    ACCEPTED = "accepted"
    """Someone has accepted the loss."""
    MENDED = "mended"
    MOOT = "moot"
    """The place no longer has to hold the file."""


UNVERIFIED = (DamageState.STRANDED, DamageState.LOST)


class Damage(Base):
    """One bad copy of one file."""

    __tablename__ = "damage"
    __table_args__ = (Index(None, "state", "place"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    result_id: Mapped[UUID] = mapped_column(ForeignKey("results.id"), index=True)
    place: Mapped[str] = mapped_column(String(60))
    file: Mapped[str] = mapped_column("file_name", String(255))
    harm: Mapped[Harm]
    state: Mapped[DamageState] = mapped_column(default=DamageState.FOUND)
    message: Mapped[str] = mapped_column(default="")
    found_at: Mapped[datetime] = mapped_column(default=now, index=True)
    closed_at: Mapped[datetime | None]

    result: Mapped[Result] = relationship()

    def __str__(self) -> str:
        return f"{self.file} is {self.harm} on {in_words(self.place)}"


class Casualty(Base):
    """A result for as long as it has damage."""

    __tablename__ = "casualties"

    id: Mapped[int] = mapped_column(primary_key=True)
    uuid: Mapped[UUID] = mapped_column(default=uuid4, unique=True)
    result_id: Mapped[UUID] = mapped_column(ForeignKey("results.id"), unique=True)
    mend_at: Mapped[datetime | None] = mapped_column(index=True)
    """Empty while a step is at it."""
    tries: Mapped[int] = mapped_column(default=0)
    alerted_at: Mapped[datetime | None] = mapped_column(index=True)

    result: Mapped[Result] = relationship()
