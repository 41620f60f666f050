"""Work that the core's second process repeats for as long as it runs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from core_server.database import Database
from core_server.workflow.robots import Robot, Turn, work_once


@dataclass(frozen=True)
class Duty:
    turn: Callable[[], bool | Turn | None]
    """Returns True when there may be more to do at once. Several cores may take the same turn together."""
    rest_seconds: float
    slows: bool = True
    """Whether it rests longer in a quiet core."""


def robot_duty(database: Database, robots: Mapping[str, Robot], rest_seconds: float) -> Duty:
    return Duty(partial(work_once, database, robots), rest_seconds)
