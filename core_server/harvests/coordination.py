"""Taking in what agents report, and working out their orders. Every call here can be repeated."""

import random
from dataclasses import replace
from datetime import timedelta
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.agents import services as agents
from core_server.agents.models import Agent
from core_server.authority import Actor
from core_server.columns import now
from core_server.crawler_beans.models import TemplateVersion
from core_server.database import fetch
from core_server.harvests.amending import amended_settings, take_applied
from core_server.harvests.control import abandon, requeue
from core_server.harvests.introducing import identity_of
from core_server.harvests.lapses import renewed_logins, take_lapse
from core_server.harvests.lifecycle import ON_AN_AGENT, Action
from core_server.harvests.models import Attempt, Harvest, Result, ResultState
from core_server.harvests.moves import take_findings
from core_server.harvests.patch_jobs import open_patch_jobs, patch_order, take_patch_report
from core_server.harvests.patch_models import PatchJob
from core_server.harvests.receiving import begin_receiving
from core_server.harvests.transitions import lock_harvest, take
from core_server.harvests.unknown_jobs import offer_for_adoption, orders_to_stop
from core_server.restrictions.editions import current_version
from core_server.settings import CoreSettings
from core_server.site_logins.sealing import logins_to_use, sealed_for
from core_server.targets.models import TargetState
from harvestry_common.domain_jobs import DomainPlan
from harvestry_common.errors import Invalid, NotFound
from harvestry_common.grants import make_ticket
from harvestry_common.profile import make_profile
from wsdl.coordinator import Registration
from wsdl.jobs import AgentStatus, Destination, JobPlan, JobReport, Order, Phase, Setting, Wanted

_BANDWIDTH = ("bytes_per_second", "share", "held_back")
_FIGURES = (
    "done",
    "downloaded",
    "captured",
    "failed",
    "left_out",
    "queued",
    "bytes",
    "seconds",
    "revisits",
    "saved",
)
FEW_EXCLUSIONS = 100
LATEST_CALL = timedelta(minutes=2)
MOST_EXCLUSIONS_IN_A_REPLY = 5000


def settings_list(attempt: Attempt) -> list[Setting]:
    if attempt.harvest.is_import:
        return []
    return [Setting(name, value) for name, value in make_profile(attempt.ran_with["settings"]).assignments()]


def _plan_for(attempt: Attempt, settings: CoreSettings) -> JobPlan:
    harvest, session = attempt.harvest, Session.object_session(attempt)
    assert session
    template_id = attempt.ran_with.get("template_id")
    return JobPlan(
        name=f"harvest-{harvest.id}",
        seeds=attempt.ran_with["seeds"],
        settings=settings_list(attempt),
        exclusions=attempt.ran_with["exclusions"],
        trust_seeds=harvest.trust_seeds,
        template=session.get_one(TemplateVersion, template_id).text if template_id else "",
        domains=[DomainPlan(**each) for each in harvest.domains],
        identity=identity_of(session, settings, harvest.target, harvest.owner),
        logins=sealed_for(
            session, settings, attempt.agent_name, logins_to_use(session, settings, harvest.target)
        ),
        restrictions=current_version(session),
    )


def order_for(attempt: Attempt, settings: CoreSettings, *, with_plan: bool) -> Order:
    result = attempt.result.id
    ticket = make_ticket(settings.store_secret.get_secret_value(), result)
    return Order(
        attempt=attempt.id,
        sequence=attempt.sequence,
        wanted=attempt.wanted,
        destination=Destination(
            store_url=settings.store_url, result=result, ticket=ticket, harvest=attempt.harvest_id
        ),
        plan=_plan_for(attempt, settings) if with_plan else None,
        excluded_since=attempt.excluded_since,
        digests=attempt.digests,
        amended=amended_settings(attempt, with_plan=with_plan),
        renewed=renewed_logins(attempt, settings),
    )


def _open_attempts(session: Session, agent: Agent) -> list[Attempt]:
    query = select(Attempt).where(Attempt.agent_id == agent.id, ~Attempt.closed)
    return list(session.scalars(query.order_by(Attempt.harvest_id)))


