"""A warning that keeps coming is written once, and then as a count, ever more seldom."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from harvestry_common.log_lines import Entry

FIRST_SECONDS = 60.0
LONGEST_SECONDS = 3600.0
MOST_FOLLOWED = 500

_VARYING = re.compile(r"\b\d[\d,.]* (?:bytes?|[kMGT]B|s|min|h|d)\b|\b0x[0-9a-f]+")


def key_of(entry: Entry) -> str:
    """Two that differ only in an amount, such as the space left, are the same warning."""
    sameness = (entry.logger, entry.harvest, entry.message, entry.cause)
    return hashlib.sha256(_VARYING.sub("", ascii(sameness)).encode()).hexdigest()[:12]


@dataclass
class _Run:
    latest: Entry
    written_at: float
    quiet_seconds: float = FIRST_SECONDS
    unwritten: int = 0
    unkept: int = 0


class Repeats:
    """Its caller lets in one thread at a time."""

    def __init__(self, write: Callable[[Entry], None], keep: Callable[[Entry, int], None]) -> None:
        self._write, self._keep = write, keep
        self._runs: dict[str, _Run] = {}

    @property
    def pending(self) -> bool:
        return any(run.unwritten for run in self._runs.values())

    def take(self, entry: Entry) -> None:
        key = key_of(entry)
        run = self._runs.pop(key, None)
        if run and (run.unwritten or 0 <= entry.time - run.written_at < run.quiet_seconds):
            run.latest, run.unwritten, run.unkept = entry, run.unwritten + 1, run.unkept + 1
        else:
            run = _Run(entry, entry.time)
            self._keep(entry, 1)
            self._write(entry)
        self._runs[key] = run
        if len(self._runs) > MOST_FOLLOWED:
            self._settle(self._runs.pop(next(iter(self._runs))), entry.time, at_once=True)

    def settle(self, now: float, *, at_once: bool = False) -> None:
        for run in self._runs.values():
            self._settle(run, now, at_once=at_once)

    def _settle(self, run: _Run, now: float, *, at_once: bool) -> None:
        if run.unkept:
            self._keep(run.latest, run.unkept)
            run.unkept = 0
        if run.unwritten and (at_once or not 0 <= now - run.written_at < run.quiet_seconds):
            self._write(replace(run.latest, traceback="", repeats=run.unwritten, since=run.written_at))
            run.written_at, run.unwritten = now, 0
            run.quiet_seconds = min(run.quiet_seconds * 2, LONGEST_SECONDS)
