"""The system-wide controls: pausing everything, pausing the queue, and switching early starts off."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from core_server import text
from core_server.agents.halts import halts_in_force
from core_server.agents.models import REASON_LENGTH, Agent, Halt, Halted
from core_server.agents.services import over_harvests
from core_server.audit.models import AuditEntry
from core_server.audit.services import HISTORY_LENGTH, audit
from core_server.authority import Actor, Privilege
from core_server.harvests.excluding import pass_on_exclusions
from core_server.harvests.gate import refusal_to_resume
from core_server.harvests.lifecycle import Action, State
from core_server.harvests.models import Attempt, Harvest
from core_server.harvests.news import tell_owner
from core_server.harvests.transitions import lock_harvest, take
from harvestry_common.errors import Conflict
from wsdl.jobs import Wanted

_MESSAGES = {
    Halted.EVERYTHING: ("Paused all harvests.", "Resumed all harvests."),
    Halted.QUEUE: ("Paused the queue.", "Resumed the queue."),
    Halted.EARLY_STARTS: ("Switched early starts off.", "Switched early starts on."),
}


@dataclass(frozen=True)
class Lifted:
    resumed: int = 0
    left_paused: int = 0
    """Those that may no longer go on. Their owners are told why."""


def impose(session: Session, actor: Actor, what: Halted, reason: str = "") -> int:
    """Returns how many harvests that paused."""
    if standing := _locked(session, actor, what):
        raise Conflict(f"That is done already. {standing.notice()}")
    reason = text.line(reason, field="reason", called="the reason", limit=REASON_LENGTH)
    halt = Halt(id=list(Halted).index(what) + 1, what=what, imposed_by=actor.name, reason=reason)
    session.add(halt)
    message = f"{_MESSAGES[what][0]} {reason}".strip()
    try:
        audit(session, actor, f"halt_{what}", halt, message)
    except IntegrityError:
        raise Conflict("Someone else has just done that.") from None
    return _pause_running(session, over_harvests(actor), message) if what is Halted.EVERYTHING else 0


def lift(session: Session, actor: Actor, what: Halted) -> Lifted:
    halt = _locked(session, actor, what)
    if halt is None:
        raise Conflict("That is not in force any more. Someone else may have lifted it.")
    audit(session, actor, f"resume_{what}", halt, _MESSAGES[what][1])
    session.delete(halt)
    return _resume_paused(session, over_harvests(actor)) if what is Halted.EVERYTHING else Lifted()


def history_of_halts(session: Session, actor: Actor) -> Sequence[AuditEntry]:
    actor.require_everywhere(Privilege.MANAGE_AGENTS)
    entries = select(AuditEntry).where(AuditEntry.subject_type == Halt.__tablename__)
    return session.scalars(entries.order_by(AuditEntry.id.desc()).limit(HISTORY_LENGTH)).all()


def _locked(session: Session, actor: Actor, what: Halted) -> Halt | None:
    """Whoever starts a harvest holds its agent's lock, so none can slip past a halt."""
    actor.require_everywhere(Privilege.MANAGE_AGENTS)
    session.scalars(select(Agent.id).order_by(Agent.id).with_for_update()).all()
    return halts_in_force(session).get(what)


def _pause_running(session: Session, actor: Actor, message: str) -> int:
    paused = 0
    # The paused are locked too, as a curator may be resuming one at this moment.
    begun = select(Harvest.id).where(Harvest.state.in_((State.RUNNING, State.PAUSED)))
    for harvest_id in session.scalars(begun.order_by(Harvest.id)).all():
        harvest = lock_harvest(session, harvest_id)
        if harvest.state is State.RUNNING and harvest.attempt:
            take(session, actor, harvest, Action.PAUSE, message)
            harvest.attempt.want(Wanted.PAUSE)
            harvest.attempt.paused_with_all, harvest.explanation = True, ""
            paused += 1
    return paused


def _resume_paused(session: Session, actor: Actor) -> Lifted:
    """Nothing has taken their slots meanwhile, so capacity is not asked about."""
    resumed = left_paused = 0
    paused = select(Attempt.harvest_id).where(~Attempt.closed, Attempt.paused_with_all)
    for harvest_id in session.scalars(paused.order_by(Attempt.harvest_id)).all():
        harvest = lock_harvest(session, harvest_id)
        attempt = harvest.attempt
        if not (attempt and attempt.paused_with_all and harvest.state is State.PAUSED):
            continue
        if refusal := f"It is held. {harvest.hold}" if harvest.hold else refusal_to_resume(session, harvest):
            attempt.paused_with_all = False
            audit(session, actor, "keep_paused", harvest, f"Resumed all harvests but this. {refusal}")
            tell_owner(session, harvest, "was not resumed with the others", refusal)
            left_paused += 1
        else:
            pass_on_exclusions(session, harvest)
            take(session, actor, harvest, Action.RESUME, _MESSAGES[Halted.EVERYTHING][1])
            attempt.want(Wanted.RUN)
            resumed += 1
    return Lifted(resumed, left_paused)