def register(session: Session, settings: CoreSettings, details: Registration) -> None:
    agent, replaces = agents.register(session, details, settings.silence)
    if replaces:
        recover_jobs(session, agents.actor_for_agent(agent.name), agent, "came back without its folder")


def recover_jobs(session: Session, actor: Actor, agent: Agent, because_it: str) -> None:
    for attempt in _open_attempts(session, agent):
        harvest = lock_harvest(session, attempt.harvest_id)
        undelivered = attempt.result.files is None and not attempt.abandoned
        if attempt is harvest.attempt and harvest.state in ON_AN_AGENT and undelivered:
            _recover(session, actor, harvest, because_it)
    for job in open_patch_jobs(session, agent):
        lock_harvest(session, job.harvest_id)
        job.abandon()


def _recover(session: Session, actor: Actor, harvest: Harvest, because_it: str) -> None:
    """The job is lost. What a curator had stopped or paused must not start crawling again by itself."""
    assert harvest.attempt
    wanted = Wanted.RUN if harvest.attempt.paused_with_all else harvest.attempt.wanted
    if wanted is Wanted.STOP:
        abandon(session, actor, harvest)
        return
    requeue(session, actor, harvest, because_it)
    # A paused snapshot keeps its jobs from starting, and its Resume would lift no hold.
    with_its_snapshot = harvest.in_snapshot and harvest.target.state is not TargetState.ACTIVE
    if wanted is Wanted.PAUSE and not harvest.hold and not with_its_snapshot:
        harvest.hold = "It was paused when its agent lost the job, and would have to start again."


def _exclusions_to_send(attempt: Attempt, report: JobReport, room: int) -> list[str]:
    """A list of opt-outs can give each of a snapshot's jobs thousands, and a reply holds only so much."""
    excluded, held = attempt.excluded_since, report.exclusions_held
    if held is None or len(excluded) <= FEW_EXCLUSIONS:
        return excluded
    return excluded[held : held + room]


def hand_over(session: Session, attempt: Attempt) -> bool:
    """Returns whether its plan may be sent, once this is committed."""
    if not (attempt.handed_over or attempt.abandoned):
        lock_harvest(session, attempt.harvest_id)
        attempt.handed_over = not attempt.abandoned
    return not attempt.abandoned


def _note_absence(attempt: Attempt) -> None:
    """One that was given up before the agent ever had it is over, once no call can be on its way there."""
    attempt.missing_since = attempt.missing_since or now()
    never_begun = attempt.phase is None and attempt.result.files is not None
    if never_begun and attempt.missing_since < now() - LATEST_CALL:
        attempt.closed = True


def heartbeat(
    session: Session, settings: CoreSettings, name: str, identity: UUID, status: AgentStatus
) -> list[Order]:
    agent = agents.record_heartbeat(session, name, identity, status, settings.silence)
    agent.jobs = len(status.jobs)
    reports = {report.attempt: report for report in status.jobs}
    attempts, patches = _open_attempts(session, agent), open_patch_jobs(session, agent)
    jobs: list[Attempt | PatchJob] = [*attempts, *patches]
    # A plan can be large, so a reply carries one; any one, lest a job that cannot start block the rest.
    missing = [job.id for job in jobs if job.id not in reports and _is_to_be_sent(job)]
    planned = random.choice(missing) if missing else None
    orders, plans, room = [], [], MOST_EXCLUSIONS_IN_A_REPLY
    for attempt in attempts:
        if report := reports.pop(attempt.id, None):
            _take_report(session, attempt, report)
            news = _exclusions_to_send(attempt, report, room)
            room -= len(news) if len(attempt.excluded_since) > FEW_EXCLUSIONS else 0
            orders.append(replace(order_for(attempt, settings, with_plan=False), excluded_since=news))
        elif attempt.id == planned and hand_over(session, attempt):
            plans.append(order_for(attempt, settings, with_plan=True))
        elif not _is_to_be_sent(attempt):
            _note_absence(attempt)
    for job in patches:
        if report := reports.pop(job.id, None):
            take_patch_report(session, job, report)
            orders.append(patch_order(session, settings, job, with_plan=False))
        elif job.id == planned:
            plans.append(patch_order(session, settings, job, with_plan=True))
    return orders + _orders_for_the_rest(session, settings, agent, list(reports.values())) + plans


