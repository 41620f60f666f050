"""The installation in figures, for Prometheus. Labels take their values from code and settings alone."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from core_server.agents.models import Kind
from core_server.agents.services import known_agents
from core_server.authority import Actor
from core_server.backups.finding import last_good_backup
from core_server.columns import now
from core_server.fixity.models import Damage, DamageState
from core_server.fixity.scheduling import latest_audit
from core_server.harvests.control import crawls_by_agent
from core_server.harvests.lifecycle import State
from core_server.harvests.models import Harvest
from core_server.mail.models import SENDING
from core_server.replication.models import Replica
from core_server.settings import CoreSettings
from core_server.status.dependencies import results_behind
from core_server.status.overview import overview
from core_server.status.parts import Health, Part
from core_server.workflow.kinds import KINDS
from core_server.workflow.models import OPEN, UNSETTLED, Step, StepStatus
from core_server.workflow.robots import is_blocked
from wsdl.auditing import PRIMARY

_SERVICE = ("service", "name")
_UNMENDED = [each for each in DamageState if each not in (DamageState.MENDED, DamageState.MOOT)]

GAUGES: dict[str, tuple[tuple[str, ...], str]] = {
    "service_up": (_SERVICE, "1 if it is up, and 0 if it is down or not known to be up."),
    "service_troubled": (_SERVICE, "1 if it is up, but the status page says that it needs attention."),
    "service_version_info": ((*_SERVICE, "version"), "Always 1."),
    "service_start_time_seconds": (_SERVICE, "When it started."),
    "service_processes": (_SERVICE, "Its processes."),
    "service_memory_bytes": (_SERVICE, "The resident memory of its processes, added up."),
    "service_open_files": (_SERVICE, "The open files of its processes, added up."),
    "disk_free_bytes": (_SERVICE, "The free space on its disk."),
    "disk_size_bytes": (_SERVICE, "The size of its disk."),
    "harvests": (("state",), "Harvests in each state."),
    "oldest_queued_harvest_seconds": (
        (),
        "How long the first harvest in the queue has been due. Held ones do not count.",
    ),
    "steps": (("step", "status"), "Steps that are waiting, running or have failed."),
    "oldest_waiting_step_seconds": (
        ("step",),
        "How long the oldest step that waits for no other step or person has been open.",
    ),
    "agent_slots": (("agent", "kind"), "How many harvests an agent may run at once."),
    "agent_slots_used": (("agent", "kind"), "How many it is running."),
    "agent_bytes_per_second": (("agent",), "What its crawls are downloading."),
    "agent_urls_per_second": (("agent",), "The URLs that its crawls are fetching."),
    "replica_results_behind": (("replica",), "Sealed results that a replica has yet to confirm."),
    "fixity_damaged_files": (("place", "state"), "Bad copies that are not mended."),
    "fixity_last_audit_time_seconds": (("place",), "When the last whole audit ended, or 0."),
    "outbox_messages": (("status",), "Mail that is waiting or has failed."),
    "last_backup_time_seconds": (("holds",), "The time that the last good backup holds, or 0."),
}


@dataclass(frozen=True)
class Figure:
    gauge: str
    value: float
    labels: tuple[str, ...] = ()


def figures(session: Session, actor: Actor, settings: CoreSettings) -> list[Figure]:
    """They are the same from every core on one database."""
    parts = overview(session, actor, settings)
    return [
        *_of_parts(parts),
        *_of_harvests(session),
        *_of_steps(session),
        *_of_agents(session, settings),
        *_of_keeping(session),
    ]


def _of_parts(parts: list[Part]) -> Iterator[Figure]:
    # A core that has moved to another folder is listed twice under one name, until the old one is forgotten.
    by_labels = {(each.kind, each.name): each for each in sorted(parts, key=lambda each: each.is_up)}
    for labels, part in by_labels.items():
        if part.health is Health.UNUSED:
            continue
        yield Figure("service_up", part.is_up, labels)
        yield Figure("service_troubled", part.health is Health.TROUBLED, labels)
        if not part.is_up:
            continue
        if part.version:
            yield Figure("service_version_info", 1, (*labels, part.version))
        if part.started_at:
            yield Figure("service_start_time_seconds", part.started_at.timestamp(), labels)
        if part.disk and part.disk.size:
            yield Figure("disk_free_bytes", part.disk.free, labels)
            yield Figure("disk_size_bytes", part.disk.size, labels)
        if part.status:
            yield Figure("service_processes", part.status.processes, labels)
            yield Figure("service_memory_bytes", part.status.memory_bytes, labels)
            yield Figure("service_open_files", part.status.open_files, labels)


def _age(time: datetime | None) -> float:
    return max((now() - time).total_seconds(), 0) if time else 0


def _of_harvests(session: Session) -> Iterator[Figure]:
    counts = dict(session.execute(select(Harvest.state, func.count()).group_by(Harvest.state)).all())
    for state in State:
        yield Figure("harvests", counts.get(state, 0), (state,))
    queued = select(Harvest.due_at).where(Harvest.state == State.QUEUED, Harvest.not_held())
    yield Figure(
        "oldest_queued_harvest_seconds", _age(session.scalar(queued.order_by(Harvest.due_at).limit(1)))
    )


def _kind_of(step: str) -> str:
    """Users name a workflow's steps, so those go by who does them."""
    if step in KINDS:
        return step
    doer = step.partition(":")[0]
    return doer if doer in ("outside", "robot", "sign-off") else "other"


