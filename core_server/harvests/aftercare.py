"""The steps that follow a result's check. None of them holds up review, endorsing or archiving."""

from sqlalchemy.orm import Session

from core_server.harvests.models import Result
from core_server.harvests.workflows import drop
from core_server.workflow.models import SETTLED, Step, StepStatus
from core_server.workflow.steps import add_step, steps_of

REPEAT_PRUNES, RENDER, AUTO_PATCH, ASSESS = "repeat-prunes", "render", "auto-patch", "assess"
SCREENSHOT, EXTRACT_TEXT = "screenshot", "extract-text"

# Each waits for the one before it. The assessment is last, so that it knows whether a better result follows.
AFTER_CHECK = (REPEAT_PRUNES, "inspect", RENDER, AUTO_PATCH, ASSESS)


def add_aftercare(session: Session, result: Result, check: Step | None) -> None:
    harvest = result.harvest
    wanted = {
        REPEAT_PRUNES: harvest.target.repeat_prunes and not harvest.is_test and result.is_untouched,
        AUTO_PATCH: is_auto_patched(result),
        # The indicators judge one site. A snapshot is judged by its domains' figures.
        ASSESS: not harvest.in_snapshot,
    }
    step = check
    for name in AFTER_CHECK:
        if wanted.get(name, True):
            step = add_step(session, result, name, after=step)
    if not harvest.is_test:
        add_step(session, result, EXTRACT_TEXT, after=check)


def is_auto_patched(result: Result) -> bool:
    asked = result.attempt.ran_with["settings"].get("auto_patch")
    return bool(asked) and result.is_untouched and not (result.harvest.is_test or result.attempt.superseded)


def skip_aftercare(session: Session, result: Result, why: str) -> None:
    for step in steps_of(session, [result.id]):
        if step.workflow:
            drop(session, step, why)
        elif step.name in (*AFTER_CHECK, EXTRACT_TEXT) and step.status not in SETTLED:
            step.end(StepStatus.SKIPPED, why)
