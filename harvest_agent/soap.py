"""The `harvest_agent` contract. Only the core may call it."""

import hmac
from dataclasses import dataclass
from uuid import UUID

from harvest_agent.agent import Agent
from harvestry_common.errors import NotAuthenticated
from wsdl.harvest_agent import MAX_LOG_TAIL_BYTES, HarvestAgent
from wsdl.jobs import AgentStatus, JobReport, Order
from wsdl.mtom import Attachment
from wsdl.probes import ProbePlan, ProbeReport
from wsdl.server import Credentials


@dataclass(frozen=True)
class AgentOperations:
    agent: Agent

    def serve(self, caller: Credentials) -> HarvestAgent:
        secret = self.agent.settings.secret.get_secret_value()
        if caller.name == "core" and hmac.compare_digest(caller.secret.encode(), secret.encode()):
            return self
        raise NotAuthenticated("The agent does not accept this secret. Compare it with the agent's settings.")

    def give_order(self, order: Order) -> JobReport:
        return self.agent.obey(order)

    def get_status(self) -> AgentStatus:
        return self.agent.status()

    def tail_log(self, attempt: UUID, length: int) -> Attachment:
        length = max(0, min(length, MAX_LOG_TAIL_BYTES))
        try:
            with (self.agent.job(attempt).folder.out / "crawl.log").open("rb") as log:
                log.seek(max(log.seek(0, 2) - length, 0))
                return Attachment.of_bytes(log.read(length))
        except FileNotFoundError:
            return Attachment.of_bytes(b"")

    def start_probe(self, key: UUID, plan: ProbePlan) -> ProbeReport:
        return self.agent.probes.start(key, plan)

    def get_probe(self, key: UUID) -> ProbeReport:
        return self.agent.probes.get(key)