def _of_steps(session: Session) -> Iterator[Figure]:
    """The settled ones are left uncounted: there are a dozen for every harvest ever made."""
    counts: Counter[tuple[str, StepStatus]] = Counter()
    unsettled = select(Step.status, Step.name, func.count()).where(Step.status.in_(UNSETTLED))
    for status, name, count in session.execute(unsettled.group_by(Step.status, Step.name)):
        counts[_kind_of(name), status] += count
    for labels, count in sorted(counts.items()):
        yield Figure("steps", count, labels)
    yield Figure("outbox_messages", sum(counts[SENDING, each] for each in OPEN), ("waiting",))
    yield Figure("outbox_messages", counts[SENDING, StepStatus.EXCEPTION], ("failed",))

    since = func.min(func.coalesce(Step.started_at, Step.not_before))
    ready = select(Step.name, since).where(Step.status.in_(OPEN), ~Step.human, ~is_blocked())
    ages: dict[str, float] = {}
    for name, time in session.execute(ready.group_by(Step.name)):
        ages[_kind_of(name)] = max(_age(time), ages.get(_kind_of(name), 0))
    for kind, age in sorted(ages.items()):
        yield Figure("oldest_waiting_step_seconds", age, (kind,))


def _of_agents(session: Session, settings: CoreSettings) -> Iterator[Figure]:
    crawls = {kind: crawls_by_agent(session, kind) for kind in Kind}
    for agent in known_agents(session):
        is_heard = not agent.is_silent(settings.silence)
        for kind in Kind:
            slots = agent.most_of(kind) if is_heard and not agent.drained_at else 0
            yield Figure("agent_slots", slots, (agent.name, kind))
            yield Figure("agent_slots_used", crawls[kind].get(agent.id, 0), (agent.name, kind))
        yield Figure("agent_bytes_per_second", agent.bytes_per_second if is_heard else 0, (agent.name,))
        yield Figure("agent_urls_per_second", agent.urls_per_second if is_heard else 0, (agent.name,))


def _of_keeping(session: Session) -> Iterator[Figure]:
    replicas = session.scalars(select(Replica.name).where(~Replica.retired).order_by(Replica.name)).all()
    for name in replicas:
        yield Figure("replica_results_behind", results_behind(session, name), (name,))
    unmended = select(Damage.state, Damage.place, func.count()).where(Damage.state.in_(_UNMENDED))
    rows = session.execute(unmended.group_by(Damage.state, Damage.place))
    damage = {(place, state): count for state, place, count in rows}
    for place in (PRIMARY, *replicas):
        for state in _UNMENDED:
            yield Figure("fixity_damaged_files", damage.get((place, state), 0), (place, state))
        audit = latest_audit(session, place, complete=True)
        ended = audit.finished_at.timestamp() if audit and audit.finished_at else 0
        yield Figure("fixity_last_audit_time_seconds", ended, (place,))
    for holds in ("database", "store"):
        backup = last_good_backup(session, with_store=holds == "store")
        yield Figure("last_backup_time_seconds", backup.started_at.timestamp() if backup else 0, (holds,))
