"""Checks, what they find, and making them all at once."""

import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum

from harvestry_common import wording
from harvestry_common.errors import HarvestryError

SKEW_WARNING_SECONDS, SKEW_PROBLEM_SECONDS = 5, 30


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    PROBLEM = "problem"


class Area(StrEnum):
    SETTINGS = "settings"
    DATABASE = "database"
    DISKS = "disks"
    CLOCKS = "clocks"
    CERTIFICATES = "certificates"
    SERVICES = "services"
    PROGRAMS = "programs"


@dataclass(frozen=True)
class Finding:
    level: Level
    message: str
    remedy: str = ""
    area: Area | None = None
    subject: str = ""
    """Both are its check's, unless it has its own."""

    def about(self, area: Area, subject: str = "") -> "Finding":
        return replace(self, area=area, subject=subject)


Findings = Iterator["Finding | Check"]


@dataclass(frozen=True)
class Check:
    area: Area
    subject: str
    look: Callable[[], Iterable["Finding | Check"]]
    """It may give further checks, which start at once."""
    remedy: str
    """For when it takes too long, or raises an error that names none."""
    failing: Level = Level.PROBLEM


def ok(message: str, hint: str = "") -> Finding:
    return Finding(Level.OK, message, hint)


def warning(message: str, remedy: str) -> Finding:
    return Finding(Level.WARNING, message, remedy)


def problem(message: str, remedy: str) -> Finding:
    return Finding(Level.PROBLEM, message, remedy)


def told(level: Level, words: str, remedy: str) -> Finding:
    """From an error's words, whose first sentence is the cause and the rest the remedy."""
    cause, *rest = re.split(r"(?<=\.) (?=[A-Z`])", " ".join(words.split()), maxsplit=1)
    return Finding(level, cause, rest[0] if rest else remedy)


def clock(theirs: datetime, asked: datetime) -> Finding:
    """Call it as the answer arrives. Any time between the question and now is right."""
    ahead, behind = (theirs - datetime.now(UTC)).total_seconds(), (asked - theirs).total_seconds()
    if (skew := max(ahead, behind)) <= SKEW_WARNING_SECONDS:
        return ok("Its clock agrees with this machine's.").about(Area.CLOCKS)
    return Finding(
        Level.PROBLEM if skew > SKEW_PROBLEM_SECONDS else Level.WARNING,
        f"Its clock is {wording.duration(skew)} {'ahead of' if ahead > 0 else 'behind'} this machine's.",
        "Have both machines follow a time server: `timedatectl set-ntp true`, or chrony.",
        Area.CLOCKS,
    )


@dataclass
class _Running:
    """In a daemon thread, since nothing can interrupt a call to a disk that hangs."""

    check: Check
    began: float = field(default_factory=time.monotonic)
    found: "list[Finding | _Running]" = field(default_factory=list)
    ended: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        threading.Thread(target=self._look, daemon=True).start()

    def _look(self) -> None:
        check = self.check
        try:
            for each in check.look():
                self.found.append(_Running(each) if isinstance(each, Check) else each)
        except HarvestryError as error:
            self.found.append(told(check.failing, str(error), check.remedy))
        except Exception as error:
            cause = " ".join(str(getattr(error, "orig", error)).split()).rstrip(".")[:300] or repr(error)
            self.found.append(Finding(check.failing, f"The check failed: {cause}.", check.remedy))
        self.ended.set()

    def findings(self, seconds: float) -> Iterator[Finding]:
        check, late = self.check, []
        if not self.ended.wait(max(self.began + seconds - time.monotonic(), 0)):
            late = [Finding(check.failing, f"The check did not end within {seconds:g} s.", check.remedy)]
        for each in [*self.found, *late]:
            if isinstance(each, _Running):
                yield from each.findings(seconds)
            else:
                yield replace(each, area=each.area or check.area, subject=each.subject or check.subject)


def examine(checks: Iterable[Check], seconds: float) -> list[Finding]:
    """Each check has `seconds` from its own start. The findings come by area, each once."""
    running = [_Running(each) for each in checks]
    findings = dict.fromkeys(finding for each in running for finding in each.findings(seconds))
    return [each for area in Area for each in findings if each.area is area]
