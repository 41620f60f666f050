"""A harvest's page, with a function for each of its tabs."""

from collections.abc import Callable
from typing import Any, TypeVar

from sqlalchemy.orm import Session

from core_server.audit.services import history_of
from core_server.harvests import files
from core_server.harvests.control import actions_open
from core_server.harvests.finding import get_harvest, harvest_steps, result_numbered
from core_server.harvests.lifecycle import IN_PROGRESS, State
from core_server.harvests.models import Harvest, Result
from core_server.review.services import replay_links
from core_server.scheduling.situation import situation_of
from harvestry_common.errors import NotFound, Unavailable
from webapp.profile_form import describe_settings
from webapp.replies import Content, Reply
from webapp.routes import Routes
from webapp.visit import Visit

T = TypeVar("T")

routes = Routes()

LATEST_URLS = 8
LOG_LINES = 200


def _tab(visit: Visit, session: Session, harvest: Harvest, tab: str, /, **values: Any) -> Content:
    silence = visit.core.settings.silence
    return visit.page(
        f"harvests/{tab}.html",
        tab=tab,
        harvest=harvest,
        result=_result_shown(visit, harvest),
        actions=actions_open(visit.actor, harvest, silence),
        situation=situation_of(session, harvest, silence),
        live=harvest.state in IN_PROGRESS,
        **values,
    )


def _result_shown(visit: Visit, harvest: Harvest) -> Result | None:
    if number := visit.query.number("result"):
        return result_numbered(harvest, number)
    current = harvest.attempt.result if harvest.attempt else None
    preferred = [harvest.endorsed, *([current] if current in harvest.reviewable else []), *harvest.reviewable]
    return next((each for each in (*preferred, current, *reversed(harvest.results)) if each), None)


def _from_afar(fetch: Callable[[], list[T]]) -> tuple[list[T], str]:
    """What another service holds, or why it cannot be had. The rest of the page does not depend on it."""
    try:
        return fetch(), ""
    except (Unavailable, NotFound) as error:
        return [], str(error)


@routes.get("/harvests/{harvest_id:int}")
def overview(visit: Visit, harvest_id: int) -> Reply:
    with visit.reading() as session:
        crawling = get_harvest(session, visit.actor, harvest_id).state in (State.RUNNING, State.PAUSED)
    lines, _ = _from_afar(
        lambda: files.latest_log_lines(visit.core, visit.actor, harvest_id, LATEST_URLS) if crawling else []
    )
    with visit.reading() as session:
        harvest = get_harvest(session, visit.actor, harvest_id)
        steps, settings = harvest_steps(session, harvest), describe_settings(harvest.settings)
        return _tab(visit, session, harvest, "overview", steps=steps, settings=settings, lines=lines)


@routes.get("/harvests/{harvest_id:int}/replay")
def replay(visit: Visit, harvest_id: int) -> Reply:
    with visit.reading() as session:
        harvest = get_harvest(session, visit.actor, harvest_id)
        result = _result_shown(visit, harvest)
        seed = min(visit.query.number("seed"), len(harvest.seeds) - 1)
        address = None
        if result and result.captures:
            address = replay_links(visit.core.settings, visit.actor, result).to(harvest.seeds[seed])
        return _tab(visit, session, harvest, "replay", address=address, seed=seed)


@routes.get("/harvests/{harvest_id:int}/log")
def log(visit: Visit, harvest_id: int) -> Reply:
    with visit.reading() as session:
        get_harvest(session, visit.actor, harvest_id)
    lines, trouble = _from_afar(
        lambda: files.latest_log_lines(visit.core, visit.actor, harvest_id, LOG_LINES)
    )
    with visit.reading() as session:
        harvest = get_harvest(session, visit.actor, harvest_id)
        return _tab(visit, session, harvest, "log", lines=lines, trouble=trouble, most=LOG_LINES)


@routes.get("/harvests/{harvest_id:int}/files")
def stored_files(visit: Visit, harvest_id: int) -> Reply:
    with visit.reading() as session:
        result = _result_shown(visit, get_harvest(session, visit.actor, harvest_id))
        number = result.number if result else 0
    found, trouble = _from_afar(
        lambda: files.list_files(visit.core, visit.actor, harvest_id, number) if number else []
    )
    with visit.reading() as session:
        harvest = get_harvest(session, visit.actor, harvest_id)
        return _tab(visit, session, harvest, "files", files=found, trouble=trouble)


@routes.get("/harvests/{harvest_id:int}/results/{number:int}/{folder}/{name}")
def download(visit: Visit, harvest_id: int, number: int, folder: str, name: str) -> Reply:
    stored = files.open_file(visit.core, visit.actor, harvest_id, number, f"{folder}/{name}")
    headers = {
        "Content-Length": str(stored.file.size),
        "Content-Disposition": f'attachment; filename="{name}"',
    }
    return Content(stored.content.blocks, "application/octet-stream", headers=headers)


@routes.get("/harvests/{harvest_id:int}/history")
def history(visit: Visit, harvest_id: int) -> Reply:
    with visit.reading() as session:
        harvest = get_harvest(session, visit.actor, harvest_id)
        return _tab(visit, session, harvest, "history", history=history_of(session, visit.actor, harvest))
