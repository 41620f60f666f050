"""Rows on which a duty met an error. Each is passed over for a while, so that those behind it go on."""

import time
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from sqlalchemy import ColumnElement, true
from sqlalchemy.orm import InstrumentedAttribute

from core_server.database import Database, is_outage
from harvestry_common.errors import Unavailable

FIRST_REST_SECONDS = 2
LONGEST_REST_SECONDS = 600
LASTING = 3
"""An error in fewer turns than these may have been a race with another core."""

_every: list["Setbacks"] = []


@dataclass(frozen=True)
class _Setback:
    times: int
    until: float
    error: str


class Setbacks:
    """Of one kind of work. They are kept in memory, so a new release tries everything afresh."""

    def __init__(self, feature: str, failure: str) -> None:
        """`failure` says what could not be done, with {} for the row's key."""
        self._feature, self._failure = feature, failure
        self._noted = WeakKeyDictionary[Database, dict[Hashable, _Setback]]()
        _every.append(self)

    def spares(self, database: Database, key: InstrumentedAttribute[object]) -> ColumnElement[bool]:
        """A condition that leaves out the rows that are resting."""
        resting = [each for each, it in self._of(database).items() if it.until > time.monotonic()]
        return key.not_in(resting) if resting else true()

    @contextmanager
    def minding(self, database: Database, key: Hashable, *, in_part: bool = False) -> Iterator[None]:
        """An error is passed on, to end the transaction and reach the log. An outage is no row's fault.

        Success clears the row's record, unless the block does its work only `in_part`.
        """
        try:
            yield
        except Exception as error:
            if not (isinstance(error, Unavailable) or is_outage(error)):
                noted = self._of(database)
                before = noted[key].times if key in noted else 0
                rest = min(FIRST_REST_SECONDS * 2 ** min(before, 20), LONGEST_REST_SECONDS)
                cause = f"{type(error).__name__}: {error}"
                self._noted[database] = noted | {key: _Setback(before + 1, time.monotonic() + rest, cause)}
            raise
        if not in_part and key in (noted := self._of(database)):
            self._noted[database] = {each: it for each, it in noted.items() if each != key}

    def _of(self, database: Database) -> dict[Hashable, _Setback]:
        """A row that has not failed again soon after its rest has been dealt with in some other way."""
        lately = time.monotonic() - LONGEST_REST_SECONDS
        return {key: it for key, it in self._noted.get(database, {}).items() if it.until > lately}


def lasting_setbacks(database: Database) -> dict[str, str]:
    """One for each feature that has any."""
    return {
        work._feature: f"{work._failure.format(key)}, and is tried again now and then. {it.error}"
        for work in _every
        for key, it in work._of(database).items()
        if it.times >= LASTING
    }
