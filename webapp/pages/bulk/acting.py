"""An action on the targets chosen in a list: its question, and then its outcome."""

from urllib.parse import urlencode

from sqlalchemy.orm import Session

from core_server.authority import Privilege
from core_server.bulk import services
from core_server.bulk.actions import ACTIONS
from core_server.bulk.duties import REQUEST_SECONDS
from core_server.bulk.models import BulkAction
from core_server.bulk.running import work_on
from core_server.bulk.services import Chosen
from core_server.targets.finding import TargetFilter, list_targets
from harvestry_common.errors import Conflict, Invalid
from harvestry_common.wording import counted
from webapp.forms import key_in, showing_errors, status_of
from webapp.pages.bulk.forms import question_for
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

# These need nothing more, so they ask only when the user has not picked the targets out.
_AT_ONCE = (BulkAction.CHECK, BulkAction.NOMINATE, BulkAction.APPROVE)
_NAMED = 5


@routes.post("/targets/bulk")
def act(visit: Visit) -> Reply:
    visit.actor.require(Privilege.VIEW_RECORDS)
    if visit.form.get("action") not in list(BulkAction):
        raise Invalid("Go back to the list, and choose what to do with the targets.")
    action = BulkAction(visit.form["action"])
    ACTIONS[action].require(visit.actor)
    answered, nonce = "shown" in visit.form, key_in(visit.form.get("nonce"))
    form = question_for(action, visit.form if answered else None, visit.logged_in.zone.key)
    with visit.reading() as session:
        if answered and (begun := services.run_from_form(session, visit.actor, nonce)):
            return Redirect(f"/targets/bulk/{begun.id}")
        chosen, picked_out = _chosen(visit, session)
        form.offer(session, visit.actor)
    searching = "finding" in visit.form or visit.form.get("find", "") != visit.form.get("found", "")
    if searching and "choice" in form:
        form["choice"].data = None
    elif form.validate() if answered else picked_out and action in _AT_ONCE:
        run = None
        with showing_errors(form), visit.writing() as session:
            run = services.run_from_form(session, visit.actor, nonce, lock=True)
            if run is None:
                if answered and visit.form.number("shown") != len(chosen.ids):
                    raise Conflict(
                        "The targets that match have changed since you were asked. Check their number."
                    )
                details = form.details(session, visit.actor, chosen.ids)
                run = services.begin_run(session, visit.actor, nonce, action, chosen, details)
        if run:
            work_on(visit.core.database, run.id, REQUEST_SECONDS)
            return Redirect(f"/targets/bulk/{run.id}")
    with visit.reading() as session:
        first = TargetFilter(ids=tuple(chosen.ids[:_NAMED]), is_group=None, by_name=True)
        return visit.page(
            "bulk/question.html",
            status_of(form),
            form=form,
            action=action,
            title=ACTIONS[action].wording.format(counted(len(chosen.ids), "target")),
            chosen=chosen,
            picked_out=picked_out,
            named=list_targets(session, visit.actor, first).rows,
            nonce=nonce,
        )


def _chosen(visit: Visit, session: Session) -> tuple[Chosen, bool]:
    """And whether they were picked out, by ticks or by an earlier run, rather than by a filter."""
    list_query = urlencode({name: value for name, value in visit.query.items() if name != "page"})
    ticked = visit.form.numbers("selected") if visit.form.get("scope") != "all" else []
    if earlier := visit.form.number("run"):
        chosen = services.chosen_again(
            session, visit.actor, earlier, only_refused=visit.form.get("scope") == "refused"
        )
    else:
        ids = ticked or services.matching_ids(session, visit.actor, TargetFilter.from_query(visit.query))
        chosen = Chosen(ids, list_query)
    if not chosen.ids:
        raise Invalid("No targets match any longer. Go back to the list, and reload it.")
    return chosen, bool(earlier or ticked)


@routes.get("/targets/bulk/{run_id:int}")
def outcome(visit: Visit, run_id: int) -> Reply:
    with visit.reading() as session:
        run = services.get_run(session, visit.actor, run_id)
        return visit.page(
            "bulk/outcome.html",
            run=run,
            title=services.title_of(run),
            actions=ACTIONS,
            refusals=services.refusals_of(session, visit.actor, run_id, visit.query.number("page", 1)),
            live=run.ended_at is None,
        )


@routes.post("/targets/bulk/{run_id:int}/stop")
def stop(visit: Visit, run_id: int) -> Reply:
    with visit.writing() as session:
        services.stop_run(session, visit.actor, run_id)
    return Redirect(f"/targets/bulk/{run_id}")
