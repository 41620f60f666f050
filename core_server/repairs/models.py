from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID, uuid4

from pydantic import TypeAdapter
from sqlalchemy import BigInteger, ForeignKey, String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from core_server.columns import BLOB, Base, JsonText, now
from core_server.harvests.models import Result
from wsdl.exploring import Selection

_SELECTION = TypeAdapter(Selection)


class ChangeKind(StrEnum):
    PRUNE = "prune"
    IMPORT = "import"
    FETCH = "fetch"


class IfPresent(StrEnum):
    """What becomes of a capture that the URL has already. A failed one gives way in either case."""

    REPLACE = "replace"
    KEEP = "keep"


class Repair(Base):
    """The changes to one result. They are staged until it has a result of its own."""

    __tablename__ = "repairs"

    id: Mapped[int] = mapped_column(primary_key=True)
    parent_id: Mapped[UUID] = mapped_column(ForeignKey("results.id"), index=True)
    result_id: Mapped[UUID | None] = mapped_column(ForeignKey("results.id"), index=True)
    fetched_id: Mapped[UUID] = mapped_column(default=uuid4)
    """Where in the store the step `patch` leaves what it fetched, sealed. `derive` takes it from there."""
    note: Mapped[str] = mapped_column(default="")
    applied_by: Mapped[str] = mapped_column(String(255), default="")
    applied_at: Mapped[datetime | None]

    parent: Mapped[Result] = relationship(foreign_keys=parent_id)
    result: Mapped[Result | None] = relationship(foreign_keys=result_id)
    changes: Mapped[list["Change"]] = relationship(order_by="Change.id", viewonly=True)

    def of_kind(self, kind: ChangeKind) -> list["Change"]:
        return [each for each in self.changes if each.kind is kind]


class Change(Base):
    __tablename__ = "repair_changes"
    __table_args__ = (UniqueConstraint("repair_id", "fingerprint"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    repair_id: Mapped[int] = mapped_column(ForeignKey("repairs.id"))
    fingerprint: Mapped[str] = mapped_column(String(64))
    """Of its URL or rule, so that nothing is staged twice."""
    kind: Mapped[ChangeKind]
    url: Mapped[str] = mapped_column(default="")
    """To import or fetch."""
    rule: Mapped[dict[str, Any]] = mapped_column(JsonText, default=dict)
    """A prune's conditions."""
    takes: Mapped[int | None] = mapped_column(BigInteger)
    """How many of the parent's URLs a prune takes, once they have been counted."""
    if_present: Mapped[IfPresent] = mapped_column(default=IfPresent.REPLACE)
    filename: Mapped[str] = mapped_column(default="")
    media_type: Mapped[str] = mapped_column(default="")
    size: Mapped[int] = mapped_column(BigInteger, default=0)
    dated: Mapped[datetime | None]
    staged_by: Mapped[str] = mapped_column(String(255))
    staged_at: Mapped[datetime] = mapped_column(default=now)
    succeeded: Mapped[bool | None]
    """None until it is known. The step `patch` may say so first, as for a URL that it may not fetch."""
    outcome: Mapped[str] = mapped_column(default="")

    repair: Mapped[Repair] = relationship()

    @property
    def selection(self) -> Selection:
        return _SELECTION.validate_python(self.rule)


class ImportBlock(Base):
    """Part of an imported file, until the store has it. MariaDB would refuse a large file in one piece."""

    __tablename__ = "import_blocks"

    change_id: Mapped[int] = mapped_column(ForeignKey("repair_changes.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    content: Mapped[bytes] = mapped_column(BLOB)
