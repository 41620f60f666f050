"""The steps that follow a result's check. None of them holds up review, endorsing or archiving."""

from sqlalchemy.orm import Session

from core_server.columns import now
from core_server.harvests.models import Result
from core_server.workflow.models import SETTLED, Step, StepStatus
from core_server.workflow.steps import add_step, steps_of
from wsdl.rendering import MOST_PAGES

AUTO_PATCH = "auto-patch"

# Each waits for the one before it.
AFTER_CHECK = ("inspect", "render", "assess", AUTO_PATCH)


def add_aftercare(session: Session, result: Result, check: Step | None) -> None:
    step, automatic = check, result.attempt.ran_with["settings"].get("auto_patch")
    for name in AFTER_CHECK:
        if name != AUTO_PATCH or automatic:
            step = add_step(session, result, name, after=step)
    if automatic and result.parent is None:
        look_further(session, result)


def look_further(session: Session, result: Result) -> None:
    """For auto-patch, the browser loads all the pages that it can, even if no pictures are wanted."""
    for step in steps_of(session, [result.id], "render"):
        step.parameters = {
            "pages": MOST_PAGES,
            "pictures": result.attempt.ran_with["settings"].get("render", True),
        }


def skip_aftercare(session: Session, result: Result, why: str) -> None:
    for step in steps_of(session, [result.id]):
        if step.name in AFTER_CHECK and step.status not in SETTLED:
            step.status, step.message, step.finished_at = StepStatus.SKIPPED, why, now()
            step.lease_token = step.lease_until = None
