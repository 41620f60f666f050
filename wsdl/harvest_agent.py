"""Served by an agent to the core, which logs in as `core` with that agent's secret."""

from typing import Protocol
from uuid import UUID

from wsdl.contract import Contract
from wsdl.jobs import AgentStatus, JobReport, Order
from wsdl.mtom import Attachment
from wsdl.probes import ProbePlan, ProbeReport

MAX_LOG_TAIL_BYTES = 2**20


class HarvestAgent(Protocol):
    def give_order(self, order: Order) -> JobReport:
        """Start, pause, resume, stop or abort a job. An order that is repeated or late changes nothing."""

    def get_status(self) -> AgentStatus:
        """What the next heartbeat would say."""

    def tail_log(self, attempt: UUID, length: int) -> Attachment:
        """The last bytes of a job's crawl.log, 1 MiB at most."""

    def start_probe(self, key: UUID, plan: ProbePlan) -> ProbeReport:
        """Begin to check whether seeds can be reached. It takes no slot. A known key starts nothing new."""

    def get_probe(self, key: UUID) -> ProbeReport:
        """On not_found, the agent has restarted: start the probe again."""


HARVEST_AGENT = Contract[HarvestAgent]("harvest_agent", HarvestAgent, "the agent")
