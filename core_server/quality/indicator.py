"""What another package needs in order to add an indicator. docs/interfaces/plug-ins.md describes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from core_server.review.api import Review

GROUP = "harvestry.indicators"


class Advice(StrEnum):
    """The best first."""

    ARCHIVE = "archive"
    FAILED = "failed"
    """The indicator did, so nothing is known. That hides no other's warning."""
    INVESTIGATE = "investigate"
    DELIST = "delist"
    REJECT = "reject"


class Unit(StrEnum):
    COUNT = "count"
    PERCENT = "percent"
    BYTES = "bytes"
    SECONDS = "seconds"


@dataclass(frozen=True, kw_only=True)
class Limits:
    """A value at a limit is within it, and None is no limit."""

    enabled: bool = True
    lowest: float | None = None
    highest: float | None = None
    fall: float | None = None
    """In percent of the reference harvest's value, as is `rise`."""
    rise: float | None = None


@dataclass(frozen=True)
class Measurement:
    value: float | None
    """None where the indicator does not apply."""
    words: str
    """What was found, in a sentence or two."""
    urls: Sequence[str] = ()
    """The evidence. The first 20 are kept."""
    remedy: str = ""
    """What a curator can do. It is shown if the value is outside its limits."""


class Indicator(Protocol):
    """Its entry point names an instance, or a class that takes no arguments."""

    @property
    def label(self) -> str: ...

    @property
    def description(self) -> str: ...

    @property
    def unit(self) -> Unit: ...

    @property
    def limits(self) -> Limits:
        """Until an agency sets its own."""

    @property
    def when_high(self) -> Advice:
        """For a value above the highest."""

    def measure(self, review: Review) -> Measurement: ...
