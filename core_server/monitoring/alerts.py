"""An alert's episode. Managers hear when it begins, if it becomes an error, and when it is over."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.accounts.models import Role, RolePrivilege, User
from core_server.agents.models import Agent, Alert, Gauge, Level
from core_server.authority import Actor, Privilege, Scope
from core_server.columns import now
from core_server.intray.models import Notification
from core_server.monitoring.judging import Verdict

MOST_LISTED = 100

_TROUBLE = {
    Gauge.SILENCE: "is silent",
    Gauge.DISK: "is running out of disk space",
    Gauge.MEMORY: "is running out of memory",
    Gauge.PROCESSOR: "is overworked",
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


def is_news(verdict: Verdict, alert: Alert | None) -> bool:
    if alert is None:
        return verdict.level is not None
    return verdict.level is None or (verdict.level, alert.level) == (Level.ERROR, Level.WARNING)


def announce(session: Session, agent: Agent, gauge: Gauge, verdict: Verdict, alert: Alert | None) -> None:
    """`agent` is locked, and the verdict is news."""
    if verdict.level:
        alert = alert or Alert(agent_id=agent.id, gauge=gauge)
        alert.level, alert.message = verdict.level, verdict.message
        session.add(alert)
        title = f"{verdict.level.capitalize()}: the agent {agent.name} {_TROUBLE[gauge]}"
    else:
        assert alert
        alert.ended_at = now()
        title = f"The {gauge} alert for the agent {agent.name} is over"
    tell_managers(session, agent, title, verdict.message)


def tell_managers(session: Session, agent: Agent, title: str, body: str) -> None:
    """Even those who have turned off general news, as someone must know."""
    manages = Role.privileges.any(
        (RolePrivilege.privilege == Privilege.MANAGE_AGENTS) & (RolePrivilege.scope == Scope.ALL)
    )
    path = "/agents" if agent.forgotten else f"/agents/{agent.id}"
    for user in session.scalars(select(User).where(User.active, User.roles.any(manages))).all():
        by_mail = user.notifications_by_email
        session.add(Notification(user_id=user.id, title=title, body=body, path=path, to_mail=by_mail))
