"""The step `auto-patch`: one round of patching, whose derived result gets the same step in its turn."""

from dataclasses import dataclass
from functools import partial
from uuid import UUID

from sqlalchemy.orm import Session

from core_server.audit.services import audit
from core_server.authority import Actor
from core_server.core import Core
from core_server.database import fetch
from core_server.harvests.aftercare import AUTO_PATCH, RENDER, REPEAT_PRUNES
from core_server.harvests.finding import harvest_steps
from core_server.harvests.models import Harvest, Result
from core_server.harvests.transitions import lock_result
from core_server.patching import services
from core_server.patching.permitting import standing_permissions
from core_server.patching.planning import gaps_of
from core_server.repairs.models import Change, ChangeKind
from core_server.repairs.staging import obstacle, repair_behind
from core_server.workflow.models import SETTLED, Step, StepStatus
from core_server.workflow.robots import Assignment, Completed, Skipped
from core_server.workflow.steps import steps_of
from harvestry_common import wording
from harvestry_common.errors import Conflict
from harvestry_common.profile import make_profile
from harvestry_common.rulebook import RULES
from wsdl.exploring import UrlRecord
from wsdl.rendering import MOST_PAGES

ACTOR = Actor.system("Auto-patch")

_STILL_BINDING = (*RULES, "robots", "exclude", "offsite", "address", "logout", "long_url")
_NOT_THERE = (404, 410)


@dataclass(frozen=True)
class AutoPatching:
    core: Core

    def take_round(self, assignment: Assignment) -> Completed:
        subject = assignment.subject
        with self.core.database.reading() as session:
            result = fetch(session, Result, subject)
            if result.successor:
                return Skipped(f"Result {result.successor.number} is patched instead.")
            profile, earlier = make_profile(result.attempt.ran_with["settings"]), _rounds(session, result)
            rounds, tried = len(earlier), {each.url for fetches in earlier for each in fetches}
            hindrance = _hindrance(session, result)
            rendered = any(
                each.status is StepStatus.COMPLETED for each in steps_of(session, [subject], RENDER)
            )
            number = result.number
        caveat = self._caveat(subject, rendered)
        # A page that someone merely went to is not missing from any other, and is left to the reviewer.
        missing = [gap.record for gap in gaps_of(self.core.store, subject) if gap.is_requisite]
        worth_trying = services.fetches_of(each.url for each in missing if _may_be_had(each))
        urls = [each.url for each in worth_trying if each.url not in tried]
        left = f"with {wording.counted(len(missing), 'URL')} still missing"
        room = profile.auto_patch_urls - len(tried)
        if not missing:
            verdict = "nothing is missing."
        elif not urls:
            verdict = f"nothing more can be had, {left}."
        elif hindrance:
            verdict = f"it could not go on, {left}. {hindrance}"
        elif rounds >= profile.auto_patch_rounds:
            verdict = f"it reached its limit on rounds (auto_patch_rounds), {left}."
        elif room <= 0:
            most = wording.counted(profile.auto_patch_urls, "URL")
            verdict = f"it reached its limit of {most} (auto_patch_urls), {left}."
        else:
            message = (
                f"Round {rounds + 1} fetches {wording.counted(len(urls[:room]), 'URL')} for a new result."
            )
            return Completed(message + caveat, partial(_begin_round, subject, rounds + 1, urls[:room]))
        after = f" after {wording.counted(rounds, 'round')}" if rounds else ""
        message = f"Auto-patch ended{after} at result {number}: {verdict}{caveat}"
        return Completed(message, partial(_note_end, subject, message))

    def _caveat(self, result: UUID, rendered: bool) -> str:
        if not rendered:
            return " No browser loaded the pages, so it saw only the gaps in their markup."
        if (pages := self.core.store.list_pages(result, "", 0).total) > MOST_PAGES:
            return (
                f" A browser loaded up to {MOST_PAGES} of its {pages:,} pages. Of the rest it saw the markup."
            )
        return ""


def awaited_step(session: Session, harvest: Harvest) -> Step | None:
    """What auto-patch or a repeating of prunes is waiting for, as long as its result is still to come."""
    unsettled = [each for each in harvest_steps(session, harvest) if each.status not in SETTLED]
    automatic = {each.id for each in harvest.results if each.automatic}
    in_hand = {
        each.subject_id
        for each in unsettled
        if each.name in (AUTO_PATCH, REPEAT_PRUNES) or (each.name == "check" and each.subject_id in automatic)
    }
    return next((each for each in unsettled if each.subject_id in in_hand and not each.human), None)


def last_word(session: Session, result: Result) -> list[str]:
    return [
        each.message
        for each in steps_of(session, [result.id], AUTO_PATCH)
        if each.status is StepStatus.COMPLETED
    ]


def _may_be_had(record: UrlRecord) -> bool:
    """The crawl was told otherwise only a moment ago, and each round costs a result."""
    return record.rule not in _STILL_BINDING and record.status not in _NOT_THERE


def _rounds(session: Session, result: Result) -> list[list[Change]]:
    """The fetches of each so far. A repeating of prunes is no round."""
    repairs = (repair_behind(session, each.id) for each in result.lineage[1:])
    return [fetches for each in repairs if (fetches := each.of_kind(ChangeKind.FETCH))]


def _hindrance(session: Session, result: Result) -> str:
    for step in steps_of(session, [result.id], services.STEP):
        if stopped := step.parameters.get("stopped"):
            return str(stopped)
    try:
        standing_permissions(session, result)
    except Conflict as refusal:
        return str(refusal)
    return obstacle(result)


def _begin_round(result_id: UUID, number: int, urls: list[str], session: Session) -> None:
    parent = fetch(session, Result, result_id)
    fetches, note = services.fetches_of(urls), f"Round {number} of fetching what its pages lacked"
    services.patch(session, ACTOR, parent.harvest_id, parent.number, fetches, note)


def _note_end(result_id: UUID, message: str, session: Session) -> None:
    audit(session, ACTOR, "auto_patch", lock_result(session, result_id).harvest, message)
