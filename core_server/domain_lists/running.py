"""Checking or importing a list, in transactions short enough that others can write between them.

Whoever works on an import holds its lease, and shows that in each transaction. Stopping the import, or
taking it over after a silence, ends the lease.
"""

import gc
import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import timedelta
from itertools import islice
from tempfile import TemporaryFile
from uuid import UUID, uuid4

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from core_server.accounts.services import actor_for
from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.bulk.running import GAP_SECONDS
from core_server.columns import now
from core_server.database import Database, fetch
from core_server.domain_lists.applying import apply, compare, summary
from core_server.domain_lists.models import AT_WORK, DomainImport, ImportPart, ImportState, RefusedLine
from core_server.domain_lists.reading import DomainList, read_list
from core_server.domains.adding import take_turn
from core_server.paging import batches
from harvestry_common.errors import Conflict, Forbidden, HarvestryError, Invalid, NoSpace, Unavailable

DOMAINS_AT_A_TIME = 10_000
MOST_REFUSALS_KEPT = 100_000
LEASE = timedelta(seconds=60)
MOST_STARTS = 3
READING_SHARE = 0.35

log = logging.getLogger(__name__)


class Superseded(Conflict):
    def __init__(self) -> None:
        super().__init__(
            "The import was stopped. What it had added stays; import the list again for the rest."
        )


def lease_to(record: DomainImport) -> UUID:
    record.lease, record.heard_at, record.starts = uuid4(), now(), record.starts + 1
    return record.lease


def stop(session: Session, actor: Actor, record: DomainImport, problem: str) -> None:
    record.state, record.problem, record.lease, record.heard_at = ImportState.STOPPED, problem, None, None
    audit(session, actor, "stop", record, problem)


def claim(database: Database, import_id: int) -> UUID | None:
    """None if it needs no work, or someone is at it."""
    with database.writing() as session:
        record = session.get(DomainImport, import_id, with_for_update=True)
        if not record or record.state not in AT_WORK or (record.heard_at and record.heard_at > now() - LEASE):
            return None
        if not record.has_file:
            problem = "The command was interrupted. Run it again to import the rest."
        elif record.starts >= MOST_STARTS:
            problem = "It was interrupted three times without getting further. The core's log may say why."
        else:
            return lease_to(record)
        stop(session, Actor.system("The core"), record, problem)
    return None


class Run:
    def __init__(self, database: Database, import_id: int, lease: UUID, via: str = "") -> None:
        self._database, self._id, self._lease, self._via = database, import_id, lease, via
        self._reported = time.monotonic()

    @contextmanager
    def _holding(self) -> Iterator[tuple[Session, DomainImport]]:
        with self._database.writing() as session:
            record = session.get(DomainImport, self._id, with_for_update=True)
            if record is None or record.lease != self._lease:
                raise Superseded
            record.heard_at = now()
            yield session, record

    def _actor(self, record: DomainImport) -> Actor:
        if not record.user.active:
            raise Forbidden(f"{record.user.username}, who began it, is no longer an active user.")
        actor = actor_for(record.user, via=self._via)
        actor.require(Privilege.MANAGE_DOMAINS, over=record)
        return actor

    def _report(self, progress: float) -> None:
        if time.monotonic() - self._reported > 1:
            with self._holding() as (_, record):
                record.progress = max(record.progress, progress)
            self._reported = time.monotonic()

    def work(self) -> None:
        """On the file that was uploaded. Whatever goes wrong is shown on the import's page."""
        try:
            with self._holding() as (_, record):
                pass
            with TemporaryFile() as file:
                with self._database.reading() as session:
                    parts = select(ImportPart.content).where(ImportPart.import_id == self._id)
                    file.writelines(session.scalars(parts.order_by(ImportPart.number)))
                with read_list(
                    file, record.column, record.sheet, lambda share: self._report(share * READING_SHARE)
                ) as found:
                    self.go_through(found)
        except Exception as error:
            if isinstance(error, Unavailable) and not isinstance(error, NoSpace):
                # It is taken up again when the lease lapses.
                raise
            if not isinstance(error, HarvestryError):
                log.exception("The import of domains no. %s failed.", self._id)
                error = HarvestryError("It failed. The core's log has the details, for its operator.")
            self.fail(str(error))

    def fail(self, problem: str) -> None:
        with suppress(Superseded), self._holding() as (session, record):
            stop(session, Actor.system("The core"), record, problem)

    def go_through(self, found: DomainList, progress: Callable[[float], object] = float) -> DomainImport:
        with self._holding() as (_, record):
            if not record.done_to:
                record.notes, record.sample, record.counts = found.notes, found.sample, dict(found.counts)
        if not record.done_to:
            self._keep_refusals(found)
        require_names(found)
        counts, opting_out = Counter(record.counts), bool(record.opt_out_reason)
        rested_at = 0.0
        for listed in batches(found.domains(record.done_to), DOMAINS_AT_A_TIME):
            if record.state is ImportState.CHECKING:
                with self._database.reading() as session:
                    counts.update(compare(session, record.agency_id, listed, opting_out=opting_out).counts)
                self._report(_progress(counts))
                continue
            time.sleep(max(rested_at - time.monotonic(), 0))
            with self._holding() as (session, record):
                take_turn(session, record.agency_id)
                changes = compare(session, record.agency_id, listed, opting_out=opting_out)
                apply(session, self._actor(record), record, changes)
                counts.update(changes.counts)
                record.counts, record.progress = dict(counts), _progress(counts)
                record.done_to, record.starts = listed[-1][0], 0
            rested_at = time.monotonic() + GAP_SECONDS
            progress(record.progress)
        return self._finish(counts)

    def _keep_refusals(self, found: DomainList) -> None:
        with self._holding() as (session, _):
            session.execute(delete(RefusedLine).where(RefusedLine.import_id == self._id))
        for some in batches(enumerate(islice(found.refusals(), MOST_REFUSALS_KEPT), 1), DOMAINS_AT_A_TIME):
            rows = [{"import_id": self._id, "number": number, **each._asdict()} for number, each in some]
            with self._holding() as (session, _):
                session.connection().execute(insert(RefusedLine), rows)
            if len(rows) == DOMAINS_AT_A_TIME:
                time.sleep(GAP_SECONDS)

    def _finish(self, counts: Counter[str]) -> DomainImport:
        with self._holding() as (session, record):
            record.counts, record.lease, record.heard_at = dict(counts), None, None
            if record.state is ImportState.CHECKING:
                record.state = ImportState.CHECKED
                return record
            record.state, record.has_file = ImportState.IMPORTED, False
            session.execute(delete(ImportPart).where(ImportPart.import_id == self._id))
            outcome = summary(counts, opting_out=bool(record.opt_out_reason), done=True)
            audit(session, actor_for(record.user, via=self._via), "import", record, outcome)
            return fetch(session, DomainImport, self._id)


def require_names(found: DomainList) -> None:
    if not found.counts["names"]:
        raise Invalid("This file holds no domain. It needs one on each line, such as example.org.")


def _progress(counts: Counter[str]) -> float:
    done = counts["added"] + counts["already_there"] + counts["duplicates"]
    return READING_SHARE + (1 - READING_SHARE) * done / counts["names"]


def work_apart(database_url: str, import_id: int, lease: UUID) -> None:
    """As a process of its own."""
    gc.freeze()
    with closing(Database(database_url)) as database:
        Run(database, import_id, lease).work()
