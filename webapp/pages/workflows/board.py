"""The board. Each step of a bulk action is its own change, so that one refusal spoils no other."""

from collections import Counter
from urllib.parse import urlencode

from core_server.authority import Privilege
from core_server.paging import MOST_COUNTED
from core_server.workflow.kinds import KINDS
from core_server.workflow.models import StepStatus
from core_server.workflow_plans.names import neglect_of
from core_server.workflow_runs import board
from harvestry_common.errors import Conflict, Forbidden, Invalid, NotFound
from harvestry_common.wording import counted
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


@routes.get("/board")
def counts(visit: Visit) -> Reply:
    with visit.reading() as session:
        lines = board.count_steps(session, visit.actor)
    return visit.page(
        "workflows/board.html", lines=lines, kinds=KINDS, statuses=list(StepStatus), most=MOST_COUNTED
    )


def _cell(visit: Visit) -> tuple[str, StepStatus]:
    visit.actor.require(Privilege.MANAGE_WORKFLOWS)
    status = visit.query.get("status", StepStatus.EXCEPTION.value)
    if status not in list(StepStatus):
        raise Invalid(f"A step's status is one of: {', '.join(StepStatus)}.")
    return visit.query.words("step")[:60], StepStatus(status)


@routes.get("/board/steps")
def behind(visit: Visit) -> Reply:
    name, status = _cell(visit)
    with visit.reading() as session:
        page = board.list_steps(session, visit.actor, name, status, visit.query.number("page"))
        results = board.results_of(session, visit.actor, page.rows)
        agencies = {each.agency_id for each in page.rows if each.status is StepStatus.WAITING}
        return visit.page(
            "workflows/steps.html",
            name=name,
            status=status,
            page=page,
            does=KINDS[name].does if name in KINDS else "",
            results=results,
            readable={each.id for each in page.rows if board.may_read(visit.actor, each, results)},
            unskippable=board.why_unskippable(name),
            neglect=max((neglect_of(session, each, name) for each in agencies), default=""),
            newest=board.newest_step(session),
            most=board.MOST_AT_ONCE,
        )


@routes.post("/board/steps")
def act(visit: Visit) -> Reply:
    name, status = _cell(visit)
    action, chosen = visit.form.get("action"), visit.form.numbers("selected")
    if newest := visit.form.number("all"):
        with visit.reading() as session:
            chosen = list(board.first_steps(session, visit.actor, name, status, newest))
    if action not in ("retry", "skip") or not 0 < len(chosen) <= board.MOST_AT_ONCE:
        raise Invalid(f"Go back, tick from 1 to {board.MOST_AT_ONCE} steps, and choose Retry or Skip.")
    refused: Counter[str] = Counter()
    for step_id in chosen:
        try:
            with visit.writing() as session:
                if action == "retry":
                    board.retry_step(session, visit.actor, step_id)
                else:
                    board.skip_step(session, visit.actor, step_id, visit.form.get("reason", ""))
        except (Conflict, Forbidden, NotFound) as error:
            if len(chosen) == 1:
                raise
            refused[str(error)] += 1
    saying = (
        f"{'Retried' if action == 'retry' else 'Skipped'} {counted(len(chosen) - refused.total(), 'step')}."
    )
    if refused:
        saying += f" Left {refused.total():,} unchanged. {refused.most_common(1)[0][0]}"
    return Redirect(f"/board/steps?{urlencode({'step': name, 'status': status})}", saying)
