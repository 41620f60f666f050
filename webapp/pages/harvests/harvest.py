"""A harvest's page, with a function for each of its tabs."""

from collections.abc import Callable
from typing import Any, TypeVar

from sqlalchemy.orm import Session

from core_server.annotations.services import annotations_of
from core_server.audit.services import history_of
from core_server.authority import Privilege
from core_server.harvests import files
from core_server.harvests.control import actions_open
from core_server.harvests.finding import get_harvest, harvest_steps, largest_tallies, result_numbered
from core_server.harvests.lifecycle import IN_PROGRESS, NOT_STARTED, Action, State
from core_server.harvests.models import Harvest, Result
from core_server.harvests.starting import planned_settings
from core_server.retention.purging import purge_date
from core_server.review.services import replay_links
from core_server.scheduling.situation import situation_of
from core_server.system.choices import flags_of, reasons_for
from core_server.tallies.models import TallyKind
from harvestry_common.errors import HarvestryError
from webapp.profile_words import describe_settings
from webapp.replies import Content, Reply
from webapp.routes import Routes
from webapp.visit import Visit

T = TypeVar("T")

routes = Routes()

LATEST_URLS = 8
LOG_LINES = 200


def _tab(visit: Visit, session: Session, harvest: Harvest, tab: str, /, **values: Any) -> Content:
    silence = visit.core.settings.silence
    actions = actions_open(visit.actor, harvest, silence)
    return visit.page(
        f"harvests/{tab}.html",
        tab=tab,
        harvest=harvest,
        result=_result_shown(visit, harvest),
        actions=actions,
        situation=situation_of(session, harvest, silence),
        live=harvest.state in (State.SCHEDULED, *IN_PROGRESS),
        reasons=reasons_for(session, harvest.agency_id, targets=False) if Action.REJECT in actions else [],
        alerts=[
            each
            for subject in (harvest, harvest.target)
            if visit.actor.may(Privilege.VIEW_RECORDS, subject)
            for each in annotations_of(session, visit.actor, subject)
            if each.alert
        ],
        purge_date=purge_date(session, harvest),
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
    except HarvestryError as error:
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
        begun = harvest.state not in NOT_STARTED and harvest.attempts
        result = _result_shown(visit, harvest)
        return _tab(
            visit,
            session,
            harvest,
            "overview",
            steps=harvest_steps(session, harvest),
            seeds=harvest.seeds if begun else [seed.url for seed in harvest.target.active_seeds],
            settings=describe_settings(harvest.settings if begun else planned_settings(harvest)),
            flags=flags_of(session, harvest.agency_id),
            hosts=largest_tallies(session, result, TallyKind.HOST) if result else [],
            formats=largest_tallies(session, result, TallyKind.FORMAT) if result else [],
            lines=lines,
        )


@routes.get("/harvests/{harvest_id:int}/replay")
def replay(visit: Visit, harvest_id: int) -> Reply:
    with visit.reading() as session:
        harvest = get_harvest(session, visit.actor, harvest_id)
        result = _result_shown(visit, harvest)
        seeds = result.attempt.ran_with["seeds"] if result else []
        seed = min(visit.query.number("seed"), len(seeds) - 1)
        address = None
        if result and result.captures and not result.purged:
            address = replay_links(visit.core.settings, visit.actor, result).to(seeds[seed])
        return _tab(visit, session, harvest, "replay", address=address, seeds=seeds, seed=seed)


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
        number = result.number if result and not result.purged else 0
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


@routes.get("/harvests/{harvest_id:int}/annotations")
def annotations(visit: Visit, harvest_id: int) -> Reply:
    with visit.reading() as session:
        harvest = get_harvest(session, visit.actor, harvest_id)
        return _tab(
            visit, session, harvest, "annotations", notes=annotations_of(session, visit.actor, harvest)
        )
