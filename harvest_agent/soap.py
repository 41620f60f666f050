"""The `harvest_agent` contract. Only the core may call it."""

from dataclasses import dataclass
from uuid import UUID

from harvest_agent.agent import Agent
from harvest_agent.watching import log_so_far, searching, watch_of
from harvestry_common.bandwidth.shares import Sharing
from harvestry_common.crawl_views import (
    Activity,
    CountedBy,
    CountPage,
    ExclusionEffect,
    Matches,
    QueuePage,
    QueueQuery,
)
from harvestry_common.errors import NotAuthenticated
from harvestry_common.expressions import check_expression
from harvestry_common.keys import is_among
from harvestry_common.log_search import LogName, LogPage, LogQuery, search_log
from harvestry_common.service_status import Program, ServiceStatus, disk_at, one_look_at_a_time, own_status
from wsdl.harvest_agent import HarvestAgent
from wsdl.jobs import AgentStatus, JobReport, Order
from wsdl.mtom import Attachment
from wsdl.probes import ProbePlan, ProbeReport
from wsdl.rendering import RenderPlan, RenderReport
from wsdl.server import Credentials


@dataclass(frozen=True)
class AgentOperations:
    agent: Agent

    def serve(self, caller: Credentials) -> HarvestAgent:
        # The core calls with the previous secret until it has heard the new one.
        secrets = self.agent.settings.secrets[: 1 if self.agent.heard.is_set() else 2]
        if caller.name == "core" and is_among(caller.secret, secrets):
            return self
        raise NotAuthenticated("The agent does not accept this secret. Compare it with the agent's settings.")

    def give_order(self, order: Order) -> JobReport:
        return self.agent.obey(order)

    def share_bandwidth(self, sharing: Sharing) -> None:
        self.agent.bandwidth.hear(sharing)

    def get_status(self) -> AgentStatus:
        return self.agent.status()

    def status(self) -> ServiceStatus:
        settings = self.agent.settings
        with one_look_at_a_time():
            usable, lacks = self.agent.harvesters
            programs = [Program(name=name) for name in usable if name != "builtin"]
            programs += [Program(name=each.harvester, lack=each.reason) for each in lacks]
            disk = disk_at("folder", settings.folder, settings.min_free)
            return own_status(settings.folder, [disk], programs)

    def search_log(self, attempt: UUID, query: LogQuery) -> LogPage:
        with searching():
            return search_log(self.agent.job(attempt).folder.out / query.log, query)

    def fetch_log(self, attempt: UUID, log: LogName) -> Attachment:
        return log_so_far(self.agent.job(attempt).folder.out / log)

    def get_activity(self, attempt: UUID) -> Activity:
        return watch_of(self.agent.job(attempt)).activity()

    def list_counts(self, attempt: UUID, by: CountedBy, text: str, offset: int) -> CountPage:
        return watch_of(self.agent.job(attempt)).counts(by, text, offset)

    def search_queue(self, attempt: UUID, query: QueueQuery) -> QueuePage:
        with searching():
            return watch_of(self.agent.job(attempt)).queue(query)

    def preview_exclusion(self, attempt: UUID, expression: str, host: str) -> ExclusionEffect:
        with searching():
            return watch_of(self.agent.job(attempt)).effect_of(
                check_expression(expression, "expression"), host
            )

    def list_held_back(self, attempt: UUID, setting: str) -> Matches:
        return watch_of(self.agent.job(attempt)).held_back(setting)

    def start_probe(self, key: UUID, plan: ProbePlan) -> ProbeReport:
        return self.agent.probes.start(key, plan)

    def get_probe(self, key: UUID) -> ProbeReport:
        return self.agent.probes.get(key)

    def start_render(self, key: UUID, plan: RenderPlan) -> RenderReport:
        return self.agent.renders.start(key, plan)

    def get_render(self, key: UUID) -> RenderReport:
        return self.agent.renders.get(key)

    def stop_render(self, key: UUID) -> None:
        self.agent.renders.stop(key)
