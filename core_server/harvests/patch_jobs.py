"""A patch on its agent: orders and reports as for an attempt, but none of them touch the harvest."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.agents.halts import halt_on_fetching
from core_server.agents.models import Agent
from core_server.harvests.introducing import identity_of
from core_server.harvests.models import Result
from core_server.harvests.patch_models import PatchJob
from core_server.harvests.transitions import lock_harvest
from core_server.restrictions.editions import current_version
from core_server.settings import CoreSettings
from core_server.site_logins.sealing import logins_to_use, sealed_for
from core_server.workflow.steps import add_step
from harvestry_common.grants import make_ticket
from harvestry_common.patches import NamedUrl, PatchPlan
from harvestry_common.profile import make_profile
from wsdl.jobs import Destination, JobPlan, JobReport, Order, Setting, Wanted

HARVESTER = "builtin"
"""It fetches every patch, whichever harvester did the crawl."""

DISCARD = "discard-patch"

_REPORTED = ("phase", "waiting", "done", "queued", "captured", "bytes", "bytes_per_second", "held_back")


def open_patch_jobs(session: Session, agent: Agent) -> Sequence[PatchJob]:
    query = select(PatchJob).where(~PatchJob.closed, PatchJob.agent_id == agent.id)
    return session.scalars(query.order_by(PatchJob.harvest_id)).all()


def drop_patch_job(session: Session, job: PatchJob) -> None:
    """Its agent is told to abort, and what it has delivered is purged."""
    job.abandon()
    job.superseded = True
    add_step(session, job, DISCARD)


def drop_patch_for(session: Session, result: Result) -> None:
    for job in session.scalars(select(PatchJob).where(PatchJob.result_id == result.id, ~PatchJob.superseded)):
        drop_patch_job(session, job)


def wanted_now(session: Session, job: PatchJob) -> Wanted:
    """It pauses while everything is paused or its harvest is held, and goes on by itself."""
    if job.wanted not in (Wanted.RUN, Wanted.PAUSE):
        return job.wanted
    return Wanted.PAUSE if job.harvest.hold or halt_on_fetching(session) else Wanted.RUN


def patch_order(session: Session, settings: CoreSettings, job: PatchJob, *, with_plan: bool) -> Order:
    ticket = make_ticket(settings.store_secret.get_secret_value(), job.files)
    return Order(
        attempt=job.id,
        sequence=job.sequence,
        wanted=job.wanted,
        destination=Destination(
            store_url=settings.store_url, result=job.files, ticket=ticket, harvest=job.harvest_id
        ),
        plan=_plan_for(session, settings, job) if with_plan else None,
        excluded_since=job.excluded_since,
    )


def _plan_for(session: Session, settings: CoreSettings, job: PatchJob) -> JobPlan:
    harvest, plan = job.harvest, job.plan
    assert job.agent
    return JobPlan(
        name=job.name,
        # The harvest's own, so that trusting them lists no address which the crawl could not reach.
        seeds=plan["seeds"],
        trust_seeds=harvest.trust_seeds,
        settings=[Setting(*each) for each in make_profile(plan["settings"]).assignments()],
        exclusions=job.exclusions,
        identity=identity_of(session, settings, harvest.target, harvest.owner),
        logins=sealed_for(
            session, settings, job.agent.name, logins_to_use(session, settings, harvest.target)
        ),
        restrictions=current_version(session),
        patch=PatchPlan(
            urls=[NamedUrl(**each) for each in plan["urls"]],
            permitted=plan["permitted"],
            refused=plan["refused"],
            moved_to=plan["moved_to"],
        ),
    )


def take_patch_report(session: Session, job: PatchJob, report: JobReport) -> None:
    lock_harvest(session, job.harvest_id)
    if job.closed:
        return
    if report.sequence > job.sequence:
        # The database was restored to an earlier day, and the agent would ignore its numbers.
        job.sequence = report.sequence + 1
    job.sequence_seen = report.sequence
    for name in _REPORTED:
        setattr(job, name, getattr(report, name))
    if report.ending:
        job.ending, job.explanation = report.ending, report.explanation
    job.want(wanted_now(session, job))
