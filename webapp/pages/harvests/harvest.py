"""A harvest's page, with a function for each of its tabs."""

from core_server.accessions.finding import accession_behind
from core_server.annotations.services import annotations_of
from core_server.audit.services import history_of
from core_server.bandwidth.table import all_windows
from core_server.harvests.finding import get_harvest, harvest_steps, largest_tallies
from core_server.harvests.freezing import planned_settings, planned_template
from core_server.harvests.lifecycle import NOT_STARTED, State
from core_server.harvests.watching import whereabouts
from core_server.replica_upkeep.showing import safety_of
from core_server.restrictions.editions import current_rulebook
from core_server.restrictions.listed import listed_warning
from core_server.rights.robots_txt import permission_lacking_waiver
from core_server.system.choices import flags_of
from core_server.tallies.models import TallyKind
from core_server.workflow_plans.names import neglect_of
from harvestry_common.log_search import LogPage, LogQuery
from webapp.pages.harvests.frame import from_afar, harvest_tab, result_shown
from webapp.profile_words import describe_settings
from webapp.replies import Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

LATEST_URLS = 8


@routes.get("/harvests/{harvest_id:int}")
def overview(visit: Visit, harvest_id: int) -> Reply:
    with visit.reading() as session:
        crawling = get_harvest(session, visit.actor, harvest_id).state in (State.RUNNING, State.PAUSED)
    latest, activity, trouble = LogPage(), None, None
    if crawling and (where := whereabouts(visit.core, visit.actor, harvest_id)):
        latest, trouble = from_afar(lambda: where.search_log(LogQuery(count=LATEST_URLS)), latest)
        if not trouble:
            activity, trouble = from_afar(where.activity, None)
    with visit.reading() as session:
        harvest = get_harvest(session, visit.actor, harvest_id)
        begun = harvest.state not in NOT_STARTED and harvest.attempts
        result = result_shown(visit, harvest)
        seeds = (
            harvest.seeds
            if begun or harvest.in_snapshot
            else harvest.only_seeds or [seed.url for seed in harvest.target.active_seeds]
        )
        safety = safety_of(session, visit.actor, harvest)
        # A deferred harvest's situation gives the reason already.
        to_come = harvest.state in NOT_STARTED and not harvest.deferred
        return harvest_tab(
            visit,
            session,
            harvest,
            "overview",
            safety=safety,
            busy=any(each.underway for each in safety.values()),
            steps=(steps := harvest_steps(session, harvest)),
            neglect={each.id: neglect_of(session, each.agency_id, each.name) for each in steps},
            seeds=seeds,
            accession=accession_behind(session, harvest),
            listed=to_come and listed_warning(current_rulebook(session), seeds),
            settings=describe_settings(harvest.settings, harvest.template)
            if begun
            else describe_settings(planned_settings(harvest), planned_template(harvest)),
            unwaived=permission_lacking_waiver(session, harvest),
            limited=bool(all_windows(session)),
            flags=flags_of(session, harvest.agency_id),
            hosts=largest_tallies(session, result, TallyKind.HOST) if result else [],
            formats=largest_tallies(session, result, TallyKind.FORMAT) if result else [],
            lines=latest.lines,
            activity=activity,
            trouble=trouble,
        )


@routes.get("/harvests/{harvest_id:int}/history")
def history(visit: Visit, harvest_id: int) -> Reply:
    with visit.reading() as session:
        harvest = get_harvest(session, visit.actor, harvest_id)
        return harvest_tab(
            visit, session, harvest, "history", history=history_of(session, visit.actor, harvest)
        )


@routes.get("/harvests/{harvest_id:int}/annotations")
def annotations(visit: Visit, harvest_id: int) -> Reply:
    with visit.reading() as session:
        harvest = get_harvest(session, visit.actor, harvest_id)
        return harvest_tab(
            visit, session, harvest, "annotations", notes=annotations_of(session, visit.actor, harvest)
        )
