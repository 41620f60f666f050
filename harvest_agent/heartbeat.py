"""Registering with the core and staying in touch, for as long as the agent runs."""

import logging
import threading
import time
from contextlib import suppress

from harvest_agent.agent import Agent
from harvestry_common.errors import HarvestryError, NotFound, Unavailable
from harvestry_common.service_status import own_version
from wsdl.coordinator import Coordinator, Registration

# The core often starts a moment after its agents, which is not worth a warning.
QUIET_TRIES = 10
SOONEST_SECONDS = 0.1

log = logging.getLogger(__name__)


def keep_in_touch(agent: Agent, core: Coordinator, stop: threading.Event) -> None:
    settings = agent.settings
    harvesters, lacks = agent.harvesters
    registration = Registration(
        identity=agent.identity,
        name=settings.name,
        host=settings.host,
        port=settings.port,
        url=settings.url,
        version=own_version(),
        slots=settings.slots,
        snapshot_slots=settings.snapshot_slots,
        channels=settings.channels,
        harvesters=harvesters,
        lacks=lacks,
        has_browser=bool(agent.renders.installed.program),
        browser_trouble=agent.renders.installed.trouble,
    )
    registered = False
    failures = 0
    reported = False
    while not stop.is_set():
        try:
            if not registered:
                core.register(registration)
                registered = True
            _beat(agent, core)
            if reported:
                log.warning("The core answers again.")
            failures, reported = 0, False
        except Exception as error:
            registered = registered and not isinstance(error, NotFound)
            failures += 1
            patient = failures <= QUIET_TRIES and getattr(error, "code", "") == "unavailable"
            if not patient:
                reported = True
                log.warning("%s Trying again.", error, exc_info=not isinstance(error, HarvestryError))
        if not failures:
            _wait_for_news(agent, stop)
        else:
            stop.wait(
                settings.heartbeat_seconds if registered else min(settings.heartbeat_seconds, 0.1 * failures)
            )


def _wait_for_news(agent: Agent, stop: threading.Event) -> None:
    """A heartbeat comes early when other agents can use bandwidth that is free here, or must give it back."""
    due = time.monotonic() + agent.settings.heartbeat_seconds
    while not stop.wait(SOONEST_SECONDS) and time.monotonic() < due and not agent.bandwidth.has_news():
        pass


def _beat(agent: Agent, core: Coordinator) -> None:
    hear_sharing = agent.bandwidth.reporting()
    instructions = core.heartbeat(agent.identity, agent.status())
    agent.heard.set()
    hear_sharing(instructions.bandwidth)
    # The agent's status says if this fails, and orders to stop must be obeyed all the same.
    with suppress(Unavailable):
        agent.lists.bring_to(instructions.restrictions)
    for order in instructions.orders:
        about = {"harvest": order.destination.harvest}
        try:
            agent.obey(order)
        except NotFound:
            pass  # The next heartbeat shows the job missing, and its plan is sent.
        except HarvestryError as error:
            log.warning("An order for the job %s has to wait. %s", order.attempt, error, extra=about)
        except Exception:
            log.exception("An order for the job %s failed, and has to wait.", order.attempt, extra=about)
