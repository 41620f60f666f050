"""The tab that says what a harvest left out, and why one URL is or is not in it."""

from core_server.harvests.asking import Answer, ask_about
from core_server.harvests.finding import get_harvest
from core_server.harvests.lifecycle import State
from core_server.harvests.moves import uncovered_moves
from core_server.harvests.watching import whereabouts
from harvestry_common.findings import MOST_CUTS, Findings
from harvestry_common.urls import parse_seed
from webapp.pages.harvests.frame import from_afar, harvest_tab
from webapp.replies import Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

# An answer takes three searches.
_REFRESH_SECONDS, _REFRESH_ANSWER_SECONDS = 2, 20


def _ask(visit: Visit, harvest_id: int, typed: str) -> Answer:
    url = parse_seed(typed)
    with visit.reading() as session:
        crawling = get_harvest(session, visit.actor, harvest_id).state in (State.RUNNING, State.PAUSED)
    where = whereabouts(visit.core, visit.actor, harvest_id)
    return ask_about(where, url, has_queue=crawling and where.on_agent) if where else Answer()


@routes.get("/harvests/{harvest_id:int}/left-out")
def left_out(visit: Visit, harvest_id: int) -> Reply:
    with visit.reading() as session:
        harvest = get_harvest(session, visit.actor, harvest_id)
        # Without its logs, every address would seem never to have been found.
        has_logs = harvest.attempt and not harvest.attempt.result.purged and harvest.state != State.ABORTED
    typed = visit.query.get("url", "").strip() if has_logs else ""
    answer, trouble = from_afar(lambda: _ask(visit, harvest_id, typed) if typed else None, None)
    with visit.reading() as session:
        harvest = get_harvest(session, visit.actor, harvest_id)
        attempt = harvest.attempt
        return harvest_tab(
            visit,
            session,
            harvest,
            "left-out",
            every=_REFRESH_ANSWER_SECONDS if typed else _REFRESH_SECONDS,
            help="scope",
            findings=Findings.from_dict(attempt.findings if attempt else {}),
            uncovered=set(uncovered_moves(session, attempt)) if attempt else set(),
            most_cuts=MOST_CUTS,
            has_logs=has_logs,
            typed=typed,
            answer=answer,
            trouble=trouble,
        )
