"""Submitting an endorsed result to the archive."""

from uuid import uuid4

from sqlalchemy.orm import Session

from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.columns import now
from core_server.harvests.control import deposit_has_begun
from core_server.harvests.lifecycle import Action
from core_server.harvests.transitions import harvest_open_to, lock_harvest, take
from core_server.identifiers.minting import mint
from core_server.workflow.models import SETTLED, StepStatus
from core_server.workflow.steps import add_step, steps_of
from harvestry_common.errors import Conflict


def submit(session: Session, actor: Actor, harvest_id: int, *, destination: str | None = None) -> None:
    """`destination` is a folder on the store's machine, in place of its archive: the operator's to name."""
    harvest = harvest_open_to(session, actor, harvest_id, Action.ARCHIVE)
    if destination:
        actor.require_everywhere(Privilege.MANAGE_AGENTS)
    result = harvest.endorsed
    assert result
    result.submitted_by = actor.name
    mint(session, harvest.target, result)
    add_step(session, result, "deposit", after=add_step(session, result, "package"), destination=destination)
    take(session, actor, harvest, Action.ARCHIVE, f"Submitted result {result.number} to the archive.")


def withdraw(session: Session, actor: Actor, harvest_id: int) -> None:
    """Take back a submission that has not left for the archive."""
    harvest = harvest_open_to(session, actor, harvest_id, Action.WITHDRAW)
    if deposit_has_begun(harvest):
        raise Conflict("The deposit has begun, so it cannot be withdrawn here. Ask the archive to remove it.")
    result = harvest.endorsed
    assert result
    for step in steps_of(session, [result.id]):
        if step.name in ("package", "deposit") and step.status not in SETTLED:
            step.end(StepStatus.SKIPPED, f"{actor.name} withdrew the submission.")
    result.submitted_by = None
    take(session, actor, harvest, Action.WITHDRAW, "Withdrew the submission to the archive.")


def name_destination(session: Session, actor: Actor, harvest_id: int, destination: str | None) -> None:
    """Where a workflow is to deposit the harvest. None for the store's archive."""
    harvest = lock_harvest(session, harvest_id)
    if destination:
        actor.require(Privilege.ARCHIVE_HARVEST, over=harvest)
        actor.require_everywhere(Privilege.MANAGE_AGENTS)
    harvest.destination = destination or ""


def redirect_deposit(session: Session, actor: Actor, harvest_id: int, destination: str) -> None:
    """Send a package that has not been deposited yet to another folder."""
    harvest = lock_harvest(session, harvest_id)
    actor.require(Privilege.ARCHIVE_HARVEST, over=harvest)
    actor.require_everywhere(Privilege.MANAGE_AGENTS)
    for step in steps_of(session, [result.id for result in harvest.results], "deposit"):
        if step.status not in SETTLED and step.parameters["destination"] != destination:
            step.parameters, step.job_key = step.parameters | {"destination": destination}, uuid4()
            step.not_before = now()
            step.revoke_lease()
            audit(session, actor, "redirect_deposit", harvest, f"Redirected the deposit to {destination}.")
