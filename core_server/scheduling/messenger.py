"""Calling an agent once with each new order, for speed. A heartbeat's reply heals a lost call."""

from contextlib import suppress
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.core import Core
from core_server.database import fetch
from core_server.harvests.coordination import hand_over, order_for, take_reply
from core_server.harvests.models import Attempt
from core_server.harvests.patch_jobs import patch_order
from core_server.harvests.patch_models import PatchJob
from harvestry_common.errors import HarvestryError
from harvestry_common.log_context import about_harvest
from wsdl.harvest_agent import HarvestAgent
from wsdl.jobs import Order

_ATTEMPTS = select(Attempt).where(
    ~Attempt.closed, ~Attempt.abandoned, ~Attempt.superseded, Attempt.sequence > Attempt.sequence_seen
)
_PATCHES = (
    select(PatchJob)
    .join(PatchJob.agent)
    .where(~PatchJob.closed, ~PatchJob.abandoned, PatchJob.sequence > PatchJob.sequence_seen)
)


class Messenger:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._sent: set[tuple[UUID, int]] = set()

    def deliver_orders(self) -> None:
        core = self._core
        with core.database.reading() as session:
            jobs: list[Attempt | PatchJob] = [*session.scalars(_ATTEMPTS), *session.scalars(_PATCHES)]
            calls = [
                (each.agent.name, each.agent.url, self._order(session, each))
                for each in jobs
                if (each.id, each.sequence) not in self._sent
                and each.agent
                and not each.agent.is_silent(core.settings.silence)
            ]
            self._sent = {(each.id, each.sequence) for each in jobs}
            new = {each.id for each in jobs if isinstance(each, Attempt) and not each.handed_over}
        for name, url, order in calls:
            with suppress(HarvestryError), about_harvest(order.destination.harvest):
                agent = core.agent(name, url)
                if order.attempt not in new or self._hand_over(agent, order.attempt):
                    reply = agent.give_order(order)
                    with core.database.writing() as session:
                        take_reply(session, order.attempt, reply.phase)

    def _hand_over(self, agent: HarvestAgent, attempt_id: UUID) -> bool:
        # An agent that has just died raises here, which leaves the harvest free to go to another.
        agent.get_status()
        with self._core.database.writing() as session:
            return hand_over(session, fetch(session, Attempt, attempt_id))

    def _order(self, session: Session, job: Attempt | PatchJob) -> Order:
        if isinstance(job, PatchJob):
            return patch_order(session, self._core.settings, job, with_plan=job.phase is None)
        return order_for(job, self._core.settings, with_plan=job.phase is None)
