"""The robot that has an agent load a result's pages. A browser's troubles hold up no later step."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta

from sqlalchemy.orm import Session

from core_server.agents.availability import agents_to_try, out_of_service
from core_server.agents.halts import halt_on_fetching
from core_server.columns import now
from core_server.core import Core
from core_server.database import fetch
from core_server.harvests.introducing import identity_of
from core_server.harvests.models import Result, ResultState
from core_server.harvests.receiving import ROBOT
from core_server.patching.permitting import profile_now
from core_server.rendering.planning import Brief, brief_for, pages_for
from core_server.rendering.terms import (
    agents_with_browsers,
    exclusions_now,
    lack_of_browser,
    refusal_of_live,
    uncovered,
)
from core_server.restrictions.editions import current_version
from core_server.review.api import open_review
from core_server.site_logins.sealing import logins_to_use, sealed_for
from core_server.workflow.models import Step
from core_server.workflow.robots import MAX_ATTEMPTS, Assignment, Completed, Skipped, Underway
from harvestry_common import wording
from harvestry_common.errors import HarvestryError, NotFound, Unavailable
from harvestry_common.grants import make_ticket
from wsdl.harvest_agent import HarvestAgent
from wsdl.jobs import Destination, Setting
from wsdl.rendering import RenderPlan, RenderReport, Side

LONGEST_WAIT = timedelta(hours=2)
"""The steps that follow have waited long enough by then."""


@dataclass(frozen=True)
class _Circumstances:
    agents: list[tuple[str, HarvestAgent]]
    obstacle: str
    brief: Brief
    live: bool
    exclusions: list[str]

    @property
    def terms(self) -> str:
        return hashlib.sha256("\n".join(self.exclusions).encode()).hexdigest() if self.live else ""


@dataclass(frozen=True)
class Rendering:
    core: Core

    def render(self, assignment: Assignment) -> Completed | Underway:
        with self.core.database.reading() as session:
            result = fetch(session, Result, assignment.subject)
            brief = brief_for(result, assignment)
            needless = _reason_to_skip(session, result, brief)
            circumstances = self._circumstances(session, result, assignment, brief or Brief())
            step = fetch(session, Step, assignment.step_id)
            waited, is_last_try = now() - (step.started_at or now()), step.attempts + 1 >= MAX_ATTEMPTS
        if needless:
            self._stop(circumstances, assignment)
            return Skipped(needless)
        try:
            return self._advance(circumstances, assignment)
        except Unavailable as error:
            if waited < LONGEST_WAIT:
                raise
            self._stop(circumstances, assignment)
            return Skipped(f"It gave up after {wording.duration(waited.total_seconds())}. {error}")
        except HarvestryError as error:
            if not is_last_try:
                raise
            return Skipped(f"It gave up after {MAX_ATTEMPTS} tries. {error}")

    def _circumstances(
        self, session: Session, result: Result, assignment: Assignment, brief: Brief
    ) -> _Circumstances:
        able, zone = agents_with_browsers(session, result.harvest), result.harvest.agency.zone
        reasons = [out_of_service(each, self.core.settings.silence, zone) for each in able]
        ready = [each for each, reason in zip(able, reasons, strict=True) if not reason]
        tried = agents_to_try(ready, assignment.job_key)
        live = brief.live and not refusal_of_live(session, result)
        obstacle = "" if ready else f"Waiting for an agent that has a browser: {' '.join(reasons[:5])}"
        if live and (halt := halt_on_fetching(session)):
            obstacle = f"{halt.notice(zone)} The screenshots are taken when they are resumed."
        agents = [(each.name, self.core.agent(each.name, each.url)) for each in tried]
        excluded = [*exclusions_now(session, result), *profile_now(result).exclude] if live else []
        return _Circumstances(agents, obstacle, brief, live, excluded)

    def _stop(self, circumstances: _Circumstances, assignment: Assignment) -> None:
        for _, agent in circumstances.agents if assignment.underway else ():
            # An agent also drops a job that it is no longer asked about.
            with suppress(Unavailable):
                agent.stop_render(assignment.job_key)

    def _advance(self, circumstances: _Circumstances, assignment: Assignment) -> Completed | Underway:
        if circumstances.obstacle:
            self._stop(circumstances, assignment)
            raise Unavailable(circumstances.obstacle)
        answering, trouble = [], ""
        for name, agent in circumstances.agents:
            try:
                known = _job_on(agent, assignment, circumstances.terms)
            except Unavailable as error:
                trouble = f"Waiting for the agent {name}. {error}"
                continue
            if known:
                return _outcome(name, known)
            answering.append((name, agent))
        for name, agent in answering:
            plan = self._plan(circumstances, assignment, name)
            if not plan.pages:
                return Skipped("The result has no page to load.")
            try:
                report = agent.start_render(assignment.job_key, plan)
            except Unavailable as error:
                trouble = f"Waiting for the agent {name}. {error}"
            else:
                return _outcome(name, report)
        raise Unavailable(trouble)

    def _plan(self, circumstances: _Circumstances, assignment: Assignment, agent_name: str) -> RenderPlan:
        settings = self.core.settings
        with self.core.database.reading() as session:
            result = fetch(session, Result, assignment.subject)
            harvest_id, number = result.harvest_id, result.number
        review = open_review(self.core, ROBOT, harvest_id, number)
        ticket = make_ticket(settings.store_secret.get_secret_value(), review.result)
        plan = RenderPlan(
            pages=pages_for(review, circumstances.brief),
            replay=f"{review.replay.base}/",
            destination=Destination(
                store_url=settings.store_url, result=review.result, ticket=ticket, harvest=harvest_id
            ),
            awaited=bool(circumstances.brief.url),
            terms=circumstances.terms,
        )
        with self.core.database.reading() as session:
            result = fetch(session, Result, assignment.subject)
            harvest = result.harvest
            # Archived scripts should see the browser that live ones do.
            plan = replace(plan, identity=identity_of(session, settings, harvest.target, harvest.owner))
            if not circumstances.live or refusal_of_live(session, result):
                return plan
            pictured = {page.url for page in plan.pages if page.pictured}
            live = pictured - uncovered(session, result, pictured)
            return replace(
                plan,
                pages=[
                    replace(each, pictured=list(Side)) if each.url in live else each for each in plan.pages
                ],
                seeds=review.seeds,
                trust_seeds=harvest.trust_seeds,
                settings=[Setting(*each) for each in profile_now(result).assignments()],
                exclusions=exclusions_now(session, result, live),
                logins=sealed_for(
                    session, settings, agent_name, logins_to_use(session, settings, harvest.target)
                ),
                restrictions=current_version(session),
            )


def _job_on(agent: HarvestAgent, assignment: Assignment, terms: str) -> RenderReport | None:
    """One that began under other terms, as before a permission was withdrawn, is stopped."""
    with suppress(NotFound):
        report = agent.get_render(assignment.job_key)
        if report.ended or report.terms == terms:
            return report
        agent.stop_render(assignment.job_key)
    return None


def _reason_to_skip(session: Session, result: Result, brief: Brief | None) -> str:
    if result.is_leaving:
        return "The result's files are purged."
    if result.state in (ResultState.EMPTY, ResultState.ABORTED) or not result.captures:
        return "There is nothing to review."
    if brief is None:
        return "The harvest's setting “Browser check” (render) is off."
    return lack_of_browser(session, result.harvest)


def _outcome(agent_name: str, report: RenderReport) -> Completed | Underway:
    if report.waiting:
        raise Unavailable(f"The agent {agent_name} is waiting. {report.waiting}")
    pages = wording.counted(report.pages, "page")
    if not report.ended:
        return Underway(f"The agent {agent_name} has loaded {report.loaded:,} of {pages} in its browser.")
    if not (report.loaded or report.screenshots):
        return Skipped(f"The agent {agent_name} could load no page. {report.trouble}")
    taken = f", and took {wording.counted(report.screenshots, 'screenshot')}" if report.screenshots else ""
    return Completed(
        f"The agent {agent_name} loaded {report.loaded:,} of {pages}{taken}. {report.trouble}".strip()
    )
