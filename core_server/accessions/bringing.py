"""An import until it becomes a harvest: its files arrive, are checked, and are kept or left out."""

import hashlib
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from core_server import text
from core_server.accessions.finding import (
    accession_to_change,
    files_of,
    imported_before,
    mark_repeats,
    open_step,
    target_to_import_under,
)
from core_server.accessions.models import UNFINISHED, Accession, AccessionFile, AccessionState, Verdict
from core_server.accounts.services import user_of
from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.columns import now
from core_server.core import Core
from core_server.database import Database, fetch
from core_server.workflow.models import StepStatus
from core_server.workflow.steps import add_step, retry
from harvestry_common import wording
from harvestry_common.errors import Conflict, Invalid, NotFound, TooLarge
from wsdl.accessions import MOST_FILE_BYTES, MOST_FILES, BroughtFile
from wsdl.mtom import Attachment

EXAMINE, DISCARD = "examine-files", "discard-files"
KEPT_IDLE = timedelta(days=30)
LONGEST_NAME = 500


@dataclass(frozen=True)
class Offered:
    name: str
    size: int
    version: str
    """Anything that changes when the file does: its checksum, or when it was last modified."""

    @property
    def key(self) -> str:
        return hashlib.sha256(ascii((self.name, self.size, self.version)).encode()).hexdigest()


def begin_accession(
    session: Session,
    actor: Actor,
    origin: str,
    *,
    target_id: int | None = None,
    key: str = "",
    adopts: UUID | None = None,
) -> Accession:
    actor.require(Privilege.IMPORT_HARVESTS)
    user = user_of(session, actor)
    target = target_to_import_under(session, actor, target_id) if target_id else None
    origin = text.line(origin, field="origin", called="where the files come from", required=True, limit=1000)
    agency_id = target.agency_id if target else user.agency_id
    accession = Accession(
        agency_id=agency_id, user=user, target=target, origin=origin, key=key, adopted_id=adopts
    )
    session.add(accession)
    audit(session, actor, "create", accession, f"Began to import files from {origin}")
    return accession


def redirect(session: Session, actor: Actor, accession_id: int, origin: str, target_id: int | None) -> None:
    """For a command that is run again with other options. An empty origin leaves it as it was."""
    accession = accession_to_change(session, actor, accession_id)
    target = target_to_import_under(session, actor, target_id) if target_id else None
    if target and target.agency_id != accession.agency_id:
        raise Invalid("Name a target of the agency for which the files were brought.", field="target")
    origin = text.line(origin, field="origin", called="where the files come from", limit=1000)
    accession.target, accession.origin = target, origin or accession.origin


def shown_name(name: str) -> str:
    """A name may hold any bytes. Of a long path, the end tells the most."""
    escaped = (each if each.isprintable() else ascii(each)[1:-1] for each in name[-LONGEST_NAME:])
    return "".join(escaped).strip()[-LONGEST_NAME:] or "a file without a name"


def check_size(name: str, size: int) -> None:
    if size > MOST_FILE_BYTES:
        most = wording.size(MOST_FILE_BYTES)
        raise TooLarge(f"{name} has {wording.size(size)}, and a file may have {most}. Split it first.")


def check_count(count: int) -> None:
    if count > MOST_FILES:
        raise TooLarge(f"One import takes up to {MOST_FILES:,} files. Import them in several parts.")


def expect_file(session: Session, actor: Actor, accession_id: int, offered: Offered) -> AccessionFile:
    """The same offer gives the same row."""
    accession = accession_to_change(session, actor, accession_id)
    accession.touched_at = now()
    own = AccessionFile.accession_id == accession.id
    if file := session.scalar(select(AccessionFile).where(own, AccessionFile.key == offered.key)):
        if file.verdict is not Verdict.INCOMPLETE:
            return file
    else:
        number = (session.scalar(select(func.max(AccessionFile.number)).where(own)) or 0) + 1
        check_size(name := shown_name(offered.name), offered.size)
        check_count(number)
        file = AccessionFile(
            accession_id=accession.id, number=number, key=offered.key, name=name, size=offered.size
        )
        session.add(file)
    file.wanted = None
    if accession.state is AccessionState.CHECKED:
        accession.state = AccessionState.UPLOADING
    session.flush()
    return file


