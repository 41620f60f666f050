from datetime import UTC, datetime
from enum import StrEnum
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import Column, ForeignKey, Index, String, Table
from sqlalchemy.orm import Mapped, mapped_column, relationship
from sqlalchemy.orm.attributes import flag_modified

from core_server.columns import Base, JsonText, now


class StepStatus(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    COMPLETED = "completed"
    EXCEPTION = "exception"
    SKIPPED = "skipped"


OPEN = (StepStatus.WAITING, StepStatus.RUNNING)
UNSETTLED = (*OPEN, StepStatus.EXCEPTION)
SETTLED = (StepStatus.COMPLETED, StepStatus.SKIPPED)
PARKED = datetime(9000, 1, 1, tzinfo=UTC)
"""The `not_before` of a step that something else will wake, so that robots need not keep passing it over."""

step_prerequisites = Table(
    "step_prerequisites",
    Base.metadata,
    Column("step_id", ForeignKey("steps.id"), primary_key=True),
    Column("prerequisite_id", ForeignKey("steps.id"), primary_key=True, index=True),
)


class Step(Base):
    __tablename__ = "steps"
    __table_args__ = (
        Index(None, "status", "name", "not_before"),
        Index(None, "name", "status", "agency_id", "id"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    job_key: Mapped[UUID] = mapped_column(default=uuid4)
    """Names the step's job to another service."""
    subject_type: Mapped[str] = mapped_column(String(40))
    subject_id: Mapped[UUID] = mapped_column(index=True)
    name: Mapped[str] = mapped_column(String(60))
    agency_id: Mapped[int | None]
    """Its subject's, if that has one."""
    workflow: Mapped[str] = mapped_column(String(40), default="")
    """The name of the workflow that added it, if one did."""
    before_archiving: Mapped[bool] = mapped_column(default=False)
    """Its workflow has the package and the deposit wait for it."""
    human: Mapped[bool] = mapped_column(default=False)
    parameters: Mapped[dict[str, Any]] = mapped_column(JsonText, default=dict)
    status: Mapped[StepStatus] = mapped_column(default=StepStatus.WAITING)
    attempts: Mapped[int] = mapped_column(default=0)
    """Failed tries. Waiting for a service spends none."""
    message: Mapped[str] = mapped_column(default="")
    not_before: Mapped[datetime] = mapped_column(default=now)
    lease_token: Mapped[UUID | None]
    lease_until: Mapped[datetime | None]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    prerequisites: Mapped[list["Step"]] = relationship(
        secondary=step_prerequisites,
        primaryjoin=id == step_prerequisites.c.step_id,
        secondaryjoin=id == step_prerequisites.c.prerequisite_id,
        order_by=id,
    )

    @property
    def plain_name(self) -> str:
        """Without the prefix that says who does a workflow's step."""
        return self.name.rpartition(":")[2]

    @property
    def blocked_by(self) -> list["Step"]:
        return [step for step in self.prerequisites if step.status not in SETTLED]

    def end(self, status: StepStatus, message: str) -> None:
        self.status, self.message, self.finished_at = status, message, now()
        self.revoke_lease()

    def revoke_lease(self) -> None:
        """Written even if none was read, since a robot may have taken the step since."""
        self.lease_token = self.lease_until = None
        flag_modified(self, "lease_token")
        flag_modified(self, "lease_until")
