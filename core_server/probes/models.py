from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID, uuid4

from pydantic import TypeAdapter
from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from core_server.accounts.models import User
from core_server.columns import Base, JsonText
from core_server.targets.models import Target
from core_server.workflow.models import Step
from wsdl.probes import Finding, Reach

PROBLEMS = (Reach.MOVED, Reach.REFUSED, Reach.FAILED)
FINDINGS = TypeAdapter(list[Finding])


class CheckState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"


class Check(Base):
    """A target's latest check. What it found stands until the next one ends."""

    __tablename__ = "checks"
    __table_args__ = (Index(None, "state", "due_at"), Index(None, "problem_at"))

    id: Mapped[int] = mapped_column(primary_key=True)
    uuid: Mapped[UUID] = mapped_column(unique=True, default=uuid4)
    target_id: Mapped[int] = mapped_column(ForeignKey("targets.id", ondelete="CASCADE"), unique=True)
    state: Mapped[CheckState]
    due_at: Mapped[datetime]
    step_id: Mapped[int | None] = mapped_column(ForeignKey("steps.id", ondelete="SET NULL"), index=True)
    tell_id: Mapped[int | None] = mapped_column(ForeignKey("users.id", ondelete="SET NULL"))
    """Who put the check off, and so is not watching for its end."""

    checked_at: Mapped[datetime | None]
    agent_name: Mapped[str] = mapped_column(default="")
    found: Mapped[list[dict[str, Any]]] = mapped_column(JsonText, default=list)
    failure: Mapped[str] = mapped_column(default="")
    """Why the check itself could not be made."""
    problem_at: Mapped[datetime | None]
    """The same as `checked_at` if there is a problem, and else None."""

    target: Mapped[Target] = relationship()
    step: Mapped[Step | None] = relationship()
    tell: Mapped[User | None] = relationship()

    @property
    def findings(self) -> dict[str, Finding]:
        """By the seed's URL."""
        return {each.hops[0].url: each for each in FINDINGS.validate_python(self.found)}

    @property
    def problems(self) -> list[Finding]:
        """Of the seeds that the target still has active."""
        active = {seed.url for seed in self.target.active_seeds}
        return [each for url, each in self.findings.items() if each.reach in PROBLEMS and url in active]

    def judge(self) -> None:
        self.problem_at = self.checked_at if self.failure or self.problems else None