def send_piece(
    core: Core, actor: Actor, accession_id: int, offered: Offered, offset: int, content: Attachment
) -> int:
    """Returns how much of the file the store has. A piece that does not follow on from that is dropped."""
    with core.database.writing() as session:
        file = expect_file(session, actor, accession_id, offered)
        if file.verdict is not Verdict.INCOMPLETE:
            return file.size
        result, file_id = fetch(session, Accession, accession_id).result_id, file.id
        brought = BroughtFile(number=file.number, name=file.name, size=file.size)
    received = core.store.save_piece(result, brought, offset, content)
    with core.database.writing() as session:
        accession = accession_to_change(session, actor, accession_id)
        file = fetch(session, AccessionFile, file_id)
        if file.verdict is Verdict.INCOMPLETE:
            file.received = received
            if received == file.size:
                file.verdict = Verdict.UNCHECKED
                if accession.state is AccessionState.CHECKED:
                    accession.state = AccessionState.UPLOADING
    return received


def check_files(session: Session, actor: Actor, accession_id: int) -> None:
    """Asking again retries a check that has failed."""
    accession = accession_to_change(session, actor, accession_id)
    files = files_of(session, accession)
    if all(each.verdict is Verdict.INCOMPLETE for each in files):
        raise Conflict("No file has arrived in full yet. Choose the files, and upload them.")
    accession.state, accession.touched_at = AccessionState.CHECKING, now()
    if not (step := open_step(session, accession)):
        add_step(session, accession, EXAMINE)
        audit(session, actor, "check", accession, f"Asked to check {wording.counted(len(files), 'file')}.")
    elif step.status is StepStatus.EXCEPTION:
        retry(step)


def choose(session: Session, actor: Actor, accession_id: int, numbers: list[int], *, keep: bool) -> None:
    accession = accession_to_change(session, actor, accession_id)
    files, asked = files_of(session, accession), set(numbers)
    chosen = [each for each in files if each.number in asked]
    if len(chosen) < len(asked):
        raise NotFound(f"{accession} has no such file.")
    for file in chosen:
        if keep and file.verdict in (Verdict.INCOMPLETE, Verdict.REFUSED):
            raise Invalid(f"{file.name} is {file.verdict}, and can only be left out.")
        file.wanted = keep
    accession.touched_at = now()
    note_repeats(session, accession)
    if chosen:
        named = ", ".join(each.name for each in chosen[:10]) + f" and {len(chosen) - 10} more" * (
            len(chosen) > 10
        )
        audit(session, actor, "choose", accession, f"Chose to {'keep' if keep else 'leave out'} {named}.")


def choose_for_undecided(session: Session, actor: Actor, accession_id: int, *, keep: bool) -> None:
    """Keeping is for the damaged ones. Those that are incomplete or refused still need leaving out."""
    files = files_of(session, accession_to_change(session, actor, accession_id))
    open_to = (Verdict.DAMAGED,) if keep else (Verdict.DAMAGED, Verdict.INCOMPLETE, Verdict.REFUSED)
    numbers = [each.number for each in files if each.is_undecided and each.verdict in open_to]
    choose(session, actor, accession_id, numbers, keep=keep)


def note_repeats(session: Session, accession: Accession) -> None:
    files = files_of(session, accession)
    checksums = [each.sha256 for each in files if each.sha256]
    mark_repeats(files, imported_before(session, accession.agency_id, checksums))


def discard(session: Session, actor: Actor, accession_id: int, why: str = "Discarded the files.") -> None:
    accession = accession_to_change(session, actor, accession_id)
    accession.state = AccessionState.DISCARDED
    if step := open_step(session, accession):
        step.end(StepStatus.SKIPPED, why)
    add_step(session, accession, DISCARD)
    audit(session, actor, "discard", accession, why)


def discard_abandoned(database: Database) -> None:
    """Whoever brought the files still has them."""
    idle = (Accession.state.in_(UNFINISHED), Accession.touched_at < now() - KEPT_IDLE)
    why = f"Discarded the files, as nothing was done with them for {KEPT_IDLE.days} days."
    with database.reading() as session:
        abandoned = session.scalars(select(Accession.id).where(*idle).limit(100)).all()
    for each in abandoned:
        with database.writing() as session:
            if session.scalar(select(Accession.id).where(Accession.id == each, *idle).with_for_update()):
                discard(session, Actor.system("Retention"), each, why)
