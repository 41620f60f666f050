"""The system-wide controls, and those of one agent."""

import re

from sqlalchemy import select
from wtforms import StringField

from core_server.accounts.models import Agency
from core_server.agents.allotting import allot
from core_server.agents.models import Halted
from core_server.agents.services import get_agent
from core_server.scheduling import draining
from core_server.scheduling.halting import impose, lift
from harvestry_common.wording import counted
from webapp.forms import Checkboxes, RecordForm, form_page, records, showing_errors
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


def _back(visit: Visit, saying: str) -> Redirect:
    return Redirect({"dashboard": "/", "queue": "/queue"}.get(visit.query.words("from"), "/agents"), saying)


def _impose(visit: Visit, what: Halted) -> int:
    with visit.writing() as session:
        return impose(session, visit.actor, what, visit.form.get("reason", ""))


@routes.post("/agents/pause-all")
def pause_all(visit: Visit) -> Reply:
    paused = _impose(visit, Halted.EVERYTHING)
    saying = f"Paused {counted(paused, 'harvest')}." if paused else "No harvest was running."
    return _back(visit, f"{saying} None starts until you resume all.")


@routes.post("/agents/resume-all")
def resume_all(visit: Visit) -> Reply:
    with visit.writing() as session:
        lifted = lift(session, visit.actor, Halted.EVERYTHING)
    saying = f"Resumed {counted(lifted.resumed, 'harvest')}." if lifted.resumed else "The pause is lifted."
    if lifted.left_paused:
        saying += f" Left {lifted.left_paused:,} paused that may no longer go on, and told their owners."
    return _back(visit, saying)


@routes.post("/agents/pause-queue")
def pause_queue(visit: Visit) -> Reply:
    _impose(visit, Halted.QUEUE)
    return _back(visit, "The queue is paused.")


@routes.post("/agents/resume-queue")
def resume_queue(visit: Visit) -> Reply:
    with visit.writing() as session:
        lift(session, visit.actor, Halted.QUEUE)
    return _back(visit, "The queue is resumed.")


@routes.post("/agents/early-starts-off")
def early_starts_off(visit: Visit) -> Reply:
    _impose(visit, Halted.EARLY_STARTS)
    return _back(visit, "Early starts are off.")


@routes.post("/agents/early-starts-on")
def early_starts_on(visit: Visit) -> Reply:
    with visit.writing() as session:
        lift(session, visit.actor, Halted.EARLY_STARTS)
    return _back(visit, "Early starts are on.")


@routes.post("/agents/{agent_id:int}/drain")
def drain(visit: Visit, agent_id: int) -> Reply:
    with visit.writing() as session:
        draining.drain(session, visit.actor, agent_id, visit.form.get("reason", ""))
        moved = draining.move_harvests(session, visit.actor, agent_id) if visit.form.get("move") else 0
    return Redirect(f"/agents/{agent_id}", f"It takes no new work. {_moved(moved) if moved else ''}".strip())


@routes.post("/agents/{agent_id:int}/move")
def move(visit: Visit, agent_id: int) -> Reply:
    with visit.writing() as session:
        return Redirect(f"/agents/{agent_id}", _moved(draining.move_harvests(session, visit.actor, agent_id)))


def _moved(count: int) -> str:
    return f"Put {counted(count, 'harvest')} back in the queue."


@routes.post("/agents/{agent_id:int}/put-in-service")
def put_in_service(visit: Visit, agent_id: int) -> Reply:
    with visit.writing() as session:
        draining.put_in_service(session, visit.actor, agent_id)
    return Redirect(f"/agents/{agent_id}", "It is back in service.")


@routes.post("/agents/{agent_id:int}/forget")
def forget(visit: Visit, agent_id: int) -> Reply:
    with visit.writing() as session:
        silence = visit.core.settings.silence
        draining.forget(session, visit.actor, agent_id, silence, visit.form.get("reason", ""))
    return Redirect("/agents", "The agent is forgotten.")


class AllotmentForm(RecordForm):
    capacity = StringField("Capacity", render_kw={"inputmode": "numeric"})
    agency_ids = Checkboxes("Allowed agencies", coerce=int, description="With none ticked, it works for all.")


def _capacity(typed: str) -> int | None:
    """What is no number becomes one that the service refuses."""
    if not typed:
        return None
    return int(typed.replace(",", "")) if re.fullmatch(r"[0-9]{1,4}|[0-9],[0-9]{3}", typed) else 0


@routes.form("/agents/{agent_id:int}/edit")
def edit(visit: Visit, agent_id: int) -> Reply:
    with visit.reading() as session:
        agent = get_agent(session, visit.actor, agent_id)
        shown = {"capacity": agent.capacity, "agency_ids": [each.id for each in agent.agencies]}
        form = AllotmentForm(visit.submitted, data=shown, revision=agent.revision)
        form.agency_ids.choices = records(session.scalars(select(Agency).order_by(Agency.name)))
    form.capacity.description = (
        f"How many harvests it may run at once. If empty, its own setting: {agent.slots}."
    )
    here = f"/agents/{agent_id}"
    if visit.submitted and form.validate():
        capacity = _capacity(visit.form.words("capacity"))
        with showing_errors(form), visit.writing() as session:
            agencies = form.agency_ids.data or []
            allot(
                session, visit.actor, agent_id, capacity=capacity, agency_ids=agencies, revision=form.edited
            )
            return Redirect(here, "The changes are saved.")
    trail = [("Agents", "/agents"), (agent.name, here)]
    lead = "Harvests that it is running go on, whatever you change."
    return form_page(
        visit, form, "Capacity and agencies", trail, lead=lead, help="agents#capacity-and-agencies"
    )
