"""An import's life: uploaded, adjusted and previewed, then carried out whole or discarded."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PureWindowsPath

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, joinedload

from core_server import text
from core_server.accounts.services import user_of
from core_server.audit.editing import amend, delete
from core_server.audit.services import audit
from core_server.authority import Actor, Privilege, fetch_for
from core_server.columns import now
from core_server.database import Database
from core_server.importing.models import Import
from core_server.importing.previews import Preview, preview_table
from core_server.importing.saving import Overtaken, Unsaved, save
from core_server.importing.tables import Table, read_table
from core_server.paging import Page, page_of
from harvestry_common.errors import Conflict
from harvestry_common.wording import counted

TRIES = 3


@dataclass(frozen=True)
class Choices:
    sheet: str
    mapping: Mapping[str, str]
    """From the file's headings to the import's columns."""
    defaults: Mapping[str, str]


def keep_upload(session: Session, actor: Actor, file_name: str, content: bytes) -> Import:
    """Read it with `read_table` first, outside the transaction."""
    actor.require(Privilege.CREATE_TARGET)
    owner = user_of(session, actor)
    name = (
        text.line(PureWindowsPath(file_name).name[-200:], field="file", called="the file's name") or "a file"
    )
    record = Import(agency_id=owner.agency_id, owner_id=owner.id, file_name=name, content=content)
    session.add(record)
    audit(session, actor, "create", record, f"Uploaded {name}.", {"file_name": (None, name)})
    return record


def get_import(session: Session, actor: Actor, import_id: int, *, lock: bool = False) -> Import:
    return fetch_for(session, actor, Privilege.CREATE_TARGET, Import, import_id, lock=lock)


def list_imports(session: Session, actor: Actor, page: int = 1) -> Page[Import]:
    query = select(Import).where(actor.sees(Import, Privilege.CREATE_TARGET)).order_by(Import.id.desc())
    return page_of(session, query.options(joinedload(Import.owner)), page)


def _waiting(session: Session, actor: Actor, import_id: int) -> Import:
    record = get_import(session, actor, import_id, lock=True)
    if record.imported_at:
        raise Conflict(f"{record} has been imported already.")
    return record


def choose(
    session: Session, actor: Actor, import_id: int, choices: Choices, *, revision: int | None = None
) -> None:
    values = {"sheet": choices.sheet, "mapping": dict(choices.mapping), "defaults": dict(choices.defaults)}
    amend(
        session,
        actor,
        _waiting(session, actor, import_id),
        values,
        "Changed how it is read.",
        revision=revision,
    )


def discard(session: Session, actor: Actor, import_id: int) -> None:
    delete(session, actor, _waiting(session, actor, import_id), "Discarded the file.")


def table_of(record: Import) -> Table:
    return read_table(record.content, record.mapping, record.sheet)


def import_upload(database: Database, actor: Actor, import_id: int) -> Import:
    """All of it, or nothing if its preview has a problem: then `imported_at` stays empty."""
    with database.reading() as session:
        record = get_import(session, actor, import_id)
        content = record.content
    if record.imported_at or not content:
        return record
    table = read_table(content, record.mapping, record.sheet)
    import_table(database, actor, table, record.defaults, record)
    with database.reading() as session:
        return get_import(session, actor, import_id)


def import_table(
    database: Database, actor: Actor, table: Table, defaults: Mapping[str, str], source: Import | str
) -> Preview:
    """`source` is an upload, or the name of a file that was not uploaded."""
    for _ in range(TRIES):
        # Most of the work is done here, while others can still write.
        with database.reading() as session:
            preview = preview_table(session, actor, table, defaults)
        if preview.problems:
            return preview
        unsaved = list(map(Unsaved.of, preview.new))
        try:
            with database.writing() as session:
                record = _locked(session, actor, source)
                if not record.imported_at:
                    made = save(session, actor, unsaved, record.file_name)
                    _close(session, actor, record, made, len(preview.already_there))
            return preview
        except (Overtaken, IntegrityError):
            continue
    raise Conflict(
        "Others kept changing the records that this file names, so nothing was imported. Try again."
    )


def _locked(session: Session, actor: Actor, source: Import | str) -> Import:
    if isinstance(source, str):
        return keep_upload(session, actor, source, b"")
    record = get_import(session, actor, source.id, lock=True)
    if record.revision != source.revision and not record.imported_at:
        raise Conflict("Somebody has just changed how this file is read. Look at its preview again.")
    return record


def _close(session: Session, actor: Actor, record: Import, made: list[int], already_there: int) -> None:
    record.content, record.imported_at = b"", now()
    record.first_target, record.last_target = min(made, default=0), max(made, default=0)
    record.made, record.already_there = len(made), already_there
    audit(session, actor, "import", record, outcome_of(record), {"targets": (None, len(made))})


def outcome_of(record: Import) -> str:
    there = f"; {record.already_there:,} {'was' if record.already_there == 1 else 'were'} there already"
    return f"Imported {counted(record.made, 'target')}{there if record.already_there else ''}."
