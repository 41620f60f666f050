"""The `coordinator` contract. An agent speaks only for the name that it logged in with."""

import logging
from dataclasses import dataclass, field
from functools import cache
from uuid import UUID

from core_server.agents.services import actor_for_agent
from core_server.columns import now
from core_server.core import Core
from core_server.credentials.models import Holder
from core_server.credentials.services import find_credential, secrets_of, take_up_next
from core_server.harvests import coordination
from core_server.restrictions.editions import current_restrictions, current_version
from core_server.scheduling.sharing import sharing_for
from harvestry_common import restrictions_file
from harvestry_common.errors import Forbidden, NotAuthenticated
from harvestry_common.keys import is_among
from harvestry_common.service_status import own_version
from wsdl.coordinator import Coordinator, CoreDescription, Instructions, Registration
from wsdl.jobs import AgentStatus, JobReport
from wsdl.mtom import Attachment
from wsdl.server import Credentials


@cache
def _warn_of(name: str, trouble: str) -> None:
    logging.getLogger(__name__).warning("The agent %s called, and was refused: %s", name, trouble)


def serve_agent(core: Core, caller: Credentials) -> Coordinator:
    with core.database.reading() as session:
        secrets = secrets_of(session, core.settings, caller.name)
    if secrets.in_use and is_among(caller.secret, secrets.in_use):
        return _Operations(core, caller.name)
    if secrets.coming and is_among(caller.secret, secrets.coming):
        return _Operations(core, caller.name, next_secret=secrets.coming)
    if secrets.revoked:
        _warn_of(caller.name, "its secret was revoked. Stop it, or issue it again.")
    elif secrets.unreadable:
        _warn_of(
            caller.name, "its secret is stored under another logins_secret. Put that back, or issue it again."
        )
    elif secrets.in_use:
        _warn_of(caller.name, "it has another secret than the core has for it.")
    raise NotAuthenticated(
        "The core does not accept this name and secret, or has revoked them. Have them issued by "
        "`harvestry hosts issue agent`, or list them under agent_secrets in the core's settings."
    )


@dataclass(frozen=True)
class _Operations:
    core: Core
    name: str
    next_secret: str = field(default="", repr=False)
    """If it called with that."""

    def _end_rotation(self) -> None:
        """Only the running agent ends it. A trial of its new settings must not shut the old secret out."""
        if self.next_secret:
            with self.core.database.writing() as session:
                find_credential(session, Holder.AGENT, self.name, lock=True)
                # Another rotation may have begun since it called, with a secret that it lacks.
                if secrets_of(session, self.core.settings, self.name).coming == self.next_secret:
                    take_up_next(session, actor_for_agent(self.name), self.name)

    def describe_core(self) -> CoreDescription:
        return CoreDescription(version=own_version(), store_url=self.core.settings.store_url, clock=now())

    def register(self, agent: Registration) -> None:
        if agent.name != self.name:
            raise Forbidden(f"These credentials are for the agent {self.name}.")
        self._end_rotation()
        with self.core.database.writing() as session:
            coordination.register(session, self.core.settings, agent)

    def heartbeat(self, identity: UUID, status: AgentStatus) -> Instructions:
        self._end_rotation()
        with self.core.database.writing() as session:
            orders = coordination.heartbeat(session, self.core.settings, self.name, identity, status)
            sharing = sharing_for(session, self.core.settings, status.bandwidth_table)
            return Instructions(orders=orders, restrictions=current_version(session), bandwidth=sharing)

    def get_restrictions(self) -> Attachment:
        with self.core.database.reading() as session:
            return Attachment.of_bytes(restrictions_file.encode(current_restrictions(session)))

    def complete_job(self, report: JobReport) -> None:
        with self.core.database.writing() as session:
            coordination.complete_job(session, self.name, report)
