"""Calling agents when the bandwidth table or its use changes. A heartbeat's reply heals a lost call."""

import threading
from contextlib import suppress

from core_server.agents.services import known_agents
from core_server.bandwidth.table import current_table
from core_server.columns import now
from core_server.core import Core
from core_server.scheduling.sharing import claims
from harvestry_common.bandwidth.shares import Claim, Sharing, differ_notably
from harvestry_common.errors import HarvestryError


class Announcer:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._told: dict[str, tuple[str, list[Claim]]] = {}
        self._calls: dict[str, threading.Thread] = {}

    def announce(self) -> None:
        settings = self._core.settings
        with self._core.database.reading() as session:
            table = current_table(session)
            if not table.spans and not any(version for version, _ in self._told.values()):
                return
            latest = claims(session, settings) if table.spans else []
            urls = {
                each.name: each.url for each in known_agents(session) if not each.is_silent(settings.silence)
            }
        self._told = {name: told for name, told in self._told.items() if name in urls}
        limit, crawling = table.limit_at(now()), {claim.agent for claim in latest}
        for name, url in urls.items():
            version, earlier = self._told.get(name, ("", []))
            moved = limit and name in crawling and differ_notably(earlier, latest, limit)
            busy = name in self._calls and self._calls[name].is_alive()
            if (version != table.version or moved) and not busy:
                self._told[name] = (table.version, latest)
                sharing = Sharing(table=None if version == table.version else table, claims=latest)
                # A thread each, so that an agent that hangs delays no other.
                self._calls[name] = threading.Thread(
                    target=self._call, args=(name, url, sharing), daemon=True
                )
                self._calls[name].start()

    def _call(self, name: str, url: str, sharing: Sharing) -> None:
        with suppress(HarvestryError):
            self._core.agent(name, url).share_bandwidth(sharing)
