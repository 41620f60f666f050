"""What is going on with a harvest, in a sentence: above all, why it is waiting."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy.orm import Session

from core_server.agents.channels import kind_of
from core_server.agents.halts import halt_on_fetching, halt_on_starting
from core_server.columns import now
from core_server.harvests.aftercare import AFTER_CHECK, EXTRACT_TEXT, SCREENSHOT
from core_server.harvests.control import is_stranded
from core_server.harvests.lapses import REMEDY
from core_server.harvests.lifecycle import ON_AN_AGENT, State
from core_server.harvests.models import Attempt, Harvest, ResultState
from core_server.harvests.workflows import holding_up
from core_server.replication.orders import REPLICATE
from core_server.scheduling.capacity import vacancy_for
from core_server.scheduling.sharing import admission
from core_server.site_logins.sealing import needs_browser
from core_server.workflow.models import OPEN, SETTLED, Step, StepStatus
from core_server.workflow.steps import steps_of
from core_server.workflow_plans.names import neglect_of
from harvestry_common import wording
from wsdl.jobs import Digests, Phase


@dataclass(frozen=True)
class Situation:
    text: str
    trouble: bool = False
    """Something is in the way."""
    failed_step: Step | None = None


def situation_of(
    session: Session, harvest: Harvest, silence: timedelta, *, despite_hold: bool = False
) -> Situation:
    attempt = harvest.attempt
    if harvest.hold and not despite_hold:
        return Situation(f"It is held. {harvest.hold}", trouble=True)
    if harvest.state is State.SCHEDULED:
        due = harvest.due_at.astimezone(harvest.agency.zone)
        waiting = f"It is waiting for its time: {due:%A} {due.day} {due:%B %Y at %H:%M}."
        return Situation(
            (harvest.explanation or waiting) + _halt_ahead(session, harvest),
            trouble=bool(harvest.explanation),
        )
    if harvest.state is State.QUEUED:
        return _in_the_queue(session, harvest, silence)
    paused = harvest.state is State.PAUSED and not is_stranded(harvest, silence)
    if attempt and paused and (halt := halt_on_fetching(session)):
        then = (
            "It goes on when they are resumed."
            if attempt.paused_with_all
            else "It was paused before that, and will stay so."
        )
        return Situation(f"{halt.notice(harvest.agency.zone)} {then}", trouble=attempt.paused_with_all)
    if attempt and harvest.state in ON_AN_AGENT and (found := _on_its_agent(harvest, attempt, silence)):
        return found
    if harvest.state in (State.STOPPING, State.ARCHIVING) and (found := _next_step(session, harvest)):
        return found
    if harvest.state is State.ENDORSED:
        return _once_endorsed(session, harvest)
    if (copy := harvest.restored) and copy.state is ResultState.RESTORING:
        step = steps_of(session, [copy.id], "restore")[0]
        if step.status is StepStatus.EXCEPTION:
            return Situation(f"It could not be restored. {step.message}", trouble=True)
        return Situation(f"It is being restored from the archive. {step.message}".strip())
    if harvest.state is State.ARCHIVED and harvest.endorsed:
        return Situation(f"The archive holds it as {harvest.endorsed.receipt}.")
    if harvest.state is State.ABORTED:
        return Situation("It was aborted, so nothing of it is reviewed or kept.")
    return Situation(harvest.explanation, trouble=harvest.state is State.FAILED)


def _halt_ahead(session: Session, harvest: Harvest) -> str:
    """For a harvest that waits for something else first. A list asks this for each of its rows."""
    if "halt" not in session.info:
        session.info["halt"] = halt_on_starting(session)
    halt = session.info["halt"]
    return f" It cannot start during this pause: {halt.notice(harvest.agency.zone)}" if halt else ""


def _in_the_queue(session: Session, harvest: Harvest, silence: timedelta) -> Situation:
    if harvest.deferred:
        return Situation(harvest.explanation + _halt_ahead(session, harvest), trouble=True)
    harvester = (harvest.target.settings | harvest.overrides)["harvester"]
    # A list asks this for each of its rows.
    known = session.info.setdefault("vacancies", {})
    browser = needs_browser(session, harvest.target)
    if (key := (harvester, harvest.agency_id, harvest.channel, browser)) not in known:
        known[key] = vacancy_for(
            session, harvester, harvest.agency, silence, harvest.channel, browser=browser
        ).reason
    room = session.info.setdefault("admissions", {})
    if harvest.channel not in room:
        room[harvest.channel] = admission(session, kind_of(session, harvest.channel))
    reason = known[key] or room[harvest.channel].refusal(harvest.bandwidth_percent)
    return Situation(
        f"{reason or 'It starts in its turn.'} {harvest.explanation}".strip(), trouble=bool(reason)
    )


def _on_its_agent(harvest: Harvest, attempt: Attempt, silence: timedelta) -> Situation | None:
    if not (agent := attempt.agent):
        return None
    if agent.revocation and is_stranded(harvest, silence):
        return Situation(
            f"{agent.revocation} The harvest continues if the operator issues it a new one. Or you can move "
            "it to another agent, or keep what has been delivered.",
            trouble=True,
        )
    if is_stranded(harvest, silence):
        return Situation(
            f"The agent {agent.name} has been silent for "
            f"{wording.duration((now() - agent.heard_at).total_seconds())}. The harvest continues when it "
            "returns. Or you can move it to another agent, or keep what has been delivered.",
            trouble=True,
        )
    if attempt.ending or attempt.abandoned:
        return None
    if harvest.state is State.PAUSED and attempt.login_lapse:
        return Situation(f"{attempt.login_lapse} {REMEDY}", trouble=True)
    if harvest.state is State.PAUSED:
        paused = attempt.phase is Phase.PAUSED
        return Situation("Nothing is fetched until you resume it." if paused else "It is pausing.")
    if attempt.waiting:
        return Situation(attempt.waiting, trouble=True)
    if attempt.digests is Digests.PREPARING and harvest.state is State.RUNNING:
        return Situation("The crawl begins once the store has listed what earlier harvests hold.")
    if attempt.held_back and harvest.state is State.RUNNING:
        return Situation(f"The agent {agent.name} is crawling as fast as its share of the bandwidth allows.")
    doing = "closing the files" if harvest.state is State.STOPPING else "crawling"
    return Situation(f"The agent {agent.name} is {doing if attempt.phase else 'starting it'}.")


def _once_endorsed(session: Session, harvest: Harvest) -> Situation:
    steps = steps_of(session, [harvest.endorsed.id] if harvest.endorsed else [])
    gate = holding_up([each for each in steps if each.before_archiving and each.status not in SETTLED])
    return _before_archiving(session, gate) if gate else Situation("It is ready to submit to the archive.")


def _before_archiving(session: Session, step: Step) -> Situation:
    failed = step.status is StepStatus.EXCEPTION
    words = f"Archiving waits for the step “{step.plain_name}”{', which failed' if failed else ''}."
    neglect = neglect_of(session, step.agency_id, step.name) if step.status is StepStatus.WAITING else ""
    words = " ".join(filter(None, [words, step.message, neglect]))
    return Situation(words, trouble=failed or bool(neglect), failed_step=step if failed else None)


def _next_step(session: Session, harvest: Harvest) -> Situation | None:
    result = harvest.endorsed or (harvest.attempt and harvest.attempt.result)
    for step in steps_of(session, [result.id] if result else []):
        if step.workflow or step.name in (*AFTER_CHECK, EXTRACT_TEXT, SCREENSHOT, REPLICATE):
            continue
        if harvest.state is State.ARCHIVING and step.status in OPEN and (gate := holding_up(step.blocked_by)):
            return _before_archiving(session, gate)
        if step.status is StepStatus.EXCEPTION:
            return Situation(f"The step “{step.name}” failed. {step.message}", trouble=True, failed_step=step)
        if step.status not in SETTLED:
            held_up = step.status is StepStatus.WAITING and bool(step.message)
            return Situation(step.message or f"The step “{step.name}” is next.", trouble=held_up)
    return None
