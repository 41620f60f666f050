"""What agents have reported over time. Each chart has its own means, so none adds up a month of minutes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import delete, or_, select
from sqlalchemy.orm import Session

from core_server.agents.models import Agent, Sample
from core_server.authority import Actor, Privilege
from core_server.columns import now

RATES = ("bytes_per_second", "urls_per_second")
GAUGES = ("disk_percent", "memory_percent", "processor_percent")
# Heartbeats do not fall on a step's edges, so this much of it may go unheard without any silence.
_SLACK_SECONDS = 20


@dataclass(frozen=True)
class Span:
    name: str
    step_seconds: int
    steps: int

    def step_at(self, time: datetime) -> datetime:
        return datetime.fromtimestamp(time.timestamp() // self.step_seconds * self.step_seconds, UTC)

    def starts(self, until: datetime) -> list[datetime]:
        last = self.step_at(until)
        return [last - timedelta(seconds=self.step_seconds * back) for back in reversed(range(self.steps))]


HOUR = Span("hour", 60, 60)
SPANS = {
    each.name: each
    for each in (HOUR, Span("day", 900, 96), Span("week", 7200, 84), Span("month", 21600, 120))
}


@dataclass(frozen=True)
class Point:
    """The means of one step. None stands for silence, or for a figure that was not reported."""

    start: datetime
    bytes_per_second: float | None = None
    urls_per_second: float | None = None
    disk_percent: float | None = None
    memory_percent: float | None = None
    processor_percent: float | None = None


def add_heartbeat(session: Session, agent: Agent, seconds: float) -> None:
    """`agent` is locked, and holds the figures of a heartbeat that stands for the last `seconds`."""
    mine = Sample.agent_id == agent.id
    current = [
        (Sample.step_seconds == span.step_seconds) & (Sample.starts_at == span.step_at(agent.heard_at))
        for span in SPANS.values()
    ]
    found = session.scalars(select(Sample).where(or_(*(mine & each for each in current))))
    samples = {each.step_seconds: each for each in found}
    for span in SPANS.values():
        sample = samples.get(span.step_seconds)
        if sample is None:
            starts = span.starts(agent.heard_at)
            outdated = (Sample.step_seconds == span.step_seconds, Sample.starts_at < starts[0])
            session.execute(delete(Sample).where(mine, *outdated))
            sample = Sample(
                agent_id=agent.id,
                step_seconds=span.step_seconds,
                starts_at=starts[-1],
                heartbeats=0,
                seconds_heard=0,
            )
            session.add(sample)
        sample.heartbeats += 1
        sample.seconds_heard += seconds
        for name in (*RATES, *GAUGES):
            mean, value = getattr(sample, name), getattr(agent, name)
            if value is not None:
                setattr(sample, name, value if mean is None else mean + (value - mean) / sample.heartbeats)


def history_of_agent(session: Session, actor: Actor, agent: Agent, span: Span) -> list[Point]:
    """Oldest first."""
    actor.require_everywhere(Privilege.MANAGE_AGENTS)
    return _points(session, span, [agent.id], GAUGES)


def history_of_all(session: Session, actor: Actor, span: Span) -> list[Point]:
    """The rates of all agents, added up."""
    actor.require_everywhere(Privilege.MANAGE_AGENTS)
    return _points(session, span, session.scalars(select(Agent.id)).all(), ())


def _points(session: Session, span: Span, agent_ids: Sequence[int], gauges: Sequence[str]) -> list[Point]:
    present = now()
    starts = span.starts(present)
    query = select(Sample).where(
        Sample.agent_id.in_(agent_ids),
        Sample.step_seconds == span.step_seconds,
        Sample.starts_at >= starts[0],
    )
    figures: dict[datetime, dict[str, float]] = defaultdict(dict)
    for sample in session.scalars(query):
        step = figures[sample.starts_at]
        length = min(max((present - sample.starts_at).total_seconds(), 1), span.step_seconds)
        # An agent that was up for a tenth of a step did a tenth of the work that its rates suggest.
        share = min((sample.seconds_heard + _SLACK_SECONDS) / length, 1)
        step |= {name: step.get(name, 0) + getattr(sample, name) * share for name in RATES}
        step |= {name: getattr(sample, name) for name in gauges}
    return [Point(start, **figures.get(start, {})) for start in starts]


def processor_by_minute(session: Session, agent: Agent, minutes: int) -> list[float]:
    """The means of the last whole minutes. Nothing, unless each of them was reported."""
    this_minute = HOUR.step_at(now())
    query = select(Sample.processor_percent).where(
        Sample.agent_id == agent.id,
        Sample.step_seconds == HOUR.step_seconds,
        Sample.starts_at >= this_minute - timedelta(minutes=minutes),
        Sample.starts_at < this_minute,
    )
    means = [each for each in session.scalars(query) if each is not None]
    return means if len(means) == minutes else []
