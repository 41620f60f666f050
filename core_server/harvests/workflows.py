"""A result's workflows: adding their steps, and keeping those in step with what becomes of the harvest."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, delete, exists, select
from sqlalchemy.orm import Session

from core_server.columns import now
from core_server.database import fetch
from core_server.harvests.lifecycle import State
from core_server.harvests.models import Harvest, Result, ResultState
from core_server.harvests.news import tell_owner
from core_server.intray.models import Task
from core_server.replication.orders import REPLICATE
from core_server.workflow.kinds import AUTO_ARCHIVE, AUTO_ENDORSE
from core_server.workflow.models import OPEN, PARKED, SETTLED, Step, StepStatus
from core_server.workflow.steps import add_step, steps_of
from core_server.workflow_plans.models import Workflow, WorkflowRun
from core_server.workflow_plans.plans import DEPOSIT, REVIEW, UNATTENDED, Doer, all_before, gates_of
from core_server.workflow_plans.services import workflow_for

_UNTIL_ENDORSED = "It waits until this result is endorsed."
_UNTIL_ARCHIVED = "It waits until the archive holds this result."


def begin_standing_workflow(session: Session, result: Result) -> None:
    """Once it is checked, the result gets its target's workflow, or else its agency's."""
    harvest = result.harvest
    if not harvest.is_test and (workflow := workflow_for(session, harvest.target_id, harvest.agency_id)):
        begin_workflow(session, result, workflow)


def begin_workflow(session: Session, result: Result, workflow: Workflow) -> bool:
    """The harvest is locked. Returns False if the result has that workflow already."""
    if session.get(WorkflowRun, (result.id, workflow.name)):
        return False
    session.add(
        WorkflowRun(result_id=result.id, name=workflow.name, harvest_id=result.harvest_id, plan=workflow.plan)
    )
    # These two are made anew when a decision is taken back, so steps are parked for them instead.
    steps = {each.name: each for each in _built_in(session, result) if each.name not in (REVIEW, DEPOSIT)}
    entries, gates = [each for each in workflow.entries if each.is_added], gates_of(workflow.entries)
    for entry in entries:
        step = steps[entry.name] = add_step(session, result, entry.step_name)
        step.workflow, step.human = workflow.name, entry.doer is Doer.SIGN_OFF
        step.before_archiving = entry.name in gates
        if entry.doer is not Doer.BUILT_IN:
            step.parameters = {
                "instructions": entry.instructions,
                "privilege": entry.privilege,
                "role_id": entry.role_id,
            }
    for entry in entries:
        # At any remove, or skipping a step would let its followers overtake those before it.
        before = all_before(workflow.entries, entry.name)
        own = [step for name, step in steps.items() if name in before]
        steps[entry.name].prerequisites = [*_inherited(session, result, before), *own]
    keep_in_step(session, result.harvest)
    return True


def _built_in(session: Session, result: Result) -> list[Step]:
    return [each for each in steps_of(session, [result.id]) if not each.workflow]


def _inherited(session: Session, result: Result, awaited: set[str]) -> Sequence[Step]:
    """A repaired result's files are nearly all its ancestors', so it is not safe until they are."""
    ancestors = [each.id for each in result.lineage[:-1]]
    return steps_of(session, ancestors, REPLICATE) if REPLICATE in awaited else []


def steps_in(session: Session, run: WorkflowRun) -> list[Step]:
    return [each for each in steps_of(session, [run.result_id]) if each.workflow == run.name]


def keep_in_step(session: Session, harvest: Harvest) -> None:
    """Called at every change of state, so that no way of archiving gets past a workflow."""
    results = {each.id: each for each in harvest.results}
    if not results:
        return
    for run in session.scalars(select(WorkflowRun).where(WorkflowRun.harvest_id == harvest.id)).all():
        result, entries = results[run.result_id], run.entries
        steps = {each.name: each for each in steps_in(session, run)}
        for entry in entries:
            if step := steps.get(entry.step_name):
                _adjust(session, result, fresh(session, step), all_before(entries, entry.name))
        if harvest.state is State.ARCHIVING and result.state is ResultState.ENDORSED:
            _hold_up_archiving(session, result, run)


def fresh(session: Session, step: Step) -> Step:
    """Locked, since robots change a step without its harvest's lock."""
    session.flush()
    session.refresh(step, with_for_update=True)
    return step


