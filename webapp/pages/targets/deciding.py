"""The buttons that move a target through its lifecycle, or delete it."""

from functools import partial

from wtforms import Form, SelectField

from core_server.authority import Privilege
from core_server.database import fetch
from core_server.selection.deleting import delete_target
from core_server.selection.lifecycle import move_target
from core_server.system.choices import reasons_for
from core_server.targets.lifecycle import TargetAction, guard
from core_server.targets.models import Target, TargetState
from harvestry_common.errors import Conflict
from webapp.forms import form_page, options, showing_errors
from webapp.pages.targets.forms import note_field, trail_to
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


class RejectionForm(Form):
    reason_id = SelectField("Reason", coerce=int, default=0, validate_choice=False)
    note = note_field("Note", "The target's owner is told the reason and this note.")


def _decide(action: TargetAction, visit: Visit, target_id: int) -> Reply:
    with visit.writing() as session:
        found = fetch(session, Target, target_id, lock=True)
        guard(visit.actor, found, action)
        if visit.query.get("seen", found.fingerprint) != found.fingerprint:
            raise Conflict(
                "Its seeds, permissions or settings changed while you were looking. Look again, then decide."
            )
        was_owed = found.run_on_approval
        target = move_target(session, visit.actor, target_id, action, note=visit.form.get("note", ""))
    ran = was_owed and not target.run_on_approval and target.state is TargetState.APPROVED
    return Redirect(target.path, f"The target is {target.state}{', and a harvest is queued' if ran else ''}.")


for _action in (TargetAction.NOMINATE, TargetAction.APPROVE, TargetAction.CANCEL, TargetAction.REINSTATE):
    routes.post(f"/targets/{{target_id:int}}/{_action}")(partial(_decide, _action))


@routes.form("/targets/{target_id:int}/reject")
def reject(visit: Visit, target_id: int) -> Reply:
    with visit.reading() as session:
        target = fetch(session, Target, target_id)
        visit.actor.require(Privilege.APPROVE_TARGET, over=target)
        reasons = {each.id: each.name for each in reasons_for(session, target.agency_id, targets=True)}
    form = RejectionForm(visit.submitted)
    form.reason_id.choices = options({0: "Choose a reason" if reasons else "As in the note"} | reasons)
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            reason_id, note = form.reason_id.data, form.note.data or ""
            move_target(session, visit.actor, target_id, TargetAction.REJECT, reason_id=reason_id, note=note)
            return Redirect(target.path, "The target is rejected.")
    lead = "It stays on record, and can be reinstated."
    return form_page(visit, form, "Reject the target", trail_to(target), button="Reject", lead=lead)


@routes.post("/targets/{target_id:int}/delete")
def delete(visit: Visit, target_id: int) -> Reply:
    with visit.writing() as session:
        target = delete_target(session, visit.actor, target_id)
    return Redirect(f"/{target.noun}s", f"The {target.noun} is deleted.")
