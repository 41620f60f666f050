"""Defining workflows, and choosing which targets have them."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from sqlalchemy import delete, select
from sqlalchemy.orm import Session, joinedload

from core_server import text
from core_server.accounts.locking import lock_agency
from core_server.accounts.models import Agency, Role
from core_server.audit import editing
from core_server.audit.services import audit
from core_server.authority import Actor, InAgency, Privilege, fetch_for
from core_server.database import fetch
from core_server.paging import Page, page_of
from core_server.system.records import naming
from core_server.targets.finding import fetch_target
from core_server.targets.models import Target
from core_server.workflow_plans.models import CustomStep, TargetWorkflow, Workflow
from core_server.workflow_plans.plans import Doer, Entry, check_plan, checked_name
from harvestry_common.errors import Conflict, Invalid, NotFound


def list_workflows(session: Session, actor: Actor, agency_id: int) -> Sequence[Workflow]:
    actor.require(Privilege.MANAGE_WORKFLOWS, over=InAgency(agency_id))
    return session.scalars(
        select(Workflow).where(Workflow.agency_id == agency_id).order_by(Workflow.name)
    ).all()


def get_workflow(session: Session, actor: Actor, workflow_id: int, *, lock: bool = False) -> Workflow:
    workflow = fetch_for(session, actor, Privilege.MANAGE_WORKFLOWS, Workflow, workflow_id)
    if lock:
        # The agency's workflows share its one default and its names of steps.
        lock_agency(session, workflow.agency_id)
        return fetch(session, Workflow, workflow_id, lock=True)
    return workflow


def workflow_for(session: Session, target_id: int, agency_id: int) -> Workflow | None:
    of_agency = select(Workflow).where(Workflow.agency_id == agency_id)
    own = of_agency.join(TargetWorkflow).where(TargetWorkflow.target_id == target_id)
    return session.scalar(own) or session.scalar(of_agency.where(Workflow.is_default))


def create_workflow(
    session: Session, actor: Actor, agency_id: int, name: str, description: str = ""
) -> Workflow:
    actor.require(Privilege.MANAGE_WORKFLOWS, over=InAgency(agency_id))
    values = {"agency_id": agency_id, "name": checked_name(name, "a name"), "description": description}
    with naming(session, Workflow, agency_id, name):
        return editing.create(session, actor, Workflow, values, "Created the workflow.")


def change_workflow(
    session: Session,
    actor: Actor,
    workflow_id: int,
    description: str,
    is_default: bool,
    revision: int | None = None,
) -> None:
    workflow = get_workflow(session, actor, workflow_id, lock=True)
    values = {"description": description, "is_default": is_default}
    editing.amend(session, actor, workflow, values, "Changed the workflow.", revision=revision)
    if is_default:
        for other in list_workflows(session, actor, workflow.agency_id):
            if other is not workflow:
                message = f"Made “{workflow}” the agency's workflow instead."
                editing.amend(session, actor, other, {"is_default": False}, message)


def delete_workflow(session: Session, actor: Actor, workflow_id: int) -> None:
    """Results under way keep their steps, and its targets get the agency's workflow."""
    workflow = get_workflow(session, actor, workflow_id, lock=True)
    session.execute(delete(TargetWorkflow).where(TargetWorkflow.workflow_id == workflow_id))
    agency = fetch(session, Agency, workflow.agency_id)
    editing.delete(session, actor, workflow, f"Deleted the workflow “{workflow}”.", under=agency)


def entry_named(workflow: Workflow, name: str) -> Entry:
    for entry in workflow.entries:
        if entry.name == name:
            return entry
    raise NotFound(f"The workflow “{workflow}” has no step “{name[:60]}”.")


def save_step(
    session: Session,
    actor: Actor,
    workflow_id: int,
    entry: Entry,
    *,
    is_new: bool = True,
    installed: Collection[str] = (),
    revision: int | None = None,
) -> None:
    """`installed` names the robots that there are."""
    workflow = get_workflow(session, actor, workflow_id, lock=True)
    entry = replace(
        entry,
        name=checked_name(entry.name, "a name"),
        instructions=text.note(entry.instructions, field="instructions", called="the instructions"),
    )
    if entry.doer is Doer.SIGN_OFF:
        _check_signers(session, workflow, entry)
    if is_new and entry.doer is Doer.INSTALLED and entry.name not in installed:
        choices = ", ".join(installed) or "none"
        raise Invalid(f"No robot “{entry.name}” is installed. Those that are: {choices}.", field="name")
    if is_new:
        entries = [*workflow.entries, entry]
    else:
        old = entry_named(workflow, entry.name)
        entries = [entry if each == old else each for each in workflow.entries]
    message = f"{'Added' if is_new else 'Changed'} the step “{entry.name}”."
    _save_plan(session, actor, workflow, entries, message, None if is_new else revision)
    if entry.doer is not Doer.BUILT_IN and not session.get(CustomStep, (workflow.agency_id, entry.step_name)):
        session.add(CustomStep(agency_id=workflow.agency_id, name=entry.step_name))


def _check_signers(session: Session, workflow: Workflow, entry: Entry) -> None:
    role = session.get(Role, entry.role_id)
    by_role = role and role.agency_id == workflow.agency_id and not entry.privilege
    if not (by_role or (entry.privilege in list(Privilege) and not entry.role_id)):
        raise Invalid("Choose one of the agency's roles, or a privilege.", field="signers")


def remove_step(session: Session, actor: Actor, workflow_id: int, name: str) -> None:
    workflow = get_workflow(session, actor, workflow_id, lock=True)
    entry = entry_named(workflow, name)
    if entry.is_added and (followers := [each.name for each in workflow.entries if name in each.after]):
        raise Conflict(f"“{followers[0]}” waits for “{name}”. Change that step first.")
    entries = [each for each in workflow.entries if each != entry]
    _save_plan(session, actor, workflow, entries, f"Removed the step “{name}”.", None)


def _save_plan(
    session: Session,
    actor: Actor,
    workflow: Workflow,
    entries: Sequence[Entry],
    message: str,
    revision: int | None,
) -> None:
    check_plan(entries, had=[each.step_name for each in workflow.entries])
    plan = [each.as_dict() for each in entries]
    editing.amend(session, actor, workflow, {"plan": plan}, message, revision=revision)


def targets_with(session: Session, workflow: Workflow, page: int = 1) -> Page[TargetWorkflow]:
    query = select(TargetWorkflow).where(TargetWorkflow.workflow_id == workflow.id)
    return page_of(
        session, query.order_by(TargetWorkflow.target_id).options(joinedload(TargetWorkflow.target)), page
    )


def own_workflow(session: Session, target: Target) -> Workflow | None:
    chosen = session.get(TargetWorkflow, target.id)
    return chosen.workflow if chosen else None


def choose_workflow(session: Session, actor: Actor, target_id: int, workflow_id: int | None) -> None:
    """With None, the target has its agency's."""
    target = fetch_target(session, target_id, lock=True)
    actor.require(Privilege.MANAGE_WORKFLOWS, over=target)
    before = own_workflow(session, target)
    after = get_workflow(session, actor, workflow_id) if workflow_id else None
    if after and after.agency_id != target.agency_id:
        raise Invalid("Choose a workflow of the target's own agency.", field="workflow_id")
    if after is not before:
        session.execute(delete(TargetWorkflow).where(TargetWorkflow.target_id == target_id))
        if after:
            session.add(TargetWorkflow(target_id=target_id, workflow=after))
        message = f"Gave it the workflow “{after}”." if after else "Gave it the agency's workflow."
        audit(session, actor, "choose_workflow", target, message, {"workflow": (before, after)})
