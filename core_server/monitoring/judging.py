"""Holding an agent's figures against the thresholds."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy.orm import Session

from core_server.agents.history import processor_by_minute
from core_server.agents.models import Agent, Gauge, Level
from core_server.agents.services import RECOVERY_POINTS
from core_server.system.parameters import Parameters
from harvestry_common import wording

NEVER = 100
_UNMEASURED = "That is no longer measured."


@dataclass(frozen=True)
class Verdict:
    level: Level | None
    """None when all is well. A figure between trouble and recovery gets no verdict at all."""
    message: str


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
    stranded = f" It has {wording.counted(harvests, 'harvest')}, which you can move." if harvests else ""
    return Verdict(level, f"It has not been heard for {wording.duration(seconds)}.{stranded}")


def judge_machine(session: Session, agent: Agent, limits: Parameters) -> dict[Gauge, Verdict | None]:
    if agent.monitor_trouble:
        return {}
    return {
        Gauge.DISK: _disk(agent, limits),
        Gauge.MEMORY: _memory(agent, limits),
        Gauge.PROCESSOR: _processor(session, agent, limits),
    }


def _disk(agent: Agent, limits: Parameters) -> Verdict | None:
    if (used := agent.disk_percent) is None:
        return Verdict(None, _UNMEASURED)
    message = f"Its disk is {used:.0f}% full, with {wording.size(agent.free_bytes)} free."
    return _verdict([used], limits.disk_warning_percent, limits.disk_error_percent, message)


def _memory(agent: Agent, limits: Parameters) -> Verdict | None:
    if (used := agent.memory_percent) is None:
        return Verdict(None, _UNMEASURED)
    refusing = " It is given no new harvest until that falls." if agent.short_of_memory else ""
    message = f"{used:.0f}% of its memory is in use.{refusing}"
    return _verdict([used], limits.memory_warning_percent, limits.memory_error_percent, message)


def _processor(session: Session, agent: Agent, limits: Parameters) -> Verdict | None:
    if agent.processor_percent is None:
        return Verdict(None, _UNMEASURED)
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
