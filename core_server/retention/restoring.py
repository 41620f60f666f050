"""Bringing a purged or lost result back from the archive. The copy is a further result of its harvest."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from uuid import UUID, uuid4

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.archiving.models import Deposit
from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.collections.keeping import is_result_collected, refuse_if_collected
from core_server.columns import now
from core_server.copies.models import CopySet
from core_server.database import Database, fetch
from core_server.events.models import EventKind
from core_server.events.services import record_event
from core_server.fixity.models import Damage, DamageState
from core_server.harvests.aftercare import EXTRACT_TEXT
from core_server.harvests.lifecycle import State
from core_server.harvests.models import Harvest, Result, ResultState
from core_server.harvests.receiving import ROBOT, record_receipt
from core_server.harvests.transitions import lock_harvest, lock_result
from core_server.retention.purging import is_being_purged, order_purge_of_copy
from core_server.workflow.models import Step, StepStatus
from core_server.workflow.robots import Assignment, Completed, Underway
from core_server.workflow.steps import add_step, retry, steps_of
from core_server.workflow.store_jobs import current_job, outcome_of
from harvestry_common.errors import Conflict, NotFound
from wsdl.asset_store import AssetStore, Restoration, ResultSummary, StoreJob
from wsdl.copies import RESTORED_INDEX
from wsdl.transfers import all_files

RESTORE = "restore"


def restore(session: Session, actor: Actor, harvest_id: int, *, folder: str | None = None) -> Result:
    """`folder` has the bag, on the store's machine. Asking again makes no second copy."""
    harvest = lock_harvest(session, harvest_id)
    actor.require(Privilege.RESTORE_RESULTS, over=harvest)
    if folder:
        actor.require_everywhere(Privilege.MANAGE_PRESERVATION)
    archived = _restorable(session, harvest)
    if copy := harvest.restored:
        if is_being_purged(session, copy):
            raise Conflict("The copy that was restored before is being purged. Ask again when that is done.")
        if copy.state is ResultState.RESTORING:
            _try_again(session, actor, copy, folder)
        return copy
    copy = Result(
        number=len(harvest.results) + 1,
        attempt=archived.attempt,
        state=ResultState.RESTORING,
        provenance=f"Restored from the archive's package of result {archived.number}",
        restored_at=now(),
        captures_added=0,
        faults=archived.faults,
    )
    harvest.results.append(copy)
    session.flush()
    add_step(session, copy, RESTORE, folder=folder, by=actor.name)
    source = folder or "the archive"
    audit(
        session, actor, RESTORE, harvest, f"Asked for result {archived.number} to be restored from {source}."
    )
    return copy


def is_restorable(session: Session, harvest: Harvest) -> bool:
    """The archive has it, and the store has purged it, or lost a file that it needs."""
    if harvest.state is not State.ARCHIVED or (archived := harvest.endorsed) is None:
        return False
    if harvest.purged_at or harvest.restored:
        return True
    needed = [*(each.id for each in archived.lineage), *map(UUID, archived.depends_on)]
    lost = (Damage.state.in_((DamageState.LOST, DamageState.ACCEPTED)), Damage.result_id.in_(needed))
    return session.scalar(select(Damage.id).where(*lost).limit(1)) is not None


def _restorable(session: Session, harvest: Harvest) -> Result:
    if harvest.state is not State.ARCHIVED or harvest.endorsed is None:
        raise Conflict(
            f"Harvest {harvest.id} is {harvest.state}, so the archive has nothing of it to restore."
        )
    if not is_restorable(session, harvest):
        raise Conflict(
            f"The files of harvest {harvest.id} have not been purged, and no audit has found one lost, "
            "so it needs no restoring."
        )
    return harvest.endorsed


def _try_again(session: Session, actor: Actor, copy: Result, folder: str | None) -> None:
    step = restore_step(session, copy)
    failed = step.status is StepStatus.EXCEPTION
    if failed or step.parameters["folder"] != folder:
        if failed:
            retry(step)
        step.parameters, step.job_key = step.parameters | {"folder": folder}, uuid4()
        step.not_before = now()
        step.revoke_lease()
        audit(
            session, actor, RESTORE, copy.harvest, f"Tried the restore again, from {folder or 'the archive'}."
        )


def restore_step(session: Session, copy: Result) -> Step:
    return steps_of(session, [copy.id], RESTORE)[0]


def drop_copy(session: Session, actor: Actor, harvest_id: int) -> None:
    """Purge a restored copy before its time, or give up one that is on its way."""
    harvest = lock_harvest(session, harvest_id)
    actor.require(Privilege.RESTORE_RESULTS, over=harvest)
    if harvest.restored is None:
        raise Conflict(f"Harvest {harvest_id} has no restored copy.")
    if harvest.hold:
        raise Conflict(f"Harvest {harvest_id} is held: {harvest.hold.rstrip('.')}. Release it first.")
    if is_result_collected(session, harvest.restored.id):
        refuse_if_collected(session, actor, harvest_id, "its restored copy stays")
    if order_purge_of_copy(session, harvest.restored):
        audit(session, actor, "drop_copy", harvest, "Asked for the restored copy to be purged.")


@dataclass(frozen=True)
class Restoring:
    database: Database
    store: AssetStore
    start: Callable[[UUID, UUID, Restoration], StoreJob]
    """The store's `start_restoring`, with the erasures that bind the package."""

    def restore(self, assignment: Assignment) -> Completed | Underway:
        job = current_job(self.store, assignment, partial(self._start, assignment))
        outcome = outcome_of(
            job, "The store is fetching the package, and checking each file.", lambda *_: None
        )
        if isinstance(outcome, Underway):
            return outcome
        summary = self.store.describe_result(assignment.subject)
        has_copies = any(each.name == RESTORED_INDEX for each in all_files(self.store, assignment.subject))
        return Completed(job.message, partial(_record, assignment, job, summary, has_copies))

    def _start(self, assignment: Assignment) -> StoreJob:
        with self.database.reading() as session:
            archived = fetch(session, Result, assignment.subject).harvest.endorsed
            assert archived
            wanted = Restoration(
                package=archived.id,
                identifier=archived.receipt or "",
                manifest_sha256=_checksum_of(session, archived.id),
                folder=assignment.parameters["folder"],
            )
        return self.start(assignment.job_key, assignment.subject, wanted)


def _checksum_of(session: Session, result_id: UUID) -> str:
    if (deposit := session.get(Deposit, result_id)) is None:
        raise NotFound("No checksum was recorded at the deposit. Import the bag's WARC files in its place.")
    return deposit.manifest_sha256


def _record(
    assignment: Assignment, job: StoreJob, summary: ResultSummary, has_copies: bool, session: Session
) -> None:
    copy = lock_result(session, summary.result)
    archived = copy.harvest.endorsed
    assert archived
    # Before the receipt, which would charge it: the budget still counts what the archive holds.
    copy.bytes = summary.bytes
    record_receipt(summary, session)
    copy.state, copy.captures, copy.restored_at = ResultState.RESTORED, job.captures, now()
    add_step(session, copy, "inspect")
    add_step(session, copy, EXTRACT_TEXT)
    if has_copies:
        account = "They came back from the archive with the result."
        session.add(CopySet(source_id=copy.id, holder=copy, account=account, made_at=now()))
    source = assignment.parameters["folder"] or archived.receipt
    message = f"Restored result {archived.number} from {source} as result {copy.number}: {job.message}"
    for result in (archived, copy):
        record_event(session, result.id, EventKind.RECOVERY, message, actor=assignment.parameters["by"])
    audit(session, ROBOT, RESTORE, copy.harvest, message)
