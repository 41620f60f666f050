"""An alert's episode. Managers hear when it begins, if it becomes an error, and when it is over."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.agents.models import Agent, Alert, Gauge, Level
from core_server.authority import Actor, Privilege
from core_server.columns import now
from core_server.intray.telling import tell_all_who_may
from core_server.monitoring.judging import Verdict

MOST_LISTED = 100
SETTLING = timedelta(hours=1)

_TROUBLE = {
    Gauge.SILENCE: "is silent",
    Gauge.DISK: "is running out of disk space",
    Gauge.MEMORY: "is running out of memory",
    Gauge.PROCESSOR: "is overworked",
    Gauge.MONITOR: "cannot measure its machine",
}
ADVICE = {
    Gauge.SILENCE: "Start it again, or check its network. Its harvests wait for it, unless you move them.",
    Gauge.DISK: "Make room on its disk, and check that the store is taking its files.",
    Gauge.MEMORY: "Lower its capacity, or give its machine more memory.",
    Gauge.PROCESSOR: "Lower its capacity, or add an agent.",
    Gauge.MONITOR: "Its memory and processor go unwatched. See its log.",
}


def open_alerts(session: Session, actor: Actor) -> dict[int, dict[Gauge, Alert]]:
    """By the agent's id."""
    actor.require_everywhere(Privilege.MANAGE_AGENTS)
    found: dict[int, dict[Gauge, Alert]] = {}
    for alert in session.scalars(select(Alert).where(Alert.ended_at.is_(None)).order_by(Alert.id)):
        found.setdefault(alert.agent_id, {})[alert.gauge] = alert
    return found


def alerts_of(session: Session, actor: Actor, agent: Agent) -> Sequence[Alert]:
    """Newest first."""
    actor.require_everywhere(Privilege.MANAGE_AGENTS)
    query = select(Alert).where(Alert.agent_id == agent.id).order_by(Alert.began_at.desc())
    return session.scalars(query.limit(MOST_LISTED)).all()


def headline(agent: Agent, alert: Alert) -> str:
    return f"{alert.level.capitalize()}: the agent {agent.name} {_TROUBLE[alert.gauge]}"


def is_news(verdict: Verdict | None, alert: Alert | None) -> bool:
    if alert is None:
        return bool(verdict and verdict.level)
    if verdict and not verdict.level:
        return not alert.calm_since or _is_over(verdict, alert)
    return bool(alert.calm_since) or _is_graver(verdict, alert)


def _is_graver(verdict: Verdict | None, alert: Alert) -> bool:
    return verdict is not None and (verdict.level, alert.level) == (Level.ERROR, Level.WARNING)


def _is_over(verdict: Verdict, alert: Alert) -> bool:
    """Trouble that has come back once will likely come again, so it is given longer."""
    needed = SETTLING if alert.is_relapse and not verdict.is_final else verdict.once_steady_for
    return alert.calm_since is not None and now() - alert.calm_since >= needed


def record(
    session: Session, agent: Agent, gauge: Gauge, verdict: Verdict | None, alert: Alert | None
) -> None:
    """`agent` is locked, and the verdict is news."""
    if alert and verdict and not verdict.level:
        alert.calm_since = alert.calm_since or now()
        if _is_over(verdict, alert):
            alert.ended_at = now()
            title = f"The {gauge} alert for the agent {agent.name} is over"
            tell_managers(session, agent, title, verdict.message)
        return
    if alert:
        alert.calm_since = None
    if verdict and verdict.level and (alert is None or _is_graver(verdict, alert)):
        alert = alert or Alert(
            agent_id=agent.id, gauge=gauge, is_relapse=_ended_lately(session, agent, gauge)
        )
        alert.level, alert.message = verdict.level, verdict.message
        session.add(alert)
        tell_managers(session, agent, headline(agent, alert), f"{verdict.message} {ADVICE[gauge]}")


def _ended_lately(session: Session, agent: Agent, gauge: Gauge) -> bool:
    like_it = select(Alert.id).where(Alert.agent_id == agent.id, Alert.gauge == gauge)
    return session.scalar(like_it.where(Alert.ended_at > now() - SETTLING).limit(1)) is not None


def tell_managers(session: Session, agent: Agent, title: str, body: str) -> None:
    path = "/agents" if agent.forgotten else f"/agents/{agent.id}"
    tell_all_who_may(session, Privilege.MANAGE_AGENTS, title, body, path)