def _adjust(session: Session, result: Result, step: Step, follows: set[str]) -> None:
    if why := _why_needless(result):
        drop(session, step, why)
        return
    if step.parameters.get("dropped") and step.name not in UNATTENDED:
        # The decision was taken back, so this result may yet be archived.
        step.parameters = step.parameters | {"dropped": False}
        step.status, step.message, step.attempts = StepStatus.WAITING, "", 0
        step.not_before, step.started_at, step.finished_at = now(), None, None
    overtaken = {AUTO_ENDORSE: result.state is ResultState.ENDORSED, AUTO_ARCHIVE: bool(result.submitted_by)}
    if overtaken.get(step.name):
        # A robot that has the lease is doing this itself, or is about to see it.
        if not step.lease_token:
            drop(session, step, "A person did it first.")
    elif step.status is not StepStatus.WAITING:
        return
    elif until := _why_parked(result, step, follows):
        session.execute(delete(Task).where(Task.step_id == step.id))
        step.not_before, step.message = PARKED, until
        step.revoke_lease()
    elif step.not_before == PARKED and step.message in (_UNTIL_ENDORSED, _UNTIL_ARCHIVED):
        step.not_before, step.message = now(), ""


def _why_needless(result: Result) -> str:
    harvest = result.harvest
    if harvest.endorsed not in (None, result):
        return "Another result is endorsed."
    if harvest.state in (State.REJECTED, State.ABORTED):
        return f"The harvest is {harvest.state}."
    return f"The result is {result.state}." if result.state is ResultState.REJECTED else ""


def _why_parked(result: Result, step: Step, follows: set[str]) -> str:
    if DEPOSIT in follows and result.harvest.state is not State.ARCHIVED:
        return _UNTIL_ARCHIVED
    # Nobody is troubled with a result whose place an automatic repair has taken, unless it is chosen.
    replaced = result.successor and result.successor.state is ResultState.UNASSESSED
    if result.state is not ResultState.ENDORSED and (
        REVIEW in follows or (replaced and step.name != AUTO_ENDORSE)
    ):
        return _UNTIL_ENDORSED
    return ""


def awaited_decision(session: Session, result: Result, step: Step) -> str:
    """Says so if a workflow's step waits for the result to be endorsed or archived."""
    run = fetch(session, WorkflowRun, (result.id, step.workflow))
    return _why_parked(result, step, all_before(run.entries, step.plain_name))


def drop(session: Session, step: Step, why: str) -> None:
    if step.status not in SETTLED:
        session.execute(delete(Task).where(Task.step_id == step.id))
        step.parameters = step.parameters | {"dropped": True}
        step.end(StepStatus.SKIPPED, why)


def _hold_up_archiving(session: Session, result: Result, run: WorkflowRun) -> None:
    """The package waits too, so that it holds what the workflow's steps have made."""
    built_in, needed = _built_in(session, result), gates_of(run.entries)
    # A name means the workflow's own step, if it has one.
    named = {each.name: each.step_name for each in run.entries}
    needed = {named.get(name, name) for name in needed}
    gates = [each for each in (*built_in, *steps_in(session, run)) if each.name in needed]
    gates += _inherited(session, result, needed)
    for step in built_in:
        if step.name in ("package", DEPOSIT) and fresh(session, step).status not in SETTLED:
            new = [each for each in gates if each not in step.prerequisites]
            if new and not (step.status in OPEN and step.parameters.get("begun")):
                step.prerequisites += new
                step.revoke_lease()


def tell_of_failure(session: Session, step: Step) -> None:
    """A harvest that was submitted unattended has no task left that would bring anyone to it."""
    harvest = fetch(session, Result, step.subject_id).harvest
    tell_owner(session, harvest, f"failed the step “{step.plain_name}”", step.message)


def awaits_its_workflow() -> ColumnElement[bool]:
    """Of a harvest with an endorsed result: its package could not be made yet."""
    return exists().where(
        Result.harvest_id == Harvest.id,
        Step.subject_id == Result.id,
        Step.before_archiving,
        Step.status.not_in(SETTLED),
    )


def holding_up(steps: Sequence[Step]) -> Step | None:
    """Of these unsettled steps and all that they wait for, the one that most needs attention."""
    found = list(steps)
    for step in found:
        found += [each for each in step.blocked_by if each not in found]
    failed = (each for each in found if each.status is StepStatus.EXCEPTION)
    return next(failed, None) or next((each for each in found if not each.blocked_by), None)
