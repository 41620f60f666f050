from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import BigInteger, ColumnElement, ForeignKey, Index, String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship, validates

from core_server.accounts.models import Agency, User
from core_server.agents.models import Agent
from core_server.columns import Base, JsonText, now
from core_server.crawler_beans.models import TemplateVersion
from core_server.harvests.lifecycle import Priority, State
from core_server.system.models import Flag, Reason
from core_server.targets.models import Target
from harvestry_common.channels import NAME_LENGTH, SELECTIVE
from wsdl.jobs import Digests, JobEnding, Phase, Wanted


class Harvest(Base):
    """One collection of a target: WCT's target instance. It keeps what it ran with, whatever changes."""

    __tablename__ = "harvests"
    __table_args__ = (
        Index(None, "due_at"),
        Index(None, "state", "due_at"),
        Index(None, "agency_id", "due_at"),
        Index(None, "agency_id", "state", "due_at"),
        Index(None, "owner_id", "due_at"),
        Index(None, "target_id", "due_at"),
        Index(None, "flag_id", "due_at"),
        Index(None, "recommendation", "due_at"),
        Index(None, "is_held", "due_at"),
        Index(None, "agency_id", "state", "purging", "closed_at"),
        UniqueConstraint("schedule_id", "target_id", "scheduled_for"),
        Index(None, "reason_id"),
        Index(None, "channel", "state", "priority", "due_at"),
        Index(None, "target_id", "agency_id", "state", "due_at"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    uuid: Mapped[UUID] = mapped_column(unique=True, default=uuid4)
    target_id: Mapped[int] = mapped_column(ForeignKey("targets.id"))
    agency_id: Mapped[int] = mapped_column(ForeignKey("agencies.id"))
    owner_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    state: Mapped[State] = mapped_column(default=State.QUEUED)
    explanation: Mapped[str] = mapped_column(default="")
    """Why it is held back, or how it ended."""
    seeds: Mapped[list[str]] = mapped_column(JsonText, default=list)
    """The primary seed comes first."""
    only_seeds: Mapped[list[str]] = mapped_column(JsonText, default=list)
    """If any are given, it takes none of its target's other seeds."""
    settings: Mapped[dict[str, Any]] = mapped_column(JsonText, default=dict)
    profile: Mapped[str] = mapped_column(default="")
    template_id: Mapped[int | None] = mapped_column(ForeignKey("crawler_template_versions.id"))
    overrides: Mapped[dict[str, Any]] = mapped_column(JsonText, default=dict)
    """For this harvest alone, over its target's."""
    left_out: Mapped[list[dict[str, Any]]] = mapped_column(JsonText, default=list)
    """The members of its group that it does not include, with the reasons."""
    permissions: Mapped[list[dict[str, Any]]] = mapped_column(JsonText, default=list)
    trust_seeds: Mapped[bool] = mapped_column(default=False)
    schedule_id: Mapped[int | None] = mapped_column(ForeignKey("schedules.id"))
    scheduled_for: Mapped[datetime | None]
    """The schedule's firing that it stands for. `due_at` may move; this does not."""
    is_test: Mapped[bool] = mapped_column(default=False)
    """It previews scope and size, and never enters the holdings."""
    is_import: Mapped[bool] = mapped_column(default=False)
    """Made of existing files, at `created_at`. Its one attempt has no agent, and its records' dates."""
    right_to_hold: Mapped[str] = mapped_column(default="")
    """An import's, where no permission gives it."""
    destination: Mapped[str] = mapped_column(default="")
    """The folder that `harvestry harvest` was given, in case a workflow submits it before the command can."""
    in_snapshot: Mapped[bool] = mapped_column(default=False)
    """It is a job of the snapshot that its target stands in for, which chose its seeds and speaks for it."""
    domains: Mapped[list[dict[str, Any]]] = mapped_column(JsonText, default=list, deferred=True)
    """Of a snapshot's job: each DomainPlan."""
    builds_on: Mapped[list[int]] = mapped_column(JsonText, default=list)
    """Of a snapshot's job: the harvests that took its domains before."""
    hold: Mapped[str] = mapped_column(default="")
    """Why it may not be started, resumed, endorsed or archived, as when a permission is revoked."""
    is_held: Mapped[bool] = mapped_column(default=False)
    exclusions: Mapped[list[str]] = mapped_column(JsonText, default=list)
    """The URL patterns that its permissions and its agency exclude."""
    recommendation: Mapped[str] = mapped_column(String(20), default="")
    """The `advice` on its endorsed result, or else on the latest that is assessed."""
    flag_id: Mapped[int | None] = mapped_column(ForeignKey("flags.id"))
    reason_id: Mapped[int | None] = mapped_column(ForeignKey("reasons.id"))
    """Why it was rejected."""
    closed_at: Mapped[datetime | None]
    """When it was archived, rejected or aborted. Its retention counts from then."""
    purging: Mapped[bool] = mapped_column(default=False)
    """Its files are being purged, or have been."""
    purged_at: Mapped[datetime | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    due_at: Mapped[datetime] = mapped_column(default=now)
    channel: Mapped[str] = mapped_column(String(NAME_LENGTH), default=SELECTIVE)
    """Only an agent that serves it can take the harvest."""
    priority: Mapped[int] = mapped_column(default=Priority.NORMAL.value)
    bandwidth_percent: Mapped[int] = mapped_column(default=0)
    """0 for an equal share."""
    deferred: Mapped[bool] = mapped_column(default=False)
    """The harvest gate keeps it in the queue, and `explanation` says why."""
    not_before: Mapped[datetime | None]
    """When the scheduler is to look at it again."""

    flag: Mapped[Flag | None] = relationship()
    reason: Mapped[Reason | None] = relationship()
    template: Mapped[TemplateVersion | None] = relationship()
    target: Mapped[Target] = relationship()
    agency: Mapped[Agency] = relationship()
    owner: Mapped[User] = relationship()
    attempts: Mapped[list["Attempt"]] = relationship(back_populates="harvest", order_by="Attempt.number")
    results: Mapped[list["Result"]] = relationship(back_populates="harvest", order_by="Result.number")

    @validates("hold")
    def _note_hold(self, _name: str, reason: str) -> str:
        self.is_held = bool(reason)
        return reason

    @classmethod
    def not_held(cls) -> ColumnElement[bool]:
        # Asked by `is_held`, SQLite would take that index and walk every harvest.
        return cls.hold.like("")

    @classmethod
    def queue_order(cls) -> tuple[Any, ...]:
        return cls.priority, cls.due_at, cls.id

    @property
    def attempt(self) -> "Attempt | None":
        """The one that counts."""
        return next((each for each in self.attempts if not each.superseded), None)

    @property
    def reviewable(self) -> list["Result"]:
        return [each for each in self.results if each.state is ResultState.UNASSESSED]

    @property
    def endorsed(self) -> "Result | None":
        return next((each for each in self.results if each.state is ResultState.ENDORSED), None)

    @property
    def restored(self) -> "Result | None":
        """The copy from the archive, here or on its way, that stands in for the endorsed result."""
        return next((each for each in self.results if each.restored_at and not each.purged), None)

    def update_recommendation(self) -> None:
        assessed = (each for each in self.results if each.advice)
        standing = self.endorsed or max(assessed, key=lambda each: each.rank, default=None)
        self.recommendation = standing.advice if standing else ""


class Attempt(Base):
    """One agent's try at a harvest: a job, to the agent. An import's stands for the crawl made elsewhere."""

    __tablename__ = "attempts"
    __table_args__ = (UniqueConstraint("harvest_id", "number"), Index(None, "closed", "agent_id"))

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    harvest_id: Mapped[int] = mapped_column(ForeignKey("harvests.id"))
    number: Mapped[int]
    agent_id: Mapped[int | None] = mapped_column(ForeignKey("agents.id"))
    """An import has none, and is closed from the start."""
    wanted: Mapped[Wanted] = mapped_column(default=Wanted.RUN)
    sequence: Mapped[int] = mapped_column(default=1)
    paused_with_all: Mapped[bool] = mapped_column(default=False)
    """“Pause all” paused it, and so “resume all” resumes it."""
    resumed_in: Mapped[int] = mapped_column(default=0)
    """The sequence of the order that last resumed it."""
    login_lapse: Mapped[str] = mapped_column(default="")
    """Why it is paused, if a login is the cause."""
    handed_over: Mapped[bool] = mapped_column(default=False)
    """Recorded before its plan is sent. From then on the agent may be crawling, reported or not."""
    superseded: Mapped[bool] = mapped_column(default=False)
    abandoned: Mapped[bool] = mapped_column(default=False)
    """Its agent is not waited for: its result is whatever has reached the store."""
    closed: Mapped[bool] = mapped_column(default=False)
    """The agent has reported completion."""
    frozen: Mapped[dict[str, Any]] = mapped_column(JsonText, default=dict)
    """What it ran with, once a later attempt has replaced that on the harvest."""
    excluded_since: Mapped[list[str]] = mapped_column(JsonText, default=list)
    """What the permissions have excluded since it began."""
    started_at: Mapped[datetime] = mapped_column(default=now)
    ended_at: Mapped[datetime | None]
    digests: Mapped[Digests] = mapped_column(default=Digests.NONE)
    digests_trouble: Mapped[str] = mapped_column(default="")
    """Why it runs without the target's earlier harvests."""
    pinned: Mapped[bool] = mapped_column(default=False, index=True)
    """The store may be keeping earlier results for files of this attempt that are still to come."""
    missing_since: Mapped[datetime | None]
    """When its agent began to report without it, after it was abandoned."""

    # As last reported by the agent.
    phase: Mapped[Phase | None]
    sequence_seen: Mapped[int] = mapped_column(default=0)
    done: Mapped[int] = mapped_column(BigInteger, default=0)
    downloaded: Mapped[int] = mapped_column(BigInteger, default=0)
    captured: Mapped[int] = mapped_column(BigInteger, default=0)
    failed: Mapped[int] = mapped_column(BigInteger, default=0)
    left_out: Mapped[int] = mapped_column(BigInteger, default=0)
    queued: Mapped[int] = mapped_column(BigInteger, default=0)
    bytes: Mapped[int] = mapped_column(BigInteger, default=0)
    revisits: Mapped[int] = mapped_column(BigInteger, default=0)
    saved: Mapped[int] = mapped_column(BigInteger, default=0)
    seconds: Mapped[float] = mapped_column(default=0)
    bytes_per_second: Mapped[int] = mapped_column(BigInteger, default=0)
    share: Mapped[int] = mapped_column(BigInteger, default=0)
    held_back: Mapped[bool] = mapped_column(default=False)
    waiting: Mapped[str] = mapped_column(default="")
    login_trouble: Mapped[str] = mapped_column(default="")
    findings: Mapped[dict[str, Any]] = mapped_column(JsonText, default=dict)
    uncovered: Mapped[list[str]] = mapped_column(JsonText, default=list)
    """Where seeds led that no permission covered at the time."""
    ending: Mapped[JobEnding | None]
    explanation: Mapped[str] = mapped_column(default="")

    harvest: Mapped[Harvest] = relationship(back_populates="attempts")
    agent: Mapped[Agent | None] = relationship()
    results: Mapped[list["Result"]] = relationship(back_populates="attempt", order_by="Result.number")
    amendments: Mapped[list["Amendment"]] = relationship(order_by="Amendment.number")

    @property
    def agent_name(self) -> str:
        """Empty for an import."""
        return self.agent.name if self.agent else ""

    @property
    def result(self) -> "Result":
        """The one that its ticket names. Any others are repairs, or took files that came late."""
        return self.results[0]

    @property
    def ran_with(self) -> dict[str, Any]:
        names = ("seeds", "permissions", "exclusions", "settings", "profile", "template_id", "left_out")
        return self.frozen or {name: getattr(self.harvest, name) for name in names}

    def want(self, wanted: Wanted) -> None:
        self.wanted, self.paused_with_all = wanted, False
        self.sequence += 1
        if wanted is not Wanted.PAUSE:
            self.login_lapse = ""
        if wanted is Wanted.RUN:
            self.resumed_in = self.sequence


class Amendment(Base):
    """A change to an attempt's exclusions or limits, made while it was running or paused."""

    __tablename__ = "amendments"
    __table_args__ = (UniqueConstraint("attempt_id", "number"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    attempt_id: Mapped[UUID] = mapped_column(ForeignKey("attempts.id"))
    number: Mapped[int]
    """The sequence of the first order that carried it."""
    setting: Mapped[str] = mapped_column(String(40))
    value: Mapped[str]
    """The new limit, or one expression for `exclude`."""
    removes: Mapped[bool] = mapped_column(default=False)
    words: Mapped[str]
    made_by: Mapped[str] = mapped_column(String(255))
    made_at: Mapped[datetime] = mapped_column(default=now)
    applied_at: Mapped[datetime | None]
    """When the agent reported that the crawl obeys it."""

    def __str__(self) -> str:
        if self.setting != "exclude":
            return f"Changed {self.words}"
        return f"Stopped excluding {self.words}" if self.removes else f"Excluded {self.words}"

    def made_to(self, settings: dict[str, Any]) -> dict[str, Any]:
        if self.setting != "exclude":
            return settings | {self.setting: int(self.value)}
        excluded = list(settings["exclude"])
        if self.removes:
            excluded = [each for each in excluded if each != self.value]
        elif self.value not in excluded:
            excluded.append(self.value)
        return settings | {"exclude": excluded}


class ResultState(StrEnum):
    COLLECTING = "collecting"
    RECEIVING = "receiving"
    EMPTY = "empty"
    UNASSESSED = "unassessed"
    ENDORSED = "endorsed"
    REJECTED = "rejected"
    ABORTED = "aborted"
    COPIES = "copies"
    """It holds another result's preservation copies, and no captures."""
    RESTORING = "restoring"
    RESTORED = "restored"


class Result(Base):
    """Files in the store, under this id."""

    __tablename__ = "results"
    __table_args__ = (UniqueConstraint("harvest_id", "number"),)

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    harvest_id: Mapped[int] = mapped_column(ForeignKey("harvests.id"))
    attempt_id: Mapped[UUID] = mapped_column(ForeignKey("attempts.id"), index=True)
    parent_id: Mapped[UUID | None] = mapped_column(ForeignKey("results.id"), index=True)
    """The result that a repair derived it from. Its files and bytes are only those that were added."""
    automatic: Mapped[bool] = mapped_column(default=False)
    """Auto-patch or the repeating of prunes derived it."""
    number: Mapped[int]
    state: Mapped[ResultState] = mapped_column(default=ResultState.COLLECTING)
    provenance: Mapped[str]
    files: Mapped[int | None]
    """Known once the result is sealed."""
    bytes: Mapped[int] = mapped_column(BigInteger, default=0)
    manifest_sha256: Mapped[str] = mapped_column(String(64), default="")
    """From ingest. It vouches for the manifest, which vouches for the files."""
    purged: Mapped[bool] = mapped_column(default=False)
    kept_for_others: Mapped[bool] = mapped_column(default=False)
    """It is purged, but its WARC files stay in the store for the results that refer to them."""
    depends_on: Mapped[list[str]] = mapped_column(JsonText, default=list)
    """The results that hold the originals of its revisits."""
    captures: Mapped[int | None] = mapped_column(BigInteger)
    """Known once it is indexed."""
    captures_added: Mapped[int | None] = mapped_column(BigInteger)
    """Of a derived result: those that no ancestor has counted."""
    faults: Mapped[int] = mapped_column(BigInteger, default=0)
    lacks_file: Mapped[bool] = mapped_column(default=False)
    """An audit has found one of its files with no good copy within reach."""
    advice: Mapped[str] = mapped_column(String(20), default="")
    """The worst of its indicators', once it is assessed."""
    review_note: Mapped[str] = mapped_column(default="")
    submitted_by: Mapped[str | None] = mapped_column(String(255))
    receipt: Mapped[str | None]
    """The archive's identifier for it."""
    archived_at: Mapped[datetime | None]
    restored_at: Mapped[datetime | None] = mapped_column(index=True)
    """It is a copy of the endorsed result, from the archive. Its retention counts from then."""

    harvest: Mapped[Harvest] = relationship(back_populates="results")
    attempt: Mapped[Attempt] = relationship(back_populates="results")
    parent: Mapped["Result | None"] = relationship(remote_side=id)

    @property
    def lineage(self) -> list["Result"]:
        """The crawl's own result first, and this one last."""
        line = [self]
        while parent := line[-1].parent:
            line.append(parent)
        return line[::-1]

    @property
    def is_leaving(self) -> bool:
        """Its files are purged, or go with its harvest's. A restored copy has a time of its own."""
        return self.purged or (self.harvest.purging and not self.restored_at)

    @property
    def is_untouched(self) -> bool:
        """No curator had a hand in it."""
        return self.parent is None or self.automatic

    @property
    def successor(self) -> "Result | None":
        """The automatic repair that takes its place."""
        return next((each for each in self.harvest.results if each.parent is self and each.automatic), None)

    @property
    def rank(self) -> tuple[bool, int]:
        """Until one is endorsed, the highest stands for the harvest."""
        return not self.attempt.superseded, self.number


class Reliance(Base):
    """A harvest ran under this permission, whatever has become of its seeds since."""

    __tablename__ = "reliances"

    permission_id: Mapped[int] = mapped_column(ForeignKey("permissions.id"), primary_key=True)
    harvest_id: Mapped[int] = mapped_column(ForeignKey("harvests.id"), primary_key=True, index=True)


class StorageUse(Base):
    """A running total, as adding up a year's results would be too slow for a page."""

    __tablename__ = "storage_use"

    agency_id: Mapped[int] = mapped_column(ForeignKey("agencies.id"), primary_key=True)
    year: Mapped[int] = mapped_column(primary_key=True)
    bytes: Mapped[int] = mapped_column(BigInteger)
