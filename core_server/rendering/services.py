"""Asking for a page's screenshots, and looking at them."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from core_server.audit.services import audit
from core_server.authority import Privilege
from core_server.database import fetch
from core_server.harvests.aftercare import RENDER, SCREENSHOT
from core_server.harvests.models import Result
from core_server.harvests.transitions import lock_result
from core_server.rendering.terms import lack_of_browser, refusal_of_live, uncovered
from core_server.review.api import Review
from core_server.workflow.models import OPEN, Step, StepStatus
from core_server.workflow.steps import add_step, steps_of
from harvestry_common.errors import Conflict
from wsdl.exploring import UrlOutcome
from wsdl.rendering import PageScreenshots, ScreenshotList, Side, View

MOST_WAITING = 20

_UNCOVERED = "The live page is left alone, as no permission in force covers it."


@dataclass(frozen=True, kw_only=True)
class Outlook:
    """What is to be expected of a result's screenshots, or of one page's."""

    no_browser: str
    no_live: str
    may_ask: bool
    under_way: str
    """How far the step is that may yet bring some."""
    setback: str
    """Why the last such step brought none."""


@dataclass(frozen=True)
class Pictures:
    page: PageScreenshots
    outlook: Outlook


def outlook_of(review: Review, url: str = "") -> Outlook:
    with review.core.database.reading() as session:
        result = fetch(session, Result, review.result)
        steps = [
            step
            for step in steps_of(session, [result.id])
            if step.name == RENDER or (step.name == SCREENSHOT and url in ("", step.parameters["url"]))
        ]
        no_browser = lack_of_browser(session, result.harvest)
        under_way = None if no_browser else next((each for each in steps[::-1] if each.status in OPEN), None)
        if under_way and any(each.status is StepStatus.EXCEPTION for each in under_way.blocked_by):
            under_way = None
        fruitless = steps and steps[-1].status in (StepStatus.SKIPPED, StepStatus.EXCEPTION)
        return Outlook(
            no_browser=no_browser,
            no_live=refusal_of_live(session, result)
            or (_UNCOVERED if url and uncovered(session, result, [url]) else ""),
            may_ask=not no_browser and review.actor.may(Privilege.ENDORSE_HARVEST, result.harvest),
            under_way=(under_way.message or "Screenshots are about to be taken.") if under_way else "",
            setback=steps[-1].message if fruitless and not no_browser else "",
        )


def pictures_of(review: Review, url: str) -> Pictures:
    # In this order, a step that ends in between leaves no page that neither waits nor has its pictures.
    outlook = outlook_of(review, url)
    return Pictures(review.core.store.describe_screenshots(review.result, url), outlook)


def list_screenshots(review: Review, offset: int) -> ScreenshotList:
    return review.core.store.list_screenshots(review.result, offset)


def open_picture(review: Review, url: str, side: Side, view: View) -> bytes:
    return b"".join(review.core.store.fetch_screenshot(review.result, url, side, view).blocks)


def request_screenshots(review: Review, url: str) -> None:
    """Only of what the result holds, so that nobody can send an agent where the harvest has not been."""
    with review.core.database.reading() as session:
        review.actor.require(Privilege.ENDORSE_HARVEST, over=fetch(session, Result, review.result).harvest)
    (record,) = review.explain([url])
    if record.outcome not in (UrlOutcome.CAPTURED, UrlOutcome.REDIRECTED, UrlOutcome.ERROR):
        raise Conflict(f"Result {review.number} does not hold that page. Choose one from its list of pages.")
    with review.core.database.writing() as session:
        result = lock_result(session, review.result)
        if lack := lack_of_browser(session, result.harvest):
            raise Conflict(lack)
        waiting = _waiting(session, result)
        if any(step.parameters["url"] == url for step in waiting):
            return
        if len(waiting) >= MOST_WAITING:
            raise Conflict(f"{MOST_WAITING} pages are waiting for screenshots. Ask again when they are done.")
        add_step(session, result, SCREENSHOT, url=url)
        message = f"Asked for screenshots of {url[:500]} in result {result.number}."
        audit(session, review.actor, "request_screenshots", result.harvest, message)


def _waiting(session: Session, result: Result) -> list[Step]:
    return [step for step in steps_of(session, [result.id], SCREENSHOT) if step.status in OPEN]
