"""Asking the store and the agents how they are, each in a thread, so that one that hangs delays no other."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from core_server.agents.services import known_agents
from core_server.core import Core
from core_server.status.models import REPORT_SECONDS, Reporter
from core_server.status.reports import changing_report, core_mark, take_status
from harvestry_common.errors import HarvestryError, Unavailable
from harvestry_common.service_status import ServiceStatus

LOOK_SECONDS = 4
AGENT_PATIENCE = 10
QUIET_TRIES = 3
"""A service that starts a moment after the core, or restarts, is not worth a warning."""

log = logging.getLogger(__name__)


@dataclass
class _Asked:
    thread: threading.Thread | None = None
    due: float = 0.0
    failures: int = 0


class Asking:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._mark = core_mark(core.settings)
        self._asked: dict[tuple[Reporter, str], _Asked] = {}

    def take_turn(self) -> None:
        self.ask_those_due()

    def ask_those_due(self) -> list[threading.Thread]:
        core = self._core
        calls = {(Reporter.STORE, "store"): core.store.status}
        with core.database.reading() as session:
            for agent in known_agents(session):
                calls[Reporter.AGENT, agent.name] = partial(self._status_of, agent.name, agent.url)
        self._asked = {key: self._asked.get(key) or _Asked() for key in calls}
        started = []
        for key, asked in self._asked.items():
            if time.monotonic() >= asked.due and not (asked.thread and asked.thread.is_alive()):
                asked.thread = threading.Thread(target=self._ask, args=(*key, calls[key], asked), daemon=True)
                asked.thread.start()
                started.append(asked.thread)
        return started

    def _status_of(self, name: str, url: str) -> ServiceStatus:
        return self._core.agent(name, url, AGENT_PATIENCE).status()

    def _ask(self, kind: Reporter, name: str, call: Callable[[], ServiceStatus], asked: _Asked) -> None:
        status, trouble = None, ""
        try:
            status = call()
        except HarvestryError as error:
            trouble = str(error)
        except Exception as error:
            trouble = f"Its answer cannot be read ({error!r}). Check that it has the core's version."
        who = "The store" if kind is Reporter.STORE else f"The agent {name}"
        if status and asked.failures >= QUIET_TRIES:
            log.warning("%s answers again.", who)
        asked.failures = 0 if status else asked.failures + 1
        if asked.failures >= QUIET_TRIES:
            log.warning("%s cannot be asked how it is. %s", who, trouble)
        # Soon, while it may be starting.
        starting = status.replay_trouble and not asked.due if status else asked.failures < QUIET_TRIES
        asked.due = time.monotonic() + (0 if starting else REPORT_SECONDS)
        try:
            with changing_report(self._core.database, kind, name, name) as report:
                if status:
                    take_status(report, status, self._mark)
                elif report.heard_by == self._mark or report.is_stale:
                    # While another core hears it, it is up, and this core's warnings tell of the rest.
                    report.trouble = trouble
        except Unavailable as error:
            log.warning("What the services say of themselves cannot be kept. %s", error)
