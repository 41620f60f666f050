"""Holding an agent's figures against the thresholds."""

from dataclasses import dataclass, replace
from datetime import timedelta

from sqlalchemy.orm import Session

from core_server.agents.history import GAUGES, processor_by_minute
from core_server.agents.models import Agent, Gauge, Level
from core_server.agents.services import RECOVERY_POINTS
from core_server.system.parameters import Parameters
from harvestry_common import wording

NEVER = 100
ROOM_OVER_THE_FLOOR = 1.25


@dataclass(frozen=True)
class Verdict:
    level: Level | None
    """None when all is well. A figure between trouble and recovery gets no verdict at all."""
    message: str
    once_steady_for: timedelta = timedelta()
    """How long all must stay well for an alert to end."""
    is_final: bool = False
    """The agent is no longer watched, so even a relapse ends at once."""


# An agent that has just started has no figures yet.
_UNMEASURED = Verdict(None, "That is no longer measured.", once_steady_for=timedelta(minutes=2))


def judge_silence(
    agent: Agent, unheard: timedelta, silence: timedelta, limits: Parameters, harvests: int
) -> Verdict | None:
    """`unheard` counts only the time in which this core could have heard it."""
    if not agent.is_silent(silence):
        return Verdict(None, "It is in touch again.")
    seconds = unheard.total_seconds()
    level = _level(seconds, limits.silence_warning_seconds, limits.silence_error_seconds)
    if level is None or unheard < silence:
        return None
    stranded = f" It has {wording.counted(harvests, 'harvest')}." if harvests else ""
    return Verdict(level, f"It has not been heard for {wording.duration(seconds)}.{stranded}")


def judge_machine(session: Session, agent: Agent, limits: Parameters) -> dict[Gauge, Verdict | None]:
    if agent.monitor_trouble:
        failing = Verdict(Level.WARNING, agent.monitor_trouble)
        return {Gauge.MONITOR: failing, Gauge.DISK: _under_the_floor(agent)}
    measured = any(getattr(agent, gauge) is not None for gauge in GAUGES)
    return {
        Gauge.MONITOR: Verdict(None, "Its machine monitor works again.") if measured else _UNMEASURED,
        Gauge.DISK: _under_the_floor(agent) or _disk(agent, limits),
        Gauge.MEMORY: _memory(agent, limits),
        Gauge.PROCESSOR: _processor(session, agent, limits),
    }


def _under_the_floor(agent: Agent) -> Verdict | None:
    """This needs no monitor, and may come before any threshold."""
    if agent.free_bytes >= agent.least_free_bytes:
        return None
    free, floor = wording.size(agent.free_bytes), wording.size(agent.least_free_bytes)
    return Verdict(Level.ERROR, f"Its disk has {free} free, and its crawls pause until it has {floor}.")


def _disk(agent: Agent, limits: Parameters) -> Verdict | None:
    free = wording.size(agent.free_bytes)
    if (used := agent.disk_percent) is None:
        verdict: Verdict | None = replace(_UNMEASURED, message=f"Its disk has {free} free.")
    else:
        message = f"Its disk is {used:.0f}% full, with {free} free."
        verdict = _verdict([used], limits.disk_warning_percent, limits.disk_error_percent, message)
    near_the_floor = agent.free_bytes < agent.least_free_bytes * ROOM_OVER_THE_FLOOR
    return None if verdict and not verdict.level and near_the_floor else verdict


def _memory(agent: Agent, limits: Parameters) -> Verdict | None:
    if (used := agent.memory_percent) is None:
        return _UNMEASURED
    refusing = " It is given no new harvest until that falls." if agent.short_of_memory else ""
    message = f"{used:.0f}% of its memory is in use.{refusing}"
    return _verdict([used], limits.memory_warning_percent, limits.memory_error_percent, message)


def _processor(session: Session, agent: Agent, limits: Parameters) -> Verdict | None:
    if agent.processor_percent is None:
        return _UNMEASURED
    if not (means := processor_by_minute(session, agent, limits.processor_minutes)):
        return None
    lasting = wording.counted(len(means), "minute")
    message = f"Its processors have been {sum(means) / len(means):.0f}% busy for {lasting}."
    return _verdict(means, limits.processor_warning_percent, limits.processor_error_percent, message)


def _verdict(percentages: list[float], warning: int, error: int, message: str) -> Verdict | None:
    """All of them must be over a threshold for trouble, and all well under it for recovery."""
    level = _level(min(percentages), warning, error)
    if level or warning == NEVER or max(percentages) <= warning - RECOVERY_POINTS:
        return Verdict(level, message)
    return None


def _level(figure: float, warning: int, error: int) -> Level | None:
    return Level.ERROR if figure > error else Level.WARNING if figure > warning else None
