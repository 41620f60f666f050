from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import BigInteger, ForeignKey, Index, String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship, synonym

from core_server.accounts.models import User
from core_server.columns import Base, JsonText, now
from core_server.harvests.models import Harvest
from core_server.targets.models import Target


class AccessionState(StrEnum):
    UPLOADING = "uploading"
    CHECKING = "checking"
    CHECKED = "checked"
    IMPORTED = "imported"
    DISCARDED = "discarded"


UNFINISHED = (AccessionState.UPLOADING, AccessionState.CHECKING, AccessionState.CHECKED)


class Accession(Base):
    """Files that someone brings together, to become one harvest. The pages call it an import."""

    __tablename__ = "accessions"
    __table_args__ = (Index(None, "state", "touched_at"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    uuid: Mapped[UUID] = mapped_column(unique=True, default=uuid4)
    result_id: Mapped[UUID] = mapped_column(default=uuid4)
    """The store keeps the files under it. The core's result comes only with the harvest."""
    agency_id: Mapped[int] = mapped_column(ForeignKey("agencies.id"), index=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    target_id: Mapped[int | None] = mapped_column(ForeignKey("targets.id"))
    harvest_id: Mapped[int | None] = mapped_column(ForeignKey("harvests.id"), index=True)
    state: Mapped[AccessionState] = mapped_column(default=AccessionState.UPLOADING)
    origin: Mapped[str]
    key: Mapped[str] = mapped_column(String(64), default="", index=True)
    """By which the command finds it again."""
    adopted_id: Mapped[UUID | None] = mapped_column(index=True)
    """Of the result whose files these are, if a restored database lacked it."""
    revisits: Mapped[str] = mapped_column(default="")
    """Whether they have their originals, in words."""
    lone_revisits: Mapped[int] = mapped_column(BigInteger, default=0)
    created_at: Mapped[datetime] = mapped_column(default=now)
    touched_at: Mapped[datetime] = mapped_column(default=now)

    # No column, since who brought the files is history and passes to no successor.
    owner_id = synonym("user_id")

    user: Mapped[User] = relationship()
    target: Mapped[Target | None] = relationship()
    harvest: Mapped[Harvest | None] = relationship()

    @property
    def basis(self) -> str:
        return self.harvest.right_to_hold if self.harvest else ""

    @property
    def path(self) -> str:
        return f"/accessions/{self.id}"

    def __str__(self) -> str:
        return f"Import {self.id}"


class Verdict(StrEnum):
    INCOMPLETE = "incomplete"
    UNCHECKED = "unchecked"
    SOUND = "sound"
    DAMAGED = "damaged"
    REFUSED = "refused"


class AccessionFile(Base):
    __tablename__ = "accession_files"
    __table_args__ = (UniqueConstraint("accession_id", "number"), UniqueConstraint("accession_id", "key"))

    id: Mapped[int] = mapped_column(primary_key=True)
    accession_id: Mapped[int] = mapped_column(ForeignKey("accessions.id"))
    number: Mapped[int]
    key: Mapped[str] = mapped_column(String(64))
    """Of its name, size and version, by which an upload that broke off is taken up again."""
    name: Mapped[str]
    size: Mapped[int] = mapped_column(BigInteger)
    received: Mapped[int] = mapped_column(BigInteger, default=0)
    verdict: Mapped[Verdict] = mapped_column(default=Verdict.INCOMPLETE)
    wanted: Mapped[bool | None]
    """The user's choice. Without one, only a sound file is kept."""
    same_as: Mapped[str] = mapped_column(default="")
    """Where these very bytes are already."""
    sha256: Mapped[str] = mapped_column(String(64), default="", index=True)
    kind: Mapped[str] = mapped_column(String(10), default="")
    captures: Mapped[int] = mapped_column(BigInteger, default=0)
    first_date: Mapped[str] = mapped_column(String(14), default="")
    last_date: Mapped[str] = mapped_column(String(14), default="")
    fault_count: Mapped[int] = mapped_column(BigInteger, default=0)
    faults: Mapped[list[dict[str, Any]]] = mapped_column(JsonText, default=list, deferred=True)
    seeds: Mapped[list[dict[str, Any]]] = mapped_column(JsonText, default=list, deferred=True)

    @property
    def is_wanted(self) -> bool:
        if self.verdict is Verdict.SOUND:
            return self.wanted is not False
        return self.verdict is Verdict.DAMAGED and bool(self.wanted)

    @property
    def is_kept(self) -> bool:
        return self.is_wanted and not self.same_as

    @property
    def is_undecided(self) -> bool:
        if self.verdict is Verdict.DAMAGED:
            return self.wanted is None and not self.same_as
        return self.verdict is not Verdict.SOUND and self.wanted is not False