def _is_to_be_sent(job: Attempt | PatchJob) -> bool:
    return not job.abandoned and (isinstance(job, PatchJob) or job.result.files is None)


def _orders_for_the_rest(
    session: Session, settings: CoreSettings, agent: Agent, reports: list[JobReport]
) -> list[Order]:
    """For jobs that the core does not know, and those whose plan arrived after it had given them up."""
    jobs = [(report, _job_of(session, report)) for report in reports]
    unknown = [report for report, job in jobs if job is None]
    agent.unknown_jobs = [f"{report.name} (result {report.result})" for report in unknown]
    late = [job for _, job in jobs if isinstance(job, Attempt) and job.agent is agent and not job.ending]
    orders = [order_for(each, settings, with_plan=False) for each in late]
    return orders + orders_to_stop(session, settings, unknown)


def _job_of(session: Session, report: JobReport) -> Attempt | PatchJob | None:
    return session.get(Attempt, report.attempt) or session.get(PatchJob, report.attempt)


def complete_job(session: Session, name: str, report: JobReport) -> None:
    if report.phase is not Phase.DONE or report.ending is None:
        raise Invalid("A completion has the phase `done` and an ending.")
    if (attempt := _job_of(session, report)) is None:
        offer_for_adoption(session, name, report)
        return
    if attempt.agent is None or attempt.agent.name != name:
        raise NotFound(f"The core has no record of giving the job {report.attempt} to {name}. Keep it.")
    # The agent before the harvest, as in a heartbeat.
    fetch(session, Agent, attempt.agent.id, lock=True)
    if isinstance(attempt, PatchJob):
        take_patch_report(session, attempt, report)
        attempt.closed = True
        return
    _take_report(session, attempt, report)
    attempt.closed = True
    if session.get(Result, report.result) is None:
        result = Result(
            id=report.result,
            number=len(attempt.harvest.results) + 1,
            provenance=f"Partial harvest: what {name} delivered after it was given up",
            state=ResultState.COLLECTING,
            harvest=attempt.harvest,
            attempt=attempt,
        )
        session.add(result)
        begin_receiving(session, result)


def take_reply(session: Session, attempt_id: UUID, phase: Phase) -> None:
    """The agent has the job, whatever becomes of its next heartbeat."""
    attempt = session.get(PatchJob, attempt_id) or fetch(session, Attempt, attempt_id)
    assert attempt.agent
    fetch(session, Agent, attempt.agent.id, lock=True)
    lock_harvest(session, attempt.harvest_id)
    attempt.phase = attempt.phase or phase


def _take_report(session: Session, attempt: Attempt, report: JobReport) -> None:
    harvest = lock_harvest(session, attempt.harvest_id)
    if attempt.closed or (attempt.ending and not report.ending and attempt.result.files is not None):
        return
    if report.sequence > attempt.sequence:
        # The database was restored to an earlier day, and the agent would ignore its numbers.
        attempt.sequence = report.sequence + 1
    attempt.phase, attempt.sequence_seen, attempt.waiting = report.phase, report.sequence, report.waiting
    for figure in (*_FIGURES, *_BANDWIDTH):
        setattr(attempt, figure, getattr(report, figure))
    attempt.digests_trouble, attempt.missing_since = report.digests_trouble or attempt.digests_trouble, None
    attempt.login_trouble = report.login_trouble
    take_applied(attempt, report.amendment)
    take_findings(session, attempt, report.findings)
    take_lapse(session, attempt, report)
    if report.ending is None:
        return
    first_news = attempt.ending is None
    attempt.ending = report.ending
    if attempt.superseded or not attempt.abandoned:
        attempt.explanation = report.explanation
    attempt.ended_at = attempt.ended_at or now()
    if (
        not attempt.abandoned
        and not attempt.superseded
        and harvest.state in ON_AN_AGENT
        and (first_news or report.phase is Phase.DONE)
    ):
        if first_news:
            actor = agents.actor_for_agent(attempt.agent_name)
            take(session, actor, harvest, Action.END_CRAWL, report.explanation)
        begin_receiving(session, attempt.result)
