"""`harvestry agent`."""

import threading
from contextlib import closing
from pathlib import Path

from harvest_agent.agent import Agent
from harvest_agent.heartbeat import keep_in_touch
from harvest_agent.job import STARTER
from harvest_agent.settings import AgentSettings
from harvest_agent.soap import AgentOperations
from harvestry.announcing import announce
from harvestry_common.files import lock, make_folder
from harvestry_common.logs import keeping_warnings, log_as, log_start
from harvestry_common.processes import stop_event, supervise
from harvestry_common.serving import listening, routing
from wsdl.client import connect
from wsdl.coordinator import COORDINATOR
from wsdl.harvest_agent import HARVEST_AGENT
from wsdl.server import SoapEndpoint


def run(config: Path) -> None:
    serve(AgentSettings.load(config), alone=True)


def serve(settings: AgentSettings, *, alone: bool = False) -> None:
    log_as("agent", settings, alone=alone)
    stop = stop_event()
    secret = settings.secret.get_secret_value()
    core = connect(
        COORDINATOR,
        settings.core_url,
        settings.name,
        secret,
        authority=settings.tls_authority,
        patience=30,
        installation=settings.installation,
    )
    make_folder(settings.folder)
    with (
        STARTER.forked(),
        lock(settings.folder / "agent.lock", f"Another agent is using {settings.folder}."),
        keeping_warnings(settings.folder),
        closing(Agent(settings, core)) as agent,
    ):
        endpoint = SoapEndpoint(
            HARVEST_AGENT, settings.url, AgentOperations(agent).serve, installation=settings.installation
        )
        agent.resume_jobs()
        with listening(
            routing({HARVEST_AGENT.path: endpoint}), settings.host, settings.port, tls=settings.tls
        ):
            log_start()
            if alone:
                announce(f"The agent {settings.name}", settings)
            threading.Thread(target=keep_in_touch, args=(agent, core, stop), daemon=True).start()
            threading.Thread(target=agent.keep_sweeping, daemon=True).start()
            supervise(stop)
