"""Running checks: a few at a time become steps, and a robot has an agent do each."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from uuid import UUID

from sqlalchemy import ColumnElement, select, true
from sqlalchemy.orm import Session

from core_server.agents.availability import agents_to_try, served_by
from core_server.audit.services import audit
from core_server.authority import Actor
from core_server.columns import now
from core_server.core import Core
from core_server.harvests.freezing import exclusions_for
from core_server.harvests.introducing import identity_of
from core_server.intray.telling import notify
from core_server.probes.models import FINDINGS, Check, CheckState
from core_server.probes.services import NO_AGENT, agents_for_checks, obstacle_to_checks
from core_server.restrictions.editions import current_version
from core_server.settings import CoreSettings
from core_server.site_logins.sealing import logins_to_use, sealed_for
from core_server.targets.models import Target
from core_server.workflow.models import OPEN, Step
from core_server.workflow.robots import Assignment, Completed, Underway
from core_server.workflow.steps import add_step
from harvestry_common import wording
from harvestry_common.errors import NotFound, Unavailable
from harvestry_common.profile import make_profile
from harvestry_common.site_logins import Login
from wsdl.jobs import Setting
from wsdl.probes import Finding, ProbePlan, ProbeReport

STEP = "probe"
AT_ONCE = 6
CHECKER = Actor.system("Reachability check")

_OVERTAKEN = "A later check took its place, or its target was deleted."
_ANY_UNFINISHED = (
    select(Check.id)
    .where(Check.state.in_((CheckState.QUEUED, CheckState.RUNNING)))
    .order_by(Check.state)
    .limit(1)
)


def plan_for(session: Session, settings: CoreSettings, target: Target) -> ProbePlan:
    permissions = {permission for seed in target.active_seeds for permission in seed.permissions}
    seeds = [seed.url for seed in target.active_seeds]
    return ProbePlan(
        seeds=seeds,
        settings=[Setting(*each) for each in make_profile(target.settings).assignments()],
        exclusions=exclusions_for(session, target.agency_id, seeds, permissions),
        # The target may be deleted yet, and its page with it.
        identity=identity_of(session, settings, target.agency),
        restrictions=current_version(session),
    )


@dataclass(frozen=True)
class Errand:
    key: UUID
    plan: ProbePlan
    logins: list[Login]
    agents: list[tuple[str, str]]
    """The names and addresses of those to ask."""
    obstacle: str


@dataclass(frozen=True)
class Probing:
    core: Core

    def admit(self) -> None:
        """Only a few checks have a step at any time, so that thousands can wait at no cost."""
        if not self.core.database.glance(_ANY_UNFINISHED):
            return
        with self.core.database.reading() as session:
            # A check that no agent may make takes no room from those that can be made.
            feasible = self._feasible(session)
            running = select(Check.id, Step.status).outerjoin(Check.step).where(feasible)
            statuses = session.execute(running.where(Check.state == CheckState.RUNNING)).all()
            given_up = [number for number, status in statuses if status not in OPEN]
            room = max(AT_ONCE - len(statuses) + len(given_up), 0)
            queued = select(Check.id).where(Check.state == CheckState.QUEUED, Check.due_at <= now(), feasible)
            # The latest first: someone is watching it, while a bulk check is in no hurry.
            due = session.scalars(queued.order_by(Check.due_at.desc()).limit(room)).all()
        if not (given_up or due):
            return
        with self.core.database.writing() as session:
            chosen = select(Check).where(Check.id.in_([*given_up, *due])).order_by(Check.id)
            for check in session.scalars(chosen.with_for_update()).all():
                if check.state is CheckState.QUEUED and check.due_at <= now():
                    check.step, check.state = add_step(session, check, STEP), CheckState.RUNNING
                elif check.state is CheckState.RUNNING and not (check.step and check.step.status in OPEN):
                    cause = check.step.message if check.step else ""
                    _finish(session, check, "", [], f"The check could not be made. {cause}".strip())

    def _feasible(self, session: Session) -> ColumnElement[bool]:
        agents = agents_for_checks(session, self.core.settings.silence)
        return Check.target.has(served_by(agents, Target.agency_id)) if agents else true()

    def probe(self, assignment: Assignment) -> Completed | Underway:
        with self.core.database.reading() as session:
            check = session.scalar(select(Check).where(Check.step_id == assignment.step_id))
            if check is None:
                return Completed(_OVERTAKEN)
            plan = plan_for(session, self.core.settings, check.target)
            logins = logins_to_use(session, self.core.settings, check.target)
            errand = self.errand(session, check.target, assignment, plan, logins)
        name, report = self.hear(errand)
        seeds = wording.counted(report.seeds, "seed")
        if report.checked < report.seeds:
            return Underway(f"The agent {name} has checked {report.checked:,} of {seeds}.")
        record = partial(_record, assignment.step_id, name, report.findings)
        return Completed(f"The agent {name} checked {seeds}.", record)

    def errand(
        self, session: Session, target: Target, assignment: Assignment, plan: ProbePlan, logins: list[Login]
    ) -> Errand:
        silence = self.core.settings.silence
        able = [each for each in agents_for_checks(session, silence) if each.allows(target.agency_id)]
        # A channel's agents may be the only ones that can reach the site.
        able = [each for each in able if target.channel in each.channels] or able
        if any(each.steps for each in logins):
            # One without a browser can at least say so.
            able = [each for each in able if each.has_browser] or able
        agents = [(each.name, each.url) for each in agents_to_try(able, assignment.job_key)]
        obstacle = obstacle_to_checks(session, target.agency, silence) or NO_AGENT
        return Errand(assignment.job_key, plan, logins, agents, obstacle)

    def hear(self, errand: Errand) -> tuple[str, ProbeReport]:
        """From the first agent that answers."""
        trouble = Unavailable(errand.obstacle)
        for name, url in errand.agents:
            with self.core.database.reading() as session:
                plan = replace(
                    errand.plan, logins=sealed_for(session, self.core.settings, name, errand.logins)
                )
            try:
                return name, self._ask(name, url, errand.key, plan)
            except Unavailable as error:
                trouble = Unavailable(f"Waiting for the agent {name}. {error}")
        raise trouble

    def _ask(self, name: str, url: str, key: UUID, plan: ProbePlan) -> ProbeReport:
        agent = self.core.agent(name, url)
        with suppress(NotFound):
            return agent.get_probe(key)
        return agent.start_probe(key, plan)


def _record(step_id: int, agent_name: str, findings: list[Finding], session: Session) -> None:
    if check := session.scalar(select(Check).where(Check.step_id == step_id).with_for_update()):
        _finish(session, check, agent_name, findings, "")


def _finish(session: Session, check: Check, agent_name: str, findings: list[Finding], failure: str) -> None:
    check.state, check.checked_at, check.step = CheckState.DONE, now(), None
    check.agent_name, check.failure = agent_name, failure
    check.found = FINDINGS.dump_python(findings, mode="json")
    check.judge()
    problems = wording.counted(len(check.problems), "problem") if check.problems else "no problem"
    message = failure or f"Checked {wording.counted(len(findings), 'seed')}, and found {problems}."
    audit(session, CHECKER, "check", check.target, message)
    if check.tell:
        title = f"The check of {check.target} has ended"
        notify(session, [check.tell], title, message, f"/targets/{check.target_id}/check")
        check.tell = None
