"""How each place stands, and each result."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from weakref import WeakKeyDictionary

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session, joinedload

from core_server.authority import Actor, Privilege
from core_server.columns import now
from core_server.events.models import Event
from core_server.fixity.auditing import outcome_of
from core_server.fixity.damage import open_damage
from core_server.fixity.holdings import CONFIRMED, is_held
from core_server.fixity.models import AUDIT, UNVERIFIED, Damage, DamageState, FixityAudit, Reading
from core_server.fixity.scheduling import latest_audit
from core_server.harvests.models import Harvest, Result
from core_server.paging import Page, page_of
from core_server.replication.models import Copy, CopyState, Replica
from core_server.system.parameters import parameters
from core_server.workflow.models import Step, StepStatus
from core_server.workflow.steps import steps_of
from harvestry_common import wording
from wsdl.auditing import PRIMARY

NEEDING_A_PERSON = (*UNVERIFIED, DamageState.WAITING)
SLOW_SECONDS = 0.2
FAILURES_SHOWN = 3

_Totals = dict[tuple[str, CopyState], tuple[int, int]]
_slow_totals: WeakKeyDictionary[Any, tuple[float, _Totals]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Progress:
    audit: FixityAudit
    step: Step | None

    @property
    def outcome(self) -> str:
        return outcome_of(self.audit)

    @property
    def trouble(self) -> str:
        """Why it is not getting on."""
        held_up = self.step and self.step.status in (StepStatus.WAITING, StepStatus.EXCEPTION)
        return self.step.message if self.step and held_up else ""

    @property
    def has_failed(self) -> bool:
        return self.step is not None and self.step.status is StepStatus.EXCEPTION


@dataclass(frozen=True)
class PlaceState:
    name: str
    replica: Replica | None
    """None for the primary."""
    results: int
    bytes: int
    behind: int
    failing: int
    """Copies or purges that have failed several times."""
    why_failing: str
    running: Progress | None
    last: Progress | None
    """The last audit that came to its end."""
    next_at: datetime | None
    found: int
    mended: int
    unmended: int


@dataclass(frozen=True)
class CopyStanding:
    place: str
    replica: Replica | None
    state: CopyState
    message: str
    read_at: datetime | None


@dataclass(frozen=True)
class ResultHistory:
    copies: list[CopyStanding]
    damage: list[Damage]
    running: list[Progress]
    events: Page[Event]


def progress_of(session: Session, audit: FixityAudit) -> Progress:
    return Progress(audit, next(reversed(steps_of(session, [audit.uuid], AUDIT)), None))


def _replicas(session: Session) -> Sequence[Replica]:
    return session.scalars(select(Replica).where(~Replica.retired).order_by(Replica.name)).all()


def place_states(session: Session, actor: Actor) -> list[PlaceState]:
    actor.require_everywhere(Privilege.MANAGE_PRESERVATION)
    totals, days = _totals(session), parameters(session).audit_every_days
    by_state = select(Damage.place, Damage.state, func.count()).group_by(Damage.state, Damage.place)
    counts = session.execute(by_state).all()
    states = []
    for replica in (None, *_replicas(session)):
        name = replica.name if replica else PRIMARY
        held = [totals.get((name, state), (0, 0)) for state in CONFIRMED]
        damage = {state: count for place, state, count in counts if place == name}
        latest, last = latest_audit(session, name), latest_audit(session, name, complete=True)
        failing, why_failing = _failing(session, name)
        found, mended = sum(damage.values()), damage.get(DamageState.MENDED, 0)
        states.append(
            PlaceState(
                name=name,
                replica=replica,
                results=sum(count for count, _ in held),
                bytes=sum(size for _, size in held),
                behind=totals.get((name, CopyState.BEHIND), (0, 0))[0],
                failing=failing,
                why_failing=why_failing,
                running=progress_of(session, latest) if latest and not latest.finished_at else None,
                last=Progress(last, None) if last else None,
                next_at=latest.started_at + timedelta(days=days) if latest and days else None,
                found=found,
                mended=mended,
                unmended=found - mended - damage.get(DamageState.MOOT, 0),
            )
        )
    return states


def unconfirmed(session: Session, actor: Actor, place: str) -> int:
    """How many results an audit of the place passes over, as it has yet to get them."""
    actor.require_everywhere(Privilege.MANAGE_PRESERVATION)
    behind = select(func.count()).where(Copy.replica == place, Copy.state == CopyState.BEHIND)
    return session.scalar(behind) or 0


def _failing(session: Session, replica: str) -> tuple[int, str]:
    # Between its tries a copy lies in the future, where the index finds it.
    query = select(func.count(), func.max(Copy.message)).where(
        Copy.replica == replica,
        Copy.state.in_((CopyState.OPEN, CopyState.BEHIND, CopyState.PURGING)),
        Copy.not_before > now(),
        Copy.failures >= FAILURES_SHOWN,
        # Such a result is shown as damage, until its loss is accepted.
        ~exists().where(Result.id == Copy.result_id, Result.lacks_file),
    )
    count, message = session.execute(query).one()
    return count, message or ""


def _totals(session: Session) -> _Totals:
    """Adding up a million results takes seconds, so a slow answer is kept a hundred times as long."""
    until, totals = _slow_totals.get(session.get_bind(), (0.0, {}))
    if (began := time.monotonic()) < until:
        return totals
    figures = func.count(), func.coalesce(func.sum(Result.bytes), 0)
    count, size = session.execute(select(*figures).where(is_held())).one()
    totals = {(PRIMARY, CopyState.GOOD): (count, int(size))}
    copies = select(Copy.replica, Copy.state, *figures).join(Result, Result.id == Copy.result_id)
    for name, state, count, size in session.execute(copies.group_by(Copy.replica, Copy.state)):
        totals[name, state] = count, int(size)
    if (taken := time.monotonic() - began) > SLOW_SECONDS:
        _slow_totals[session.get_bind()] = began + 100 * taken, totals
    return totals


def unmended_in_words(session: Session) -> str:
    """Empty unless some damage needs a person."""
    results = select(func.count(Damage.result_id.distinct())).where(Damage.state.in_(NEEDING_A_PERSON))
    if not (count := session.scalar(results)):
        return ""
    return f"Damage to {wording.counted(count, 'result')} is not mended. See it under Preservation."


def list_damage(session: Session, actor: Actor, show: str, page: int, size: int = 50) -> Page[Damage]:
    """Newest first. `show` is grave, open, mended, or anything else for all."""
    actor.require_everywhere(Privilege.MANAGE_PRESERVATION)
    states = {
        "grave": NEEDING_A_PERSON,
        "open": (*NEEDING_A_PERSON, DamageState.FOUND, DamageState.ACCEPTED),
        "mended": (DamageState.MENDED,),
    }
    query = select(Damage).where(*([Damage.state.in_(states[show])] if show in states else []))
    details = joinedload(Damage.result).joinedload(Result.harvest).joinedload(Harvest.target)
    return page_of(session, query.options(details).order_by(Damage.id.desc()), page, size)


def history_of_result(session: Session, actor: Actor, result: Result, page: int) -> ResultHistory:
    actor.require(Privilege.VIEW_RECORDS, over=result.harvest)
    damage = open_damage(session, result.id)
    reading = session.get(Reading, (result.id, PRIMARY))
    copies = {each.replica: each for each in session.scalars(select(Copy).where(Copy.result_id == result.id))}
    standings = [
        CopyStanding(PRIMARY, None, *_on_primary(result, damage), reading.read_at if reading else None)
    ]
    standings += [
        CopyStanding(replica.name, replica, copy.state, copy.message, copy.checked_at)
        for replica in _replicas(session)
        if (copy := copies.get(replica.name))
    ]
    running = select(FixityAudit).filter_by(result_id=result.id, finished_at=None).order_by(FixityAudit.id)
    events = select(Event).where(Event.result_id == result.id).order_by(Event.made_at.desc(), Event.id.desc())
    audits = [progress_of(session, each) for each in session.scalars(running).all()]
    return ResultHistory(standings, damage, audits, page_of(session, events, page))


def _on_primary(result: Result, damage: list[Damage]) -> tuple[CopyState, str]:
    if result.purged and not result.kept_for_others:
        return CopyState.PURGED, ""
    if result.files is None:
        return CopyState.BEHIND, "Its files are still arriving."
    if own := next((each for each in damage if each.place == PRIMARY), None):
        return CopyState.DAMAGED, f"{own}."
    return CopyState.GOOD, "It is purged, but its WARC files stay for others." if result.purged else ""
