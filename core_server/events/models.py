from datetime import datetime
from enum import StrEnum
from uuid import UUID, uuid4

from sqlalchemy import ForeignKey, String
from sqlalchemy.orm import Mapped, mapped_column

from core_server.columns import Base, now


class EventKind(StrEnum):
    """Terms of the Library of Congress's vocabulary of preservation event types."""

    CAPTURE = "capture"
    INGESTION = "ingestion"
    VALIDATION = "validation"
    MODIFICATION = "modification"
    APPRAISAL = "appraisal"
    MIGRATION = "migration"
    REPLICATION = "replication"
    FIXITY_CHECK = "fixity check"
    QUARANTINE = "quarantine"
    RECOVERY = "recovery"
    PACKING = "packing"
    TRANSFER = "transfer"
    DISSEMINATION = "dissemination"
    DELETION = "deletion"


class Event(Base):
    __tablename__ = "preservation_events"

    id: Mapped[int] = mapped_column(primary_key=True)
    uuid: Mapped[UUID] = mapped_column(default=uuid4)
    result_id: Mapped[UUID] = mapped_column(ForeignKey("results.id"), index=True)
    kind: Mapped[EventKind]
    succeeded: Mapped[bool]
    message: Mapped[str]
    actor: Mapped[str] = mapped_column(String(255))
    """Empty for Harvestry itself."""
    file: Mapped[str] = mapped_column("file_name", String(255))
    """Empty for the whole result."""
    replica: Mapped[str] = mapped_column(String(60))
    made_at: Mapped[datetime] = mapped_column(default=now)
