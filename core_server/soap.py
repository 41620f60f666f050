"""The `coordinator` contract. An agent speaks only for the name that it logged in with."""

import hmac
import logging
from dataclasses import dataclass
from functools import cache
from uuid import UUID

from core_server.core import Core
from core_server.harvests import coordination
from core_server.restrictions.editions import current_restrictions, current_version
from core_server.scheduling.sharing import sharing_for
from harvestry_common import restrictions_file
from harvestry_common.errors import Forbidden, NotAuthenticated
from wsdl.coordinator import Coordinator, Instructions, Registration
from wsdl.jobs import AgentStatus, JobReport
from wsdl.mtom import Attachment
from wsdl.server import Credentials


@cache
def _warn_of(name: str) -> None:
    logging.getLogger(__name__).warning(
        "The agent %s called with another secret than agent_secrets has for it.", name
    )


def serve_agent(core: Core, caller: Credentials) -> Coordinator:
    secret = core.settings.agent_secrets.get(caller.name)
    if secret and hmac.compare_digest(caller.secret.encode(), secret.get_secret_value().encode()):
        return _Operations(core, caller.name)
    if secret:
        _warn_of(caller.name)
    raise NotAuthenticated(
        "The core does not accept this name and secret. List them under agent_secrets in the core's settings."
    )


@dataclass(frozen=True)
class _Operations:
    core: Core
    name: str

    def register(self, agent: Registration) -> None:
        if agent.name != self.name:
            raise Forbidden(f"These credentials are for the agent {self.name}.")
        with self.core.database.writing() as session:
            coordination.register(session, self.core.settings, agent)

    def heartbeat(self, identity: UUID, status: AgentStatus) -> Instructions:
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
