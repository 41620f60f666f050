from functools import partial

from core_server.audit.services import history_of
from core_server.harvests.finding import list_harvests
from core_server.harvests.starting import gate_refusal
from core_server.scheduling.situation import situation_of
from core_server.targets.services import get_target, list_targets
from webapp.profile_form import describe_settings
from webapp.replies import Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


@routes.get("/targets")
def targets(visit: Visit) -> Reply:
    with visit.reading() as session:
        page = list_targets(
            session, visit.actor, words=visit.query.words("q"), page=visit.query.number("page", 1)
        )
        return visit.page("targets/list.html", page=page)


@routes.get("/targets/{target_id:int}")
def target(visit: Visit, target_id: int) -> Reply:
    with visit.reading() as session:
        found = get_target(session, visit.actor, target_id)
        return visit.page(
            "targets/target.html",
            target=found,
            refusal=gate_refusal(found),
            settings=describe_settings(found.settings),
            page=list_harvests(session, visit.actor, target_id=target_id, page=visit.query.number("page", 1)),
            history=history_of(session, visit.actor, found),
            situation_of=partial(situation_of, session, silence=visit.core.settings.silence),
        )
