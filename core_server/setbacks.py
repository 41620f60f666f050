"""Rows on which a duty met an error. Each is passed over for a while, so that those behind it go on."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from sqlalchemy import ColumnElement, SQLColumnExpression, true, tuple_

from core_server.database import Database, is_outage
from harvestry_common.errors import Unavailable

FIRST_REST_SECONDS = 2
LONGEST_REST_SECONDS = 600
MOST_RESTING = 900
"""With more, the fault is hardly the rows', and the duty waits as after any other error."""
LASTING = 3
"""An error in fewer turns than these may have been a race with another core."""
RETRIED_WITHIN_SECONDS = 30

_PASSED_OVER = "The row is passed over for a while."

_every: list["Setbacks"] = []


@dataclass(frozen=True)
class _Setback:
    times: int
    until: float
    cause: str


class Setbacks:
    """Of one kind of work. They are kept in memory, so a new release tries everything afresh."""

    def __init__(self, feature: str, failure: str) -> None:
        """`failure` says what could not be done, with {} for the first of a row's keys."""
        self.feature, self._failure = feature, failure
        self._noted = WeakKeyDictionary[Database, dict[tuple[object, ...], _Setback]]()
        _every.append(self)

    def spares(self, database: Database, *keys: SQLColumnExpression[Any]) -> ColumnElement[bool]:
        """A condition that leaves out the rows that are resting."""
        resting = list(self._of(database, 0))
        return tuple_(*keys).not_in(resting) if resting else true()

    @contextmanager
    def minding(self, database: Database, *keys: object) -> Iterator[None]:
        """An error is passed on, to end the transaction and reach the log. An outage is no row's fault."""
        try:
            yield
        except Exception as error:
            is_its_own = not (isinstance(error, Unavailable) or is_outage(error))
            if is_its_own and len(self._of(database, 0)) < MOST_RESTING:
                noted = self._of(database, LONGEST_REST_SECONDS)
                before = noted[keys].times if keys in noted else 0
                rest = min(FIRST_REST_SECONDS * 2 ** min(before, 20), LONGEST_REST_SECONDS)
                cause = f"{type(error).__name__}: {error}"
                self._noted[database] = noted | {keys: _Setback(before + 1, time.monotonic() + rest, cause)}
                error.add_note(_PASSED_OVER)
            raise

    def lasting(self, database: Database) -> Iterator[str]:
        for keys, setback in self._of(database, RETRIED_WITHIN_SECONDS).items():
            if setback.times >= LASTING:
                yield f"{self._failure.format(*keys)}, and is tried again now and then. {setback.cause}"

    def _of(self, database: Database, seconds: float) -> dict[tuple[object, ...], _Setback]:
        """Those that are resting, or were within the last `seconds`."""
        since = time.monotonic() - seconds
        return {keys: it for keys, it in self._noted.get(database, {}).items() if it.until > since}


def is_passed_over(error: Exception) -> bool:
    """Whether the next turn will go on without the row that raised this."""
    return _PASSED_OVER in getattr(error, "__notes__", ())


def lasting_setbacks(database: Database) -> dict[str, str]:
    """One for each feature that has any."""
    return {work.feature: said for work in _every for said in work.lasting(database)}
