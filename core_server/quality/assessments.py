"""Recording and reading assessments. None of this changes a harvest's state."""

from dataclasses import asdict, dataclass
from datetime import datetime
from uuid import UUID, uuid4

from sqlalchemy.orm import Session

from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.columns import now
from core_server.harvests.aftercare import AFTER_CHECK, ASSESS
from core_server.harvests.finding import result_numbered
from core_server.harvests.lifecycle import State
from core_server.harvests.models import Result
from core_server.harvests.transitions import lock_harvest, lock_result
from core_server.intray.telling import notify
from core_server.quality.indicator import Advice
from core_server.quality.judging import LABELS, RECOMMENDATIONS, Finding, worst
from core_server.quality.models import Assessment
from core_server.workflow.models import SETTLED, Step, StepStatus
from core_server.workflow.steps import add_step, retry, steps_of
from harvestry_common.errors import Conflict

_WRONG = (Advice.INVESTIGATE, Advice.DELIST, Advice.REJECT)
# Their owners have been told already, or have decided.
_KNOWN_TO_BE_BAD = (State.FAILED, State.REJECTED, State.ABORTED)


@dataclass(frozen=True)
class Verdict:
    advice: Advice | None
    findings: list[Finding]
    """The worst first."""
    made_at: datetime | None
    awaited: Step | None
    """The step that the next assessment is at, or has failed at."""

    @property
    def label(self) -> str:
        return LABELS[self.advice] if self.advice else "Not assessed"

    @property
    def words(self) -> str:
        return RECOMMENDATIONS[self.advice] if self.advice else "No indicator is on that applies."

    @property
    def warnings(self) -> list[Finding]:
        return [each for each in self.findings if each.warns]

    @property
    def underway(self) -> bool:
        return self.awaited is not None and self.awaited.status is not StepStatus.EXCEPTION


def verdict_on(session: Session, result: Result) -> Verdict:
    assessment = session.get(Assessment, result.id)
    findings = findings_in(assessment)
    awaited = next(iter(_unsettled(session, result)), None)
    return Verdict(worst(findings), findings, assessment.made_at if assessment else None, awaited)


def findings_in(assessment: Assessment | None) -> list[Finding]:
    return [Finding.from_dict(each) for each in assessment.findings] if assessment else []


def _unsettled(session: Session, result: Result) -> list[Step]:
    steps = [each for each in steps_of(session, [result.id]) if each.name in AFTER_CHECK]
    unsettled = [each for each in steps if each.status not in SETTLED]
    return unsettled if any(each.name == ASSESS for each in unsettled) else []


def assess_again(session: Session, actor: Actor, harvest_id: int, number: int) -> None:
    harvest = lock_harvest(session, harvest_id)
    actor.require(Privilege.ENDORSE_HARVEST, over=harvest)
    result = result_numbered(harvest, number)
    if harvest.purging or result.purged or not result.captures:
        why = "its files are purged" if result.captures else "it has no indexed captures"
        raise Conflict(f"Result {number} cannot be assessed: {why}.")
    if unsettled := _unsettled(session, result):
        for step in unsettled:
            if step.status is StepStatus.EXCEPTION:
                retry(step)
    else:
        step = next(iter(steps_of(session, [result.id], ASSESS)), None) or add_step(session, result, ASSESS)
        step.status, step.message, step.attempts, step.job_key = StepStatus.WAITING, "", 0, uuid4()
        step.not_before, step.started_at, step.finished_at = now(), None, None
    audit(session, actor, "assess_again", harvest, f"Asked for result {number} to be assessed again.")


def record_assessment(result_id: UUID, findings: list[Finding], session: Session) -> None:
    result = lock_result(session, result_id)
    harvest, advice = result.harvest, worst(findings)
    findings = sorted(findings, key=lambda each: -each.severity)
    assessment = session.get(Assessment, result_id) or Assessment(result_id=result_id)
    assessment.findings, assessment.made_at = [asdict(each) for each in findings], now()
    session.add(assessment)
    result.advice = advice or ""
    harvest.update_recommendation()
    # What an automatic repair is about to mend is no news.
    is_final = result.is_untouched and not (result.successor or result.attempt.superseded)
    unattended = is_final and harvest.scheduled_for is not None
    if advice in _WRONG and unattended and harvest.state not in _KNOWN_TO_BE_BAD:
        others = (session.get(Assessment, each.id) for each in harvest.results)
        if not any(each and each.owner_told for each in others):
            assessment.owner_told = True
            _tell_owner(session, result, findings)


def _tell_owner(session: Session, result: Result, findings: list[Finding]) -> None:
    harvest, first = result.harvest, findings[0]
    assert first.advice
    lines = [
        f"{each.label}: {each.words} {each.breach}".rstrip() for each in findings if each.advice in _WRONG
    ]
    notify(
        session,
        [harvest.owner],
        f"Harvest {harvest.id} of {harvest.target.name} looks wrong",
        "\n".join([RECOMMENDATIONS[first.advice], *lines]),
        f"/harvests/{harvest.id}/quality?result={result.number}",
    )
