"""What people do about fixity."""

from uuid import UUID

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from core_server import text
from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.columns import now
from core_server.database import fetch
from core_server.events.models import EventKind
from core_server.events.services import record_event
from core_server.fixity.auditing import begin_audit, end_audit
from core_server.fixity.damage import Case, order_mends
from core_server.fixity.holdings import holders_of, places
from core_server.fixity.models import AUDIT, Casualty, DamageState, FixityAudit, in_words
from core_server.harvests import finding
from core_server.harvests.models import Harvest, Result
from core_server.workflow.models import StepStatus
from core_server.workflow.steps import retry, steps_of
from harvestry_common import wording
from harvestry_common.errors import Conflict, NotFound


def require_place(session: Session, actor: Actor, place: str) -> None:
    actor.require_everywhere(Privilege.MANAGE_PRESERVATION)
    if place not in (known := places(session)):
        raise NotFound(f"There is no replica called “{place[:60]}”. Choose from: {', '.join(known)}.")


def result_numbered(session: Session, actor: Actor, harvest_id: int, number: int) -> Result:
    harvest = fetch(session, Harvest, harvest_id)
    if not actor.may(Privilege.MANAGE_PRESERVATION, harvest):
        actor.require(Privilege.VIEW_RECORDS, over=harvest)
    return finding.result_numbered(harvest, number)


def audit_places(session: Session, actor: Actor, place: str = "") -> list[FixityAudit]:
    """Without a place, all of them."""
    actor.require_everywhere(Privilege.MANAGE_PRESERVATION)
    if place:
        require_place(session, actor, place)
    audits = [_begin(session, actor, each) for each in ([place] if place else places(session))]
    for each in audits:
        audit(session, actor, "audit", each, f"Asked for an audit of {in_words(each.place)}.")
    return audits


def audit_result(session: Session, actor: Actor, result_id: UUID, place: str = "") -> list[FixityAudit]:
    result = fetch(session, Result, result_id)
    actor.require(Privilege.MANAGE_PRESERVATION, over=result.harvest)
    if not (holders := holders_of(session, result)):
        why = "is purged" if result.purged else "is not stored yet"
        raise Conflict(
            f"Result {result.number} of harvest {result.harvest_id} {why}: there is nothing to read."
        )
    if place and place not in holders:
        raise Conflict(f"“{place[:60]}” has no confirmed copy of it. These have: {', '.join(holders)}.")
    audit(session, actor, "audit", result.harvest, f"Asked for an audit of result {result.number}.")
    return [_begin(session, actor, each, result.id) for each in ([place] if place else holders)]


def _begin(session: Session, actor: Actor, place: str, result: UUID | None = None) -> FixityAudit:
    """Asking again also hurries an audit that waits, and retries one that has failed."""
    begun = begin_audit(session, place, result, actor.name)
    for step in steps_of(session, [begun.uuid], AUDIT):
        if step.status is StepStatus.EXCEPTION:
            retry(step)
        step.not_before = now()
    return begun


def stop_audit(session: Session, actor: Actor, place: str) -> None:
    require_place(session, actor, place)
    running = select(FixityAudit).filter_by(place=place, result_id=None, finished_at=None).with_for_update()
    if not (audits := session.scalars(running).all()):
        raise Conflict(f"No audit of {in_words(place)} is under way.")
    for each in audits:
        end_audit(session, each, f"{actor.name} stopped it.")
        audit(session, actor, "stop", each, f"Stopped the audit of {in_words(place)}.")


def mend_again(session: Session, actor: Actor) -> None:
    """Whatever the mending waited for has been put right."""
    actor.require_everywhere(Privilege.MANAGE_PRESERVATION)
    session.execute(update(Casualty).where(Casualty.mend_at > now()).values(mend_at=now(), tries=0))
    order_mends(session)


def accept_loss(session: Session, actor: Actor, result_id: UUID, reason: str, core_url: str) -> None:
    """It ends the alert. The damage stays on record, and is still mended if a good copy turns up."""
    actor.require(Privilege.MANAGE_PRESERVATION, over=fetch(session, Result, result_id).harvest)
    reason = text.note(reason, field="reason", called="the reason", required=True)
    case = Case(session, result_id)
    lost = [each for each in case.damage.values() if each.state is DamageState.LOST]
    if not lost:
        raise Conflict(
            "No file of this result is known to be lost. A copy that is out of reach may be sound."
        )
    for damage in lost:
        damage.state, damage.message = DamageState.ACCEPTED, f"{actor.name} accepted the loss: {reason}"
    for file in dict.fromkeys(each.file for each in lost):
        message = f"The loss of {file} is accepted: {reason}"
        record_event(session, result_id, EventKind.APPRAISAL, message, actor=actor.name, file=file)
    files = wording.counted(len({each.file for each in lost}), "file")
    message = f"Accepted the loss of {files} of result {case.result.number}: {reason}"
    audit(session, actor, "accept loss", case.result.harvest, message)
    case.settle(core_url)
