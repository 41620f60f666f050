"""The indicators that are installed, Harvestry's own among them."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import EntryPoint, entry_points

from core_server.quality.indicator import GROUP, Advice, Limits, Measurement, Unit
from core_server.review.api import Review
from harvestry_common.errors import HarvestryError, NotFound

log = logging.getLogger(__name__)

LONGEST_NAME = 100

Measure = Callable[[Review], Measurement]


class NotReady(Exception):
    """The store is working on what an indicator needs."""


@dataclass(frozen=True)
class Described:
    """An `Indicator`, whose attributes are known to be sound."""

    measure: Measure
    label: str
    description: str
    unit: Unit
    limits: Limits
    when_high: Advice


def indicator(
    label: str,
    description: str,
    unit: Unit = Unit.COUNT,
    when_high: Advice = Advice.INVESTIGATE,
    **limits: float,
) -> Callable[[Measure], Described]:
    return lambda measure: Described(
        measure, label, description, unit, Limits(enabled=True, **limits), when_high
    )


def installed() -> dict[str, Described]:
    found = {_plain(each.name): _loaded(each) for each in entry_points(group=GROUP)}
    return dict(sorted(found.items(), key=lambda each: each[1].label.casefold()))


def installed_as(name: str) -> Described:
    if found := installed().get(name):
        return found
    raise NotFound(f"No indicator called “{name[:LONGEST_NAME]}” is installed. Choose one from the list.")


def _plain(name: str) -> str:
    """It is part of an address, and of a key in the database."""
    return re.sub(r"[^a-z0-9._-]", "_", name.lower())[:LONGEST_NAME]


def _loaded(entry: EntryPoint) -> Described:
    """One that cannot be loaded is listed all the same, so that it shows its error and can be turned off."""
    try:
        found = entry.load()
        found = found() if isinstance(found, type) else found
        given = found.limits
        numbers = {name: getattr(given, name) for name in ("lowest", "highest", "fall", "rise")}
        limits = Limits(
            enabled=bool(given.enabled),
            **{name: float(value) for name, value in numbers.items() if value is not None},
        )
        label, description = str(found.label), str(found.description)
        return Described(found.measure, label, description, Unit(found.unit), limits, Advice(found.when_high))
    except (Exception, SystemExit) as error:
        log.exception("The indicator %s cannot be loaded.", entry.name)
        trouble = f"It cannot be loaded ({error!r})."
        return indicator(entry.name, trouble)(partial(_refuse, trouble))


def _refuse(trouble: str, _review: Review) -> Measurement:
    raise HarvestryError(trouble)
