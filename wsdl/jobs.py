"""What the core and its agents say to each other about a job. A job is one attempt at a harvest or patch."""

from dataclasses import dataclass, field
from enum import StrEnum
from uuid import UUID

from harvestry_common.domain_jobs import DomainPlan
from harvestry_common.findings import Findings
from harvestry_common.identity import Identity
from harvestry_common.patches import PatchPlan
from harvestry_common.site_logins import SealedLogin


class Wanted(StrEnum):
    RUN = "run"
    PAUSE = "pause"
    STOP = "stop"
    ABORT = "abort"


class Phase(StrEnum):
    CRAWLING = "crawling"
    PAUSED = "paused"
    DELIVERING = "delivering"
    DONE = "done"


class JobEnding(StrEnum):
    FINISHED = "finished"
    LIMIT = "limit"
    STOPPED = "stopped"
    CRASHED = "crashed"
    ABORTED = "aborted"


class Digests(StrEnum):
    """Whether the store has a file of the earlier harvests' digests for a job."""

    NONE = "none"
    PREPARING = "preparing"
    """The crawl waits until an order says otherwise."""
    READY = "ready"


@dataclass(frozen=True)
class Setting:
    name: str
    value: str


@dataclass(frozen=True, kw_only=True)
class JobPlan:
    name: str
    seeds: list[str]
    settings: list[Setting]
    """A name may be repeated, to make a list."""
    trust_seeds: bool
    """The operator named these seeds on the command line, so their own addresses count as listed."""
    exclusions: list[str] = field(default_factory=list)
    """URL patterns that the permissions exclude. Nothing that they cover is requested."""
    identity: Identity = field(default_factory=Identity)
    logins: list[SealedLogin] = field(default_factory=list)
    """Under the secret of the agent that the plan is for."""
    restrictions: str = ""
    """The version of the core's lists. An agent that has another gets them before it takes the job."""
    patch: PatchPlan | None = None
    """Makes the job a patch. `seeds` are then those of its harvest, and are not fetched."""
    domains: list[DomainPlan] = field(default_factory=list)
    """Makes the job part of a snapshot. `seeds` are then all of theirs."""
    template: str = ""
    """The crawler-beans template, for Heritrix. Without one, it uses Harvestry's own."""


@dataclass(frozen=True, kw_only=True)
class Destination:
    store_url: str
    result: UUID
    ticket: str
    harvest: int | None = None
    """Its number, for the logs."""


@dataclass(frozen=True, kw_only=True)
class AmendedSettings:
    number: int
    """That of the latest amendment."""
    settings: list[Setting]
    """All of them, in place of the plan's."""


@dataclass(frozen=True, kw_only=True)
class RenewedLogins:
    number: int
    """The sequence of the order that resumed the job."""
    logins: list[SealedLogin]
    """All of them, in place of the plan's."""


@dataclass(frozen=True, kw_only=True)
class Order:
    """An agent ignores a wish whose sequence is lower than one that it has seen."""

    attempt: UUID
    sequence: int
    wanted: Wanted
    destination: Destination
    plan: JobPlan | None = None
    """Present when the agent may not have the job yet."""
    excluded_since: list[str] = field(default_factory=list)
    """What the permissions have excluded since the job began. It binds whatever the sequence."""
    digests: Digests = Digests.NONE
    amended: AmendedSettings | None = None
    """Present until a report says that the crawl obeys them, and with each plan after that."""
    renewed: RenewedLogins | None = None
    """Present from a resumption until a report shows that the agent has heard of it."""


@dataclass(frozen=True, kw_only=True)
class JobReport:
    attempt: UUID
    result: UUID
    """Once the phase is done, the result that was sealed: a further one if the first was sealed already."""
    name: str
    sequence: int
    phase: Phase
    done: int = 0
    """URLs that have been tried. With `queued`, it shows how far the crawl has come."""
    downloaded: int = 0
    captured: int = 0
    failed: int = 0
    left_out: int = 0
    queued: int = 0
    bytes: int = 0
    revisits: int = 0
    saved: int = 0
    """The bytes of payload that the revisits left out."""
    digests_trouble: str = ""
    """Why the crawl runs without the digests that the store made for it."""
    seconds: float = 0.0
    bytes_per_second: int = 0
    share: int = 0
    """The bytes a second that it may use of the bandwidth table's limit. 0 while there is none."""
    held_back: bool = False
    """It would use more than that."""
    waiting: str = ""
    exclusions_held: int | None = None
    """How many of the orders' `excluded_since` it has, so that a long list can come in parts."""
    login_trouble: str = ""
    """Why a login failed, if one has."""
    login_lapse: str = ""
    """Why the crawl cannot go on without a new login. It waits for the next order."""
    amendment: int = 0
    """The number of the amended settings that the crawl obeys."""
    findings: Findings = field(default_factory=Findings)
    ending: JobEnding | None = None
    explanation: str = ""


@dataclass(frozen=True, kw_only=True)
class MachineState:
    """How much is in use, from 0 to 100. A monitor leaves out what it cannot measure."""

    disk_percent: float | None = None
    """Of the disk that holds the agent's folder."""
    memory_percent: float | None = None
    memory_bytes: int | None = None
    """All that the agent may use."""
    processor_percent: float | None = None
    """Of all processors together, since the last reading."""
    trouble: str = ""
    """Why there are no figures."""


@dataclass(frozen=True, kw_only=True)
class AgentStatus:
    free_bytes: int
    least_free_bytes: int = 0
    """With less free, its crawls pause."""
    bytes_per_second: float
    urls_per_second: float
    waiting: str = ""
    """Why the agent wants no more jobs for now."""
    jobs: list[JobReport]
    machine: MachineState | None = None
    bandwidth_table: str = ""
    """The version that it has. If the core has another, the reply carries that."""
