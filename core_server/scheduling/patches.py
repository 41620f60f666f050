"""Giving queued patches to agents, and keeping those under way within the permissions as they are now."""

from datetime import timedelta
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.agents.availability import lack_of_room
from core_server.agents.channels import SELECTIVE, Kind, kinds
from core_server.agents.halts import halt_on_starting
from core_server.agents.models import Agent
from core_server.authorisations.models import Permission
from core_server.database import Database, fetch
from core_server.domains.opt_outs import opt_outs_among
from core_server.harvests.control import crawls_by_agent
from core_server.harvests.freezing import exclusions_for
from core_server.harvests.lifecycle import State
from core_server.harvests.models import Harvest
from core_server.harvests.patch_jobs import HARVESTER, wanted_now
from core_server.harvests.patch_models import PatchJob
from core_server.harvests.transitions import lock_harvest
from core_server.scheduling.capacity import Vacancy, vacancy_for
from core_server.scheduling.sharing import admission
from core_server.setbacks import Setbacks
from core_server.site_logins.sealing import needs_browser
from wsdl.jobs import Wanted

SUPERVISE_SECONDS = 2.0

_LIVE = PatchJob.under_way(Wanted.RUN, Wanted.PAUSE)
_ANY_OPEN = select(PatchJob.id).where(~PatchJob.closed).limit(1)
_SETBACKS = Setbacks("patching", "A patch of the harvest {} could not be given to an agent")


def vacancy_for_patch(session: Session, harvest: Harvest, silence: timedelta) -> Vacancy:
    if harvest.hold:
        return Vacancy(None, f"The harvest is held. {harvest.hold}")
    # A reviewer is waiting, so the patch of a snapshot's job does not queue behind the snapshot.
    channel = harvest.channel if kinds(session).get(harvest.channel) is Kind.SELECTIVE else SELECTIVE
    vacancy = vacancy_for(
        session, HARVESTER, harvest.agency, silence, channel, browser=needs_browser(session, harvest.target)
    )
    if vacancy.agent and (refusal := admission(session).refusal(harvest.bandwidth_percent)):
        return Vacancy(None, refusal)
    return vacancy


def give_out_patches(database: Database, silence: timedelta) -> bool:
    """Returns whether it gave out any."""
    if not database.glance(_ANY_OPEN):
        return False
    with database.reading() as session:
        queued = select(PatchJob.id, PatchJob.harvest_id).where(
            ~PatchJob.closed, PatchJob.agent_id.is_(None), _SETBACKS.spares(database, PatchJob.harvest_id)
        )
        jobs = session.execute(queued.order_by(PatchJob.created_at)).all()
    waiting, gave = set[object](), False
    for job_id, harvest_id in jobs:
        with _SETBACKS.minding(database, harvest_id):
            gave |= _offer(database, silence, job_id, waiting)
    return gave


def _offer(database: Database, silence: timedelta, job_id: UUID, waiting: set[object]) -> bool:
    """What keeps one waiting keeps its like waiting too, so `waiting` collects their kinds."""
    with database.reading() as session:
        harvest = fetch(session, PatchJob, job_id).harvest
        browser = needs_browser(session, harvest.target)
        like = harvest.agency_id, harvest.bandwidth_percent, harvest.channel, browser
        if harvest.hold or like in waiting:
            return False
        agent = vacancy_for_patch(session, harvest, silence).agent
    if agent:
        with database.writing() as session:
            return _claim(session, job_id, agent.id)
    waiting.add(like)
    return False


def _claim(session: Session, job_id: UUID, agent_id: int) -> bool:
    """With the same locks, in the same order, as for a harvest."""
    agent = fetch(session, Agent, agent_id, lock=True)
    withdrawn = agent.drained_at or agent.forgotten or halt_on_starting(session)
    if withdrawn or lack_of_room(agent, crawls_by_agent(session).get(agent.id, 0)):
        return False
    job = fetch(session, PatchJob, job_id)
    if admission(session, lock=True).refusal(job.harvest.bandwidth_percent):
        return False
    harvest = lock_harvest(session, job.harvest_id)
    if job.agent_id is None and not job.closed and not harvest.hold:
        _bring_into_line(session, job)
        if not job.closed:
            job.agent = agent
            return True
    return False


def supervise_patches(database: Database) -> None:
    with database.reading() as session:
        behind = [
            each.id
            for each in session.scalars(select(PatchJob).where(*_LIVE)).all()
            if _reason_to_stop(session, each)
            or (
                each.agent_id and (_newly_excluded(session, each) or wanted_now(session, each) != each.wanted)
            )
        ]
    for job_id in behind:
        with database.writing() as session:
            job = fetch(session, PatchJob, job_id)
            lock_harvest(session, job.harvest_id)
            if job.is_live:
                _bring_into_line(session, job)


def _bring_into_line(session: Session, job: PatchJob) -> None:
    job.excluded_since = [*job.excluded_since, *_newly_excluded(session, job)]
    if reason := _reason_to_stop(session, job):
        job.stop(reason)
    else:
        job.want(wanted_now(session, job))


def _permissions(session: Session, job: PatchJob) -> list[Permission]:
    return [fetch(session, Permission, each) for each in job.permissions]


def _reason_to_stop(session: Session, job: PatchJob) -> str:
    if job.harvest.state not in (State.HARVESTED, State.FAILED):
        return f"The harvest is {job.harvest.state} now, so the patch was stopped."
    for permission in _permissions(session, job):
        if not permission.in_force:
            return f"The permission “{permission}” is {permission.standing} now, so the patch was stopped."
    return ""


def _newly_excluded(session: Session, job: PatchJob) -> list[str]:
    urls = [*job.plan["seeds"], *(each["url"] for each in job.plan["urls"])]
    excluded = exclusions_for(session, job.harvest.agency_id, urls, _permissions(session, job))
    if job.harvest.in_snapshot:
        excluded += opt_outs_among(session, job.harvest.agency_id, urls)
    return sorted(set(excluded) - {*job.exclusions, *job.excluded_since})
