"""The duty that looks at each agent in turn. It writes only when there is news."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.agents.models import Agent, Alert, Gauge
from core_server.audit.services import audit
from core_server.authority import Actor
from core_server.columns import now
from core_server.database import Database, fetch
from core_server.monitoring.alerts import is_news, open_alerts, record, tell_managers
from core_server.monitoring.judging import Verdict, judge_machine, judge_silence
from core_server.scheduling.draining import harvests_on, is_empty
from core_server.system.parameters import parameters

MONITOR = Actor.system("Monitor")
LONGEST_LAPSE = timedelta(seconds=30)


class Watch:
    def __init__(self, database: Database, silence: timedelta) -> None:
        self._database = database
        self._silence = silence
        self._listening_since = now()
        self._last_turn: datetime | None = None

    def take_turn(self) -> None:
        present, last, self._last_turn = now(), self._last_turn, None
        if last is None or present - last > LONGEST_LAPSE:
            # The core was down, asleep or without its database. That is not the agents' silence.
            self._listening_since = present
        with self._database.reading() as session:
            alerted = select(Alert.agent_id).where(Alert.ended_at.is_(None))
            agents = session.scalars(select(Agent).where(~Agent.forgotten | Agent.id.in_(alerted))).all()
            alerts = open_alerts(session, MONITOR)
            with_news = [each.id for each in agents if self._news(session, each, alerts, present)]
        for agent_id in with_news:
            with self._database.writing() as session:
                # Judged again under the lock, so that of several cores only one tells.
                agent = fetch(session, Agent, agent_id, lock=True)
                for tell in self._news(session, agent, open_alerts(session, MONITOR), present):
                    tell()
        self._last_turn = present

    def _news(
        self, session: Session, agent: Agent, alerts: dict[int, dict[Gauge, Alert]], present: datetime
    ) -> list[Callable[[], None]]:
        standing = alerts.get(agent.id, {})
        news: list[Callable[[], None]] = [
            partial(record, session, agent, gauge, verdict, standing.get(gauge))
            for gauge, verdict in self._verdicts(session, agent, present).items()
            if is_news(verdict, standing.get(gauge))
        ]
        awaited = agent.drained_at and not agent.emptied and not agent.is_silent(self._silence)
        if awaited and is_empty(session, agent, self._silence):
            news.append(partial(_announce_empty, session, agent))
        return news

    def _verdicts(self, session: Session, agent: Agent, present: datetime) -> dict[Gauge, Verdict | None]:
        if agent.forgotten:
            return dict.fromkeys(Gauge, Verdict(None, "The agent was forgotten.", is_final=True))
        silent = agent.is_silent(self._silence)
        harvests = len(harvests_on(session, agent)) if silent else 0
        if silent and agent.drained_at and not harvests:
            return dict.fromkeys(
                Gauge, Verdict(None, "The agent is drained, and has stopped.", is_final=True)
            )
        limits = parameters(session)
        unheard = present - max(agent.heard_at, self._listening_since)
        verdicts = dict.fromkeys(Gauge) | ({} if silent else judge_machine(session, agent, limits))
        return verdicts | {Gauge.SILENCE: judge_silence(agent, unheard, self._silence, limits, harvests)}


def _announce_empty(session: Session, agent: Agent) -> None:
    agent.emptied = True
    audit(session, MONITOR, "empty", agent, "The agent is empty, and safe to stop.")
    title = f"The agent {agent.name} is empty, and safe to stop"
    tell_managers(session, agent, title, "It takes no work until it is put back in service.")
