"""The reachability check of a target, and the list of targets whose check found a problem."""

from datetime import timedelta

from core_server.accounts.services import user_of
from core_server.columns import now
from core_server.probes import mending, services
from core_server.probes.models import CheckState
from core_server.targets.finding import get_target
from core_server.targets.gates import harvest_refusal
from harvestry_common import wording
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

_LONGEST_HOURS = 10_000


@routes.get("/targets/checks")
def list_problems(visit: Visit) -> Reply:
    with visit.reading() as session:
        page = services.list_problems(session, visit.actor, visit.query.number("page", 1))
        unfinished = services.count_unfinished(session, visit.actor)
        agency = user_of(session, visit.actor).agency
        obstacle = services.obstacle_to_checks(session, agency, visit.core.settings.silence)
        return visit.page(
            "checks/list.html", page=page, unfinished=unfinished, obstacle=obstacle, live=unfinished > 0
        )


@routes.get("/targets/{target_id:int}/check")
def show(visit: Visit, target_id: int) -> Reply:
    with visit.reading() as session:
        target = get_target(session, visit.actor, target_id)
        if target.is_group:
            return Redirect(target.path, "A group has no seeds of its own. Check its members.")
        check = services.check_of(session, target)
        unfinished = check is not None and check.state is not CheckState.DONE
        put_off = check is not None and unfinished and check.due_at > now()
        live = unfinished and not put_off
        return visit.page(
            "checks/check.html",
            target=target,
            check=check,
            findings=check.findings if check else {},
            troubled={each.hops[0].url for each in check.problems} if check else set(),
            put_off=put_off,
            live=live,
            progress=services.progress_of(session, check, visit.core.settings.silence)
            if check and live
            else "",
            refusal=harvest_refusal(target),
            destination_of=mending.destination_of,
        )


@routes.post("/targets/{target_id:int}/check")
def request(visit: Visit, target_id: int) -> Reply:
    delay = timedelta(hours=min(visit.form.number("hours"), _LONGEST_HOURS))
    with visit.writing() as session:
        services.request_check(session, visit.actor, target_id, delay=delay)
    return Redirect(f"/targets/{target_id}/check", "You will be notified of the outcome." if delay else "")


@routes.post("/targets/{target_id:int}/check/take")
def take_destination(visit: Visit, target_id: int) -> Reply:
    seed_id, url = visit.form.number("seed"), visit.form.get("address", "")
    with visit.writing() as session:
        seed = mending.take_destination(session, visit.actor, target_id, seed_id, url)
        saying = "The seed has its new address."
        if not seed.permissions:
            saying += " No permission covers it: link one under Seeds."
    return Redirect(f"/targets/{target_id}/check", saying)


@routes.post("/targets/{target_id:int}/check/deactivate")
def deactivate(visit: Visit, target_id: int) -> Reply:
    seed_ids = visit.form.numbers("selected")
    with visit.writing() as session:
        mending.deactivate_seeds(session, visit.actor, target_id, seed_ids)
    saying = f"Deactivated {wording.counted(len(seed_ids), 'seed')}. Undo that under Seeds."
    return Redirect(f"/targets/{target_id}/check", saying)
