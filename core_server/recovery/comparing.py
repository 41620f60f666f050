"""The store may be newer than a restored database: it may have erased, purged and taken in more."""

import logging
from contextlib import suppress
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.accessions.models import Accession, AccessionState
from core_server.audit.services import audit
from core_server.backups.models import Backup
from core_server.columns import now
from core_server.core import Core
from core_server.database import fetch
from core_server.deduplication.keeping import is_remembered, may_need
from core_server.erasures.models import ERASE
from core_server.events.models import EventKind
from core_server.events.services import record_event
from core_server.harvests.models import Result
from core_server.harvests.transitions import lock_result
from core_server.recovery.holds import RESTORER, is_in_doubt, note_deposit
from core_server.recovery.resuming import RELEASING
from core_server.repairs.models import Repair
from core_server.replication.orders import order_copies, order_removal
from core_server.retention.purging import record_purge
from core_server.storage.watch import tell_keepers
from core_server.workflow.models import SETTLED, Step
from harvestry_common import wording
from harvestry_common.errors import HarvestryError, NotFound, Unavailable
from wsdl.backing_up import HeldTogether, holdings_from

log = logging.getLogger(__name__)

AT_A_TIME = 200
MOST_NAMED = 100


class Comparison:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._is_over = False

    def turn(self) -> bool:
        """A database is restored only while no core runs, so one look at the start is enough."""
        with suppress(Unavailable):
            self._is_over = self._is_over or not self._compare_some()
            return not self._is_over
        return False

    def _compare_some(self) -> bool:
        with self._core.database.reading() as session:
            waiting = select(Backup).where(Backup.restored_at.is_not(None), Backup.compared_at.is_(None))
            if (backup := session.scalar(waiting.limit(1))) is None:
                return False
        page = holdings_from(self._core.store, backup.compared_to, AT_A_TIME)
        unknown = [result for each in page.holdings if (result := self._try_to_compare(each))]
        with self._core.database.writing() as session:
            current = fetch(session, Backup, backup.id, lock=True)
            if current.compared_to == backup.compared_to and not current.compared_at:
                for result in unknown:
                    log.warning("The store has a result that the restored database lacks: %s", result)
                current.unknown_count += len(unknown)
                current.unknown = [*current.unknown, *unknown][:MOST_NAMED]
                current.compared_to = page.following
                if not page.following.startswith("results/"):
                    _conclude(session, current)
        return True

    def _try_to_compare(self, holding: HeldTogether) -> str | None:
        """One damaged result must not keep the rest from being compared, and the keepers from being told."""
        try:
            return self._compare(holding)
        except Unavailable:
            raise
        except HarvestryError as error:
            log.warning(
                "The store's %s cannot be compared with the restored database. %s", holding.path, error
            )
            return None

    def _compare(self, holding: HeldTogether) -> str | None:
        """Describes the result, if it has captures and is unknown."""
        try:
            key = UUID(holding.path.removeprefix("results/").removesuffix(".purged"))
        except ValueError:
            return None
        store, is_purged = self._core.store, holding.path.endswith(".purged")
        self._look_for_deposit(key)
        with self._core.database.reading() as session:
            result = session.get(Result, key)
            if result is None:
                is_patch = session.scalar(select(Repair.id).filter_by(fetched_id=key).limit(1))
                adoption = select(Accession.id).filter_by(adopted_id=key, state=AccessionState.IMPORTED)
                is_adopted = session.scalar(adoption.limit(1))
                warcs = [each for each in holding.files if "/warcs/" in each.path]
            elif is_purged and not result.purged and not result.is_leaving:
                order = is_remembered(result), may_need(session, result)
            elif result.manifest_sha256 not in holding.supersedes or _is_being_erased(session, key):
                return None
        if result is None:
            if not warcs or is_patch or is_adopted or store.describe_result(key).purged:
                return None
            first, size = min(each.path for each in warcs), sum(each.size for each in warcs)
            sent = ", already sent to the archive" if self._was_deposited(key) else ""
            return f"{key} ({first.rpartition('/')[2]}, {wording.size(size)} in all{sent})"
        if is_purged:
            dependants = store.purge_result(key, *order)
            with self._core.database.writing() as session:
                record_purge(key, dependants, session)
        else:
            size = store.describe_result(key).bytes
            with self._core.database.writing() as session:
                _accept_erasure(session, key, holding, size)
        return None

    def _look_for_deposit(self, key: UUID) -> None:
        with self._core.database.reading() as session:
            result = session.get(Result, key)
            if not (result and is_in_doubt(result.harvest)):
                return
        if self._was_deposited(key):
            with self._core.database.writing() as session:
                note_deposit(session, lock_result(session, key))

    def _was_deposited(self, key: UUID) -> bool:
        with suppress(NotFound):
            return any(list(self._core.store.fetch_holding(f"deposits/{key}.json", 0).content.blocks))
        return False


def _is_being_erased(session: Session, result: UUID) -> bool:
    steps = select(Step.parameters).where(Step.name == ERASE, Step.status.not_in(SETTLED))
    return any(each["result"] == str(result) for each in session.scalars(steps))


def _accept_erasure(session: Session, key: UUID, holding: HeldTogether, size: int) -> None:
    """Otherwise no audit would judge it again, as the manifest that the core vouches for is superseded."""
    result = lock_result(session, key)
    if result.manifest_sha256 not in holding.supersedes:
        return
    result.manifest_sha256, result.bytes = holding.files[-1].sha256, size or result.bytes
    message = (
        f"Captures of result {result.number} were erased after the restored backup, and stay erased. "
        f"The manifest's SHA-256 is now {result.manifest_sha256}."
    )
    record_event(session, key, EventKind.DELETION, message)
    audit(session, RESTORER, "erase", result.harvest, message)
    order_removal(session, key) if result.purged else order_copies(session, result)


def _conclude(session: Session, backup: Backup) -> None:
    backup.compared_at = now()
    body = (
        f"Whatever was done after {backup.started_at:%Y-%m-%d at %H:%M} UTC must be done again: takedowns, "
        "erasures, opt-outs, and changes of access, passwords and agents' secrets first. Mail that was "
        "waiting has failed, as it may have gone out since. Snapshots are paused, and harvests that were "
        "unfinished or have fallen due are held, as they may have been crawled and deposited since. "
        f"{RELEASING}"
    )
    if backup.unknown_count:
        body += (
            f"\n\nThe store keeps {wording.counted(backup.unknown_count, 'result')} from after the backup. "
            "To make a harvest of one, run this on the core's machine, with its --data or --config:\n\n"
            'harvestry import --result ID --target "NAME"\n\n'
            "Add --dry-run first, to see its seeds. Without --target it gets a new one. Take a target's "
            "oldest first, as later ones refer to it. The core's log names them all.\n\n"
            + "\n".join(backup.unknown)
        )
    tell_keepers(session, "The database was restored from a backup", body)
