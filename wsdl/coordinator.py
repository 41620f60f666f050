"""Served by the core to its agents, each of which logs in with its name and secret."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol
from uuid import UUID

from harvestry_common.bandwidth.shares import Sharing
from wsdl.contract import Contract
from wsdl.jobs import AgentStatus, JobReport, Order
from wsdl.mtom import Attachment


@dataclass(frozen=True, kw_only=True)
class Lack:
    harvester: str
    reason: str
    """Why the agent cannot run it, and the remedy."""


@dataclass(frozen=True, kw_only=True)
class Registration:
    identity: UUID
    """Made once per agent folder. It tells a restarted agent from a second one with the same name."""
    name: str
    host: str
    port: int
    url: str
    version: str
    slots: int
    harvesters: list[str]
    has_browser: bool = False
    browser_trouble: str = ""
    """Why it has none."""
    channels: list[str] = field(default_factory=list)
    """Those that it takes work from. With none, it serves `selective`."""
    snapshot_slots: int | None = None
    """For snapshots' jobs, beside `slots`. If absent, as many again."""
    lacks: list[Lack] = field(default_factory=list)
    """The harvesters that are installed but left out of `harvesters`."""


@dataclass(frozen=True, kw_only=True)
class Instructions:
    orders: list[Order]
    restrictions: str = ""
    """The version of the core's lists. An agent that has another calls `get_restrictions`."""
    bandwidth: Sharing | None = None


@dataclass(frozen=True, kw_only=True)
class CoreDescription:
    clock: datetime
    version: str
    store_url: str


class Coordinator(Protocol):
    def describe_core(self) -> CoreDescription:
        """Its clock and version, and where agents deliver. It changes nothing, so it can try a secret."""

    def register(self, agent: Registration) -> None:
        """Announce an agent. Faults with name_taken while another living agent has the name."""

    def heartbeat(self, identity: UUID, status: AgentStatus) -> Instructions:
        """Report throughput and jobs, and get the orders that stand. On not_found, register again."""

    def get_restrictions(self) -> Attachment:
        """The do-not-harvest, slow-down and trap lists with their version, as JSON."""

    def complete_job(self, report: JobReport) -> None:
        """Say that a job's result is sealed, or that the job was aborted."""


COORDINATOR = Contract[Coordinator]("coordinator", Coordinator, "the core")
