from functools import partial

from core_server.harvests.finding import list_harvests
from core_server.harvests.lifecycle import IN_PROGRESS, State
from core_server.scheduling.situation import situation_of
from webapp.replies import Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

STATE_FILTERS = {
    "": "Any state",
    "in_progress": "In progress",
    "troubled": "Needs attention",
    **{state.value: state.capitalize() for state in State},
}


@routes.get("/harvests")
def harvests(visit: Visit) -> Reply:
    chosen = visit.query.get("state", "")
    with visit.reading() as session:
        page = list_harvests(
            session,
            visit.actor,
            words=visit.query.words("q"),
            states=IN_PROGRESS if chosen == "in_progress" else [state for state in State if state == chosen],
            troubled=chosen == "troubled",
            page=visit.query.number("page", 1),
        )
        return visit.page(
            "harvests/list.html",
            page=page,
            states=STATE_FILTERS,
            situation_of=partial(situation_of, session, silence=visit.core.settings.silence),
        )
