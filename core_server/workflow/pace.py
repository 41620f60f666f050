"""Repeating the duties: at their own pace after anything has happened, and ever more slowly from then on."""

import logging
import threading
import time

from sqlalchemy import func, select

from core_server.audit.models import AuditEntry
from core_server.database import Database
from core_server.setbacks import is_passed_over
from core_server.workflow.duty import Duty
from core_server.workflow.models import Step
from core_server.workflow.robots import Turn
from harvestry_common.errors import Unavailable

WATCH_SECONDS = 0.2
SLOWING = 0.5
"""A duty rests for this share of the time since anything happened, if that is longer than its own rest."""
QUIET_REST_SECONDS = 2.0
"""The longest that work is left unseen if it comes with neither an audit entry nor a step."""

_NEWEST = select(*(select(func.max(each.id)).scalar_subquery() for each in (AuditEntry, Step)))

log = logging.getLogger(__name__)


class Pace:
    def __init__(self, database: Database, stop: threading.Event) -> None:
        self._database = database
        self._stop = stop
        self._stirred = threading.Condition()
        self._stirred_at = time.monotonic()
        self._newest: object = None

    def start(self, duties: list[Duty]) -> list[threading.Thread]:
        """They end once `stop` is set."""
        threads = [threading.Thread(target=self._watch, daemon=True)]
        threads += [threading.Thread(target=self._repeat, args=(each,), daemon=True) for each in duties]
        for thread in threads:
            thread.start()
        return threads

    def _watch(self) -> None:
        """One cheap question, on behalf of all the duties."""
        self._repeat(Duty(self._look, WATCH_SECONDS, slows=False))
        self._stir()

    def _look(self) -> None:
        if (newest := self._database.glance(_NEWEST)) != self._newest:
            self._newest = newest
            self._stir()

    def _stir(self) -> None:
        with self._stirred:
            self._stirred_at = time.monotonic()
            self._stirred.notify_all()

    def _repeat(self, duty: Duty) -> None:
        busy_at = 0.0
        while not self._stop.is_set():
            began = time.monotonic()
            try:
                busy = duty.turn()
            except Exception as error:
                if isinstance(error, Unavailable):
                    log.warning("The scheduler has to wait. %s", error)
                else:
                    log.exception("The scheduler met an error, and keeps trying.")
                self._stop.wait(0 if is_passed_over(error) else 1)
                continue
            if busy:
                busy_at = began
                if busy is not Turn.UNFINISHED:
                    self._stir()
            elif not self._stop.wait(duty.rest_seconds) and duty.slows:
                with self._stirred:
                    if self._stirred_at < began and not self._stop.is_set():
                        quiet = time.monotonic() - max(self._stirred_at, busy_at)
                        self._stirred.wait(
                            max(min(quiet * SLOWING, QUIET_REST_SECONDS) - duty.rest_seconds, 0)
                        )
