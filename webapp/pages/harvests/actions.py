"""The buttons that change a harvest."""

from functools import partial

from core_server.archiving.services import submit, withdraw
from core_server.harvests import control, marking
from core_server.harvests.deleting import delete_harvest
from core_server.harvests.holding import release
from core_server.harvests.lifecycle import Action, Priority
from core_server.harvests.starting import ask_for_harvest, launch
from core_server.review import services as review
from webapp.replies import Redirect
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

_ASKED_ALREADY = "This harvest was asked for already. You can start another when it has ended."


def _back(harvest_id: int, saying: str = "") -> Redirect:
    return Redirect(f"/harvests/{harvest_id}", saying)


def _steer(action: Action, visit: Visit, harvest_id: int) -> Redirect:
    with visit.writing() as session:
        control.steer(session, visit.actor, harvest_id, action)
    return _back(harvest_id)


for _action in control.ORDERS:
    routes.post(f"/harvests/{{harvest_id:int}}/{_action}")(partial(_steer, _action))


@routes.post("/harvests/{harvest_id:int}/move")
def move(visit: Visit, harvest_id: int) -> Redirect:
    with visit.writing() as session:
        control.move(session, visit.actor, harvest_id, visit.core.settings.silence)
    return _back(harvest_id, "The harvest is back in the queue, for the first agent that can take it.")


@routes.post("/harvests/{harvest_id:int}/retry")
def retry(visit: Visit, harvest_id: int) -> Redirect:
    with visit.writing() as session:
        control.retry(session, visit.actor, harvest_id)
    return _back(harvest_id)


@routes.post("/harvests/{harvest_id:int}/steps/{step_id:int}/retry")
def retry_step(visit: Visit, harvest_id: int, step_id: int) -> Redirect:
    with visit.writing() as session:
        control.retry_step(session, visit.actor, harvest_id, step_id)
    return _back(harvest_id)


@routes.post("/harvests/{harvest_id:int}/endorse")
def endorse(visit: Visit, harvest_id: int) -> Redirect:
    with visit.writing() as session:
        review.endorse(
            session, visit.actor, harvest_id, visit.form.number("result"), visit.form.get("note", "")
        )
    return _back(harvest_id, "The harvest is endorsed.")


@routes.post("/harvests/{harvest_id:int}/reject")
def reject(visit: Visit, harvest_id: int) -> Redirect:
    with visit.writing() as session:
        review.reject(
            session, visit.actor, harvest_id, visit.form.get("reason", ""), visit.form.number("reason_id")
        )
    return _back(harvest_id, "The harvest is rejected.")


@routes.post("/harvests/{harvest_id:int}/unendorse")
def unendorse(visit: Visit, harvest_id: int) -> Redirect:
    with visit.writing() as session:
        review.unendorse(session, visit.actor, harvest_id)
    return _back(harvest_id, "The endorsement is withdrawn.")


@routes.post("/harvests/{harvest_id:int}/archive")
def archive(visit: Visit, harvest_id: int) -> Redirect:
    with visit.writing() as session:
        submit(session, visit.actor, harvest_id)
    return _back(harvest_id)


@routes.post("/harvests/{harvest_id:int}/withdraw")
def withdraw_submission(visit: Visit, harvest_id: int) -> Redirect:
    with visit.writing() as session:
        withdraw(session, visit.actor, harvest_id)
    return _back(harvest_id, "The submission is withdrawn.")


@routes.post("/harvests/{harvest_id:int}/give-up")
def give_up(visit: Visit, harvest_id: int) -> Redirect:
    with visit.writing() as session:
        control.give_up(session, visit.actor, harvest_id, visit.core.settings.silence)
    return _back(harvest_id)


@routes.post("/harvests/{harvest_id:int}/launch")
def launch_harvest(visit: Visit, harvest_id: int) -> Redirect:
    with visit.writing() as session:
        launch(session, visit.actor, harvest_id)
    return _back(harvest_id)


@routes.post("/harvests/{harvest_id:int}/delete")
def delete(visit: Visit, harvest_id: int) -> Redirect:
    with visit.writing() as session:
        delete_harvest(session, visit.actor, harvest_id)
    return Redirect("/queue", f"Harvest {harvest_id} is deleted.")


@routes.post("/harvests/{harvest_id:int}/release")
def release_hold(visit: Visit, harvest_id: int) -> Redirect:
    with visit.writing() as session:
        release(session, visit.actor, harvest_id)
    return _back(harvest_id, "The hold is released.")


@routes.post("/harvests/{harvest_id:int}/mark")
def mark(visit: Visit, harvest_id: int) -> Redirect:
    with visit.writing() as session:
        marking.set_flag(session, visit.actor, harvest_id, visit.form.number("flag"))
        if (priority := visit.form.number("priority", -1)) in list(Priority):
            marking.set_priority(session, visit.actor, harvest_id, Priority(priority))
    return _back(harvest_id, "Saved.")


@routes.post("/targets/{target_id:int}/harvest")
def harvest_target(visit: Visit, target_id: int) -> Redirect:
    with visit.writing() as session:
        asked = ask_for_harvest(session, visit.actor, target_id)
    if asked.harvest.target_id != target_id:
        return Redirect("/queue", "Each member of the group has a harvest of its own, queued or under way.")
    return _back(asked.harvest.id, "" if asked.is_new else _ASKED_ALREADY)


@routes.post("/targets/{target_id:int}/test")
def test_target(visit: Visit, target_id: int) -> Redirect:
    with visit.writing() as session:
        asked = ask_for_harvest(session, visit.actor, target_id, is_test=True)
    return _back(asked.harvest.id, "" if asked.is_new else _ASKED_ALREADY)
