"""What `harvestry harvest` asks of the core. It acts as the administrator, through the service functions."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID

from sqlalchemy.orm import Session

from core_server.accounts.services import ADMIN
from core_server.archiving.services import name_destination, redirect_deposit, submit
from core_server.authorisations.services import Consent, permissions_covering
from core_server.comparing.baselines import standing_result
from core_server.crawler_beans.services import for_one_harvest
from core_server.database import Database
from core_server.harvests import control
from core_server.harvests.finding import find_harvest, get_harvest
from core_server.harvests.freezing import planned_settings
from core_server.harvests.lifecycle import IN_PROGRESS, Action, State
from core_server.harvests.models import Harvest
from core_server.patching.automatic import awaited_step, last_word
from core_server.quality.assessments import Verdict, verdict_on
from core_server.review.services import endorse
from core_server.scheduling.situation import Situation, situation_of
from core_server.selection.logins import set_login
from core_server.selection.quick_harvest import HarvestRequest, harvest_seeds
from core_server.settings import CoreSettings
from core_server.workflow.models import StepStatus
from harvestry.commands.as_admin import active_administrator
from harvestry.commands.template_option import GivenTemplate
from harvestry_common import wording
from harvestry_common.errors import Conflict, Forbidden, HarvestryError
from harvestry_common.profile import Profile, make_profile
from harvestry_common.site_logins import Login

EVIDENCE_SHOWN = 3
ASSERTED = Consent(granted_by="The operator", evidence="Asserted by the operator on the command line.")


@dataclass(frozen=True, kw_only=True)
class Report:
    number: int
    state: State
    situation: str
    trouble: bool
    step_failed: bool
    ended: bool
    explanation: str
    login_failed: bool
    login_lapse: str
    patching: bool
    totals: str
    done: int
    found: int
    receipt: str | None
    advice: list[str]
    """The recommendation and its reasons, in lines."""


class OperatorHarvest:
    def __init__(
        self,
        database: Database,
        settings: CoreSettings,
        archive: Path | None,
        say: Callable[[str], None],
        template: GivenTemplate | None = None,
    ) -> None:
        self._database = database
        self._settings = settings
        self._silence = settings.silence
        self._destination = str(archive.resolve()) if archive else None
        self._redirected = False
        self._say = say
        self._template = template
        with database.reading() as session:
            self._actor = active_administrator(session)

    def begin(self, uuid: UUID, seeds: list[str], profile: Profile, login: Login | None) -> None:
        with self._database.writing() as session:
            covered = all(permissions_covering(session, self._actor, seed) for seed in seeds)
            request = HarvestRequest(
                seeds=seeds,
                permission=None if covered else ASSERTED,
                profile=profile,
                trust_seeds=True,
                uuid=uuid,
            )
            harvest = harvest_seeds(session, self._actor, request)
            if not isinstance(harvest, Harvest):
                raise Forbidden(
                    f"The user {ADMIN} may no longer approve and launch. Restore those privileges."
                )
            if "render" not in profile.model_fields_set:
                # A script expects no request beyond the crawl's. The target's later harvests are unaffected.
                harvest.overrides = harvest.overrides | {"render": False}
            if given := self._template:
                harvest.template = for_one_harvest(session, self._actor, given.name, given.text)
            if login:
                set_login(session, self._actor, self._settings, harvest.target_id, login)
            name_destination(session, self._actor, harvest.id, self._destination)
            self._number = harvest.id
        self._say(f"Harvest {self._number} of {seeds[0]} is starting.")

    def take_up(self, uuid: UUID, asked: Profile, login: Login | None = None) -> bool:
        """False if that harvest is not to be continued."""
        with self._database.writing() as session:
            harvest = find_harvest(session, self._actor, uuid)
            if harvest is None or harvest.state in (State.FAILED, State.ABORTED, State.REJECTED):
                return False
            self._number = number = harvest.id
            archived = harvest.endorsed and harvest.endorsed.receipt
            if archived and self._destination and str(Path(archived).parent) != self._destination:
                return False
            was = make_profile(harvest.settings or planned_settings(harvest))
            text = harvest.template.text if harvest.template else ""
            if (self._template and self._template.text != text) or any(
                getattr(was, name) != getattr(asked, name) for name in asked.model_fields_set
            ):
                if harvest.state in (State.QUEUED, State.RUNNING, State.PAUSED):
                    action = Action.ABORT if harvest.state is State.QUEUED else Action.STOP
                    control.steer(session, self._actor, number, action)
                self._say(f"Harvest {number} had other settings, so it ends with what it has collected.")
                return False
            if harvest.attempt and harvest.attempt.login_lapse:
                if login:
                    set_login(session, self._actor, self._settings, harvest.target_id, login)
                control.steer(session, self._actor, number, Action.RESUME)
            name_destination(session, self._actor, number, self._destination)
            if self._destination and harvest.state is State.ARCHIVING:
                redirect_deposit(session, self._actor, number, self._destination)
            if step := self._situation(session, harvest).failed_step:
                control.retry_step(session, self._actor, number, step.id)
        self._say(f"Continuing harvest {number}.")
        return True

    def advance(self) -> Report:
        with self._database.reading() as session:
            report = self._report(session, get_harvest(session, self._actor, self._number))
        if report.login_failed or report.patching:
            return report
        if self._destination and report.state is State.HARVESTED:
            with self._unless_overtaken() as session:
                harvest = get_harvest(session, self._actor, self._number)
                assert harvest.attempt
                crawled = harvest.attempt.result
                result = standing_result(harvest) if crawled.successor else None
                if faults := max(crawled.faults, result.faults if result else 0):
                    raise HarvestryError(
                        f"Checking harvest {harvest.id} found {wording.counted(faults, 'fault')}, "
                        "so it is not endorsed unseen. Review it in the pages of `harvestry up`."
                    )
                note = "Endorsed by the operator on the command line, unseen."
                endorse(session, self._actor, self._number, (result or crawled).number, note)
        if self._destination and report.state in (State.HARVESTED, State.ENDORSED):
            with self._unless_overtaken() as session:
                submit(session, self._actor, self._number, destination=self._destination)
        elif self._destination and report.state is State.ARCHIVING and not self._redirected:
            # A curator may have submitted it first, to the usual archive.
            with self._unless_overtaken() as session:
                redirect_deposit(session, self._actor, self._number, self._destination)
            self._redirected = True
        return report

    @contextmanager
    def _unless_overtaken(self) -> Iterator[Session]:
        """A curator may act on the harvest too. The next turn sees what they did."""
        with suppress(Conflict), self._database.writing() as session:
            yield session

    def _situation(self, session: Session, harvest: Harvest) -> Situation:
        if harvest.state is State.HARVESTED and (step := awaited_step(session, harvest)):
            if step.status is StepStatus.EXCEPTION:
                return Situation(f"The step “{step.name}” failed. {step.message}", True, step)
            held_up = step.status is StepStatus.WAITING and bool(step.message)
            return Situation(step.message or "An automatic repair is under way.", trouble=held_up)
        return situation_of(session, harvest, self._silence)

    def _report(self, session: Session, harvest: Harvest) -> Report:
        situation = self._situation(session, harvest)
        patching = harvest.state is State.HARVESTED and bool(awaited_step(session, harvest))
        # What a failed login has left incomplete is not endorsed unseen.
        login_failed = harvest.state is State.HARVESTED and bool(
            harvest.attempt and harvest.attempt.login_trouble
        )
        to_deposit = (
            bool(self._destination)
            and harvest.state in (State.HARVESTED, State.ENDORSED)
            and not login_failed
        )
        totals, done, queued = "", 0, 0
        if attempt := harvest.attempt:
            done, queued = attempt.done, attempt.queued
            totals = (
                f"{attempt.captured:,} captured ({wording.size(attempt.bytes)}), "
                f"{attempt.failed:,} failed, {attempt.left_out:,} left out"
            )
            if attempt.saved:
                totals += f", {wording.size(attempt.saved)} saved by deduplication"
        result = standing_result(harvest) or (attempt.result if attempt else None)
        kept = harvest.state not in (State.FAILED, State.ABORTED, State.REJECTED)
        verdict = verdict_on(session, result) if result and kept else None
        busy = harvest.state in IN_PROGRESS or to_deposit or patching
        if verdict and verdict.underway and verdict.awaited and not busy:
            step, busy = verdict.awaited, True
            held_up = step.status is StepStatus.WAITING and bool(step.message)
            situation = Situation(step.message or "The result is being assessed.", trouble=held_up)
        lapse = attempt.login_lapse if attempt else ""
        return Report(
            number=harvest.id,
            state=harvest.state,
            situation=situation.text,
            trouble=situation.trouble,
            step_failed=situation.failed_step is not None,
            ended=situation.failed_step is not None or not busy or bool(lapse),
            explanation=harvest.explanation,
            login_failed=login_failed,
            login_lapse=lapse,
            patching=patching,
            totals=totals,
            done=done,
            found=done + queued,
            receipt=harvest.endorsed.receipt if harvest.endorsed else None,
            advice=(last_word(session, result) if result else []) + (_advice(verdict) if verdict else []),
        )


def _advice(verdict: Verdict) -> list[str]:
    if step := verdict.awaited:
        return [f"There is no recommendation, as the step “{step.name}” failed. {step.message}"]
    lines = [f"Recommendation: {verdict.label}. {verdict.words}"] if verdict.advice else []
    for finding in verdict.warnings:
        lines += [
            f"  {finding.label}: {finding.words}",
            *(f"    {url}" for url in finding.urls[:EVIDENCE_SHOWN]),
        ]
    # The words may quote a site, and a terminal would obey its control characters.
    return ["".join(filter(str.isprintable, line)) for line in lines]
