from sqlalchemy.orm import Session

from core_server.authority import Actor, Privilege
from core_server.harvests.lifecycle import Action
from core_server.harvests.transitions import harvest_open_to, take
from core_server.workflow.steps import add_step


def submit(session: Session, actor: Actor, harvest_id: int, *, destination: str | None = None) -> None:
    """`destination` is a folder on the store's machine, in place of its archive, and is the operator's to name."""
    harvest = harvest_open_to(session, actor, harvest_id, Action.ARCHIVE)
    if destination:
        actor.require(Privilege.MANAGE_AGENTS)
    result = harvest.endorsed
    assert result
    result.submitted_by = actor.name
    add_step(session, result, "deposit", after=add_step(session, result, "package"), destination=destination)
    take(session, actor, harvest, Action.ARCHIVE, f"Submitted result {result.number} to the archive.")
