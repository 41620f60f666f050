"""Steps that a person signs off, or refuses with a reason."""

from collections.abc import Sequence

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from core_server import text
from core_server.accounts.models import Role
from core_server.accounts.services import actor_for, colleagues, users_who_may
from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.database import Database, fetch
from core_server.events.models import EventKind
from core_server.events.services import record_event
from core_server.harvests.models import Harvest, Result
from core_server.harvests.news import tell_owner
from core_server.harvests.transitions import lock_result
from core_server.harvests.workflows import awaited_decision, fresh
from core_server.intray.models import Task
from core_server.workflow.models import PARKED, SETTLED, Step, StepStatus
from core_server.workflow.robots import take_step
from core_server.workflow_plans.models import Workflow
from core_server.workflow_plans.names import defined_names
from core_server.workflow_plans.plans import Doer, Entry
from harvestry_common.errors import Conflict, Forbidden, NotFound

MOST_AT_ONCE = 500


def signers_in_words(session: Session, privilege: str, role_id: int) -> str:
    if not role_id:
        return f"someone with the privilege “{Privilege(privilege).label}”"
    role = session.get(Role, role_id)
    return f"someone with the role {role}" if role else "someone with a role that is deleted"


def signers_of(session: Session, step: Step) -> str:
    return signers_in_words(session, step.parameters["privilege"], step.parameters["role_id"])


def lack_of_signers(session: Session, agency_id: int, entry: Entry) -> str:
    """Empty if one of the agency's users could sign it."""
    actors = (actor_for(each) for each in colleagues(session, agency_id))
    privilege = Privilege(entry.privilege or Privilege.VIEW_RECORDS)
    chosen = [
        each for each in actors if (entry.role_id in each.role_ids if entry.role_id else each.may(privilege))
    ]
    if any(each.may(Privilege.VIEW_RECORDS) for each in chosen):
        return ""
    lack = (
        "They also need the privilege “view records”"
        if chosen
        else "None of the agency's active users has it"
    )
    return f"{lack}. Until that is mended, results wait here."


def why_role_is_needed(session: Session, role: Role) -> str:
    """Empty unless a workflow, or a result under way, has a sign-off for this role."""
    for workflow in session.scalars(select(Workflow).where(Workflow.agency_id == role.agency_id)).all():
        for entry in workflow.entries:
            if entry.role_id == role.id:
                return (
                    f"The role “{role}” signs off “{entry.name}” in the workflow “{workflow}”. Give that "
                    "step to others, or remove it, first."
                )
    unsigned = select(Step.name, Step.parameters).where(
        Step.name.in_(defined_names(session, Doer.SIGN_OFF)),
        Step.status.not_in(SETTLED),
        Step.agency_id == role.agency_id,
    )
    for name, parameters in session.execute(unsigned.distinct()).all():
        if parameters["role_id"] == role.id:
            return (
                f"Results still wait for the role “{role}” to sign off “{name.partition(':')[2]}”. Have "
                "them signed, or skip the step on the board, first."
            )
    return ""


def _privilege(step: Step) -> Privilege:
    return Privilege(step.parameters["privilege"] or Privilege.VIEW_RECORDS)


def may_sign(actor: Actor, step: Step, harvest: Harvest) -> bool:
    return (
        actor.may(Privilege.VIEW_RECORDS, harvest)
        and actor.may(_privilege(step), harvest)
        and step.parameters["role_id"] in (0, *actor.role_ids)
    )


def offer_next(database: Database) -> bool:
    """Puts a sign-off in the in trays once what it waits for is done."""
    with database.reading() as session:
        names = defined_names(session, Doer.SIGN_OFF)
    assignment = take_step(database, names) if names else None
    if assignment:
        with database.writing() as session:
            result = lock_result(session, assignment.subject)
            step = fetch(session, Step, assignment.step_id, lock=True)
            if step.lease_token == assignment.lease_token:
                _offer(session, result, step)
    return assignment is not None


def _offer(session: Session, result: Result, step: Step) -> None:
    harvest = result.harvest
    task = session.scalar(select(Task).where(Task.step_id == step.id)) or Task(step_id=step.id)
    task.agency_id, task.owner_id = harvest.agency_id, harvest.owner_id
    task.privilege, task.role_id = _privilege(step), step.parameters["role_id"] or None
    task.title = f"Sign off “{step.plain_name}” for harvest {harvest.id} of {harvest.target.name}"[:400]
    task.path = f"/sign-offs/{step.id}"
    session.add(task)
    step.not_before, step.lease_token, step.lease_until = PARKED, None, None
    step.message = f"It waits to be signed off by {signers_of(session, step)}."
    holders = users_who_may(session, task.privilege, harvest)
    if not any(may_sign(actor_for(each), step, harvest) for each in holders):
        step.message += f" Nobody at {harvest.agency} could do that when it fell due."


def get_sign_off(session: Session, actor: Actor, step_id: int) -> tuple[Step, Result]:
    actor.require(Privilege.VIEW_RECORDS)
    step = fetch(session, Step, step_id)
    if not Doer.SIGN_OFF.does(step.name):
        raise NotFound(f"There is no sign-off {step_id}.")
    result = fetch(session, Result, step.subject_id)
    actor.require(Privilege.VIEW_RECORDS, over=result.harvest)
    return step, result


def alike_in_snapshot(session: Session, step: Step, result: Result) -> Sequence[int]:
    """The same sign-off of the snapshot's other jobs, where it is due: up to MOST_AT_ONCE."""
    if not result.harvest.in_snapshot:
        return []
    due = select(Step.id).join(Task).join(Result, Result.id == Step.subject_id).join(Result.harvest)
    due = due.where(Step.name == step.name, Step.status == StepStatus.WAITING, Step.workflow == step.workflow)
    others = due.where(Step.id != step.id, Harvest.target_id == result.harvest.target_id, Harvest.not_held())
    return session.scalars(others.order_by(Step.id).limit(MOST_AT_ONCE)).all()


def why_not_open(session: Session, step: Step, result: Result) -> str:
    """One that was refused can still be signed, when its signers think again."""
    if step.status not in (StepStatus.WAITING, StepStatus.EXCEPTION):
        return f"It is {step.status} already. {step.message}"
    if step.blocked_by:
        return f"It waits for the step “{step.blocked_by[0].plain_name}”."
    return awaited_decision(session, result, step)


def decide(session: Session, actor: Actor, step_id: int, note: str, *, agreed: bool) -> Result:
    step, result = get_sign_off(session, actor, step_id)
    harvest = lock_result(session, result.id).harvest
    if not may_sign(actor, step, harvest):
        raise Forbidden(f"“{step.plain_name}” is to be signed off by {signers_of(session, step)}.")
    if why := why_not_open(session, fresh(session, step), result):
        raise Conflict(why)
    called = "the note" if agreed else "a reason for refusing"
    note = text.note(note, field="note", called=called, required=not agreed)
    verb = "Signed off" if agreed else "Refused"
    session.execute(delete(Task).where(Task.step_id == step.id))
    status = StepStatus.COMPLETED if agreed else StepStatus.EXCEPTION
    step.end(status, f"{verb} by {actor.name}. {note}".strip())
    message = f"{verb} “{step.plain_name}” for result {result.number}. {note}".strip()
    audit(session, actor, "sign_off" if agreed else "refuse_sign_off", harvest, message)
    record_event(session, result.id, EventKind.APPRAISAL, message, succeeded=agreed, actor=actor.name)
    if not agreed:
        tell_owner(session, harvest, f"was refused at “{step.plain_name}”", step.message)
    return result
