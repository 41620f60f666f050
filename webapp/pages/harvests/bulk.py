"""One action on many harvests. Each is its own change, so that one refusal spoils no other."""

from collections.abc import Callable

from sqlalchemy.orm import Session

from core_server.archiving.services import submit
from core_server.authority import Privilege
from core_server.harvests import marking
from core_server.harvests.deleting import delete_harvest
from core_server.harvests.finding import get_harvest
from core_server.harvests.lifecycle import Priority
from core_server.harvests.starting import launch
from core_server.recovery.holds import release_restored
from core_server.review.services import endorse, reject
from harvestry_common import wording
from harvestry_common.errors import Conflict, Forbidden, Invalid, NotFound
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

MOST = 200


def _endorse(session: Session, visit: Visit, harvest_id: int) -> None:
    waiting = get_harvest(session, visit.actor, harvest_id).reviewable
    if waiting and set(waiting) <= set(waiting[-1].lineage):
        # The others are only what its repairs began from.
        waiting = waiting[-1:]
    if len(waiting) > 1:
        raise Conflict("It has several results. Endorse one of them on its own page.")
    if any(each.faults for each in waiting):
        raise Conflict("Checking its files found faults. Review it on its own page.")
    endorse(session, visit.actor, harvest_id, waiting[0].number if waiting else 1, "")


def _action(visit: Visit) -> tuple[str, Callable[[Session, int], None]]:
    """What is said to have been done, and how."""
    actor = visit.actor
    name, _, detail = visit.form.get("action", "").partition(":")
    number = int(detail) if detail.isdecimal() and len(detail) < 10 else 0
    actions: dict[str, tuple[str, Callable[[Session, int], None]]] = {
        "launch": ("Started", lambda session, key: launch(session, actor, key)),
        "endorse": ("Endorsed", lambda session, key: _endorse(session, visit, key)),
        "reject": ("Rejected", lambda session, key: reject(session, actor, key, "", number)),
        "archive": ("Submitted", lambda session, key: submit(session, actor, key)),
        "release": ("Released", lambda session, key: release_restored(session, actor, key)),
        "delete": ("Deleted", lambda session, key: delete_harvest(session, actor, key)),
        "flag": ("Changed the flag of", lambda session, key: marking.set_flag(session, actor, key, number)),
    }
    if name == "priority" and number in list(Priority):
        priority = Priority(number)
        return "Changed the priority of", lambda session, key: marking.set_priority(
            session, actor, key, priority
        )
    if name not in actions:
        raise Invalid("Go back and choose what to do with the selected harvests.")
    return actions[name]


@routes.post("/harvests/bulk")
def bulk(visit: Visit) -> Reply:
    visit.actor.require(Privilege.VIEW_RECORDS)
    selected = visit.form.numbers("selected")
    if not 0 < len(selected) <= MOST:
        raise Invalid(f"Go back and tick from 1 to {MOST} harvests.")
    verb, act = _action(visit)
    refused = {}
    for harvest_id in selected:
        try:
            with visit.writing() as session:
                act(session, harvest_id)
        except (Conflict, Forbidden, Invalid, NotFound) as error:
            refused[harvest_id] = str(error)
    done = f"{verb} {wording.counted(len(selected) - len(refused), 'harvest')}."
    back = visit.path_with_query("/queue" if visit.form.get("from") == "queue" else "/harvests")
    return (
        visit.page("harvests/refused.html", done=done, refused=refused, back=back)
        if refused
        else Redirect(back, done)
    )
