"""A program that schedules the harvests through nginx, and repeats each call until it is answered."""

import threading
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from uuid import uuid4

import requests

from tests.curator import Curator, text_of

NOTICE = timedelta(seconds=4)


class Curating:
    def __init__(self, url: str, authority: Path, seeds: list[str]) -> None:
        self._url, self._authority = url, authority
        self.schedules: list[int] = []
        """Those that a core has acknowledged."""
        self.asked = 0
        self.refusals: list[str] = []
        pages = Curator(url, verify=str(authority))
        pages.press("/workflows/new", name="unattended")
        for name in ("auto-endorse", "auto-archive"):
            pages.press("/workflows/1/new-step?doer=built-in", name=name)
        pages.press("/workflows/1/edit", is_default="y")
        self._login = ("admin", text_of(pages.press("/account/tokens", name="Soak"), "#made"))
        terms = {
            "patterns": [f"{seed.rpartition('/')[0]}/*" for seed in seeds],
            "agent_name": "The publishers",
        }
        permission = self._create("/authorisations", terms=terms)["id"]
        self._call("POST", f"/permissions/{permission}/decision", action="approve", evidence="A letter.")
        self._targets = [self._target(seed) for seed in seeds]

    def schedule_another(self) -> None:
        self.asked += 1
        target = self._targets[self.asked % len(self._targets)]
        threading.Thread(target=self._schedule, args=(target,), daemon=True).start()

    def _target(self, seed: str) -> int:
        target: int = self._create("/targets", seeds=[seed], details={"name": seed})["id"]
        self._call("PUT", f"/targets/{target}/overrides", settings=[{"name": "politeness", "value": "none"}])
        self._call("POST", f"/targets/{target}/decision", action="approve")
        return target

    def _schedule(self, target: int) -> None:
        while True:
            firing = datetime.now(UTC) + NOTICE
            timetable = {"cron": f"{firing:%S %M %H %d %m ? %Y}", "time_zone": "UTC"}
            try:
                schedule = self._create(f"/targets/{target}/schedules", timetable=timetable)
            except requests.HTTPError as error:
                # An outage has outlasted the notice, or another of the target's schedules has that time.
                if error.response.status_code not in (400, 409, 422):
                    self.refusals.append(error.response.text)
                time.sleep(1)
            else:
                self.schedules.append(schedule["id"])
                return

    def _create(self, path: str, **values: Any) -> Any:
        return self._call("POST", path, key=str(uuid4()), **values)

    def _call(self, method: str, path: str, **values: Any) -> Any:
        while True:
            try:
                reply = requests.request(
                    method,
                    f"{self._url}/api/v1{path}",
                    json=values,
                    auth=self._login,
                    verify=str(self._authority),
                    timeout=20,
                )
            except requests.RequestException:
                time.sleep(1)
                continue
            if reply.status_code not in (502, 503, 504):
                reply.raise_for_status()
                return reply.json()
            time.sleep(1)
