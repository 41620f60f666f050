"""Served by an agent to the core, which logs in as `core` with that agent's secret."""

from typing import Protocol
from uuid import UUID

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
from harvestry_common.log_search import LogName, LogPage, LogQuery
from wsdl.contract import Contract
from wsdl.jobs import AgentStatus, JobReport, Order
from wsdl.mtom import Attachment
from wsdl.probes import ProbePlan, ProbeReport
from wsdl.rendering import RenderPlan, RenderReport
from wsdl.status import Reporting


class HarvestAgent(Reporting, Protocol):
    def give_order(self, order: Order) -> JobReport:
        """Start, pause, resume, stop or abort a job. An order that is repeated or late changes nothing."""

    def share_bandwidth(self, sharing: Sharing) -> None:
        """The bandwidth table, or what the running harvests use, has changed."""

    def get_status(self) -> AgentStatus:
        """What the next heartbeat would say."""

    def search_log(self, attempt: UUID, query: LogQuery) -> LogPage:
        """The newest lines of a job's log that match."""

    def fetch_log(self, attempt: UUID, log: LogName) -> Attachment:
        """A job's log as it is so far."""

    def get_activity(self, attempt: UUID) -> Activity:
        """What is being fetched now, and how fast. This and the next four may fault with not_watchable."""

    def list_counts(self, attempt: UUID, by: CountedBy, text: str, offset: int) -> CountPage:
        """Up to 50 of the hosts, media types or statuses whose names hold the text."""

    def search_queue(self, attempt: UUID, query: QueueQuery) -> QueuePage:
        """Up to 50 queued URLs."""

    def preview_exclusion(self, attempt: UUID, expression: str, host: str) -> ExclusionEffect:
        """What excluding an expression would do. Name a host if it can match no other, to save time."""

    def list_held_back(self, attempt: UUID, setting: str) -> Matches:
        """What max_hops, max_domain_documents or max_domain_bytes has kept out so far."""

    def start_probe(self, key: UUID, plan: ProbePlan) -> ProbeReport:
        """Begin to check whether seeds can be reached. It takes no slot. A known key starts nothing new."""

    def get_probe(self, key: UUID) -> ProbeReport:
        """On not_found, the agent has restarted: start the probe again."""

    def start_render(self, key: UUID, plan: RenderPlan) -> RenderReport:
        """Begin to load pages in the browser. It takes no slot. A known key starts nothing new."""

    def get_render(self, key: UUID) -> RenderReport:
        """Ask at least every two minutes, or the job is dropped. On not_found, start it again."""

    def stop_render(self, key: UUID) -> None:
        """End the job and forget it. The screenshots that it has delivered stay."""


HARVEST_AGENT = Contract[HarvestAgent]("harvest_agent", HarvestAgent, "the agent")
