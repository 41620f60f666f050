"""`harvestry backup`: the database comes first, so that the store has all that it names."""

import signal
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from sqlalchemy import select

from core_server.accounts.models import Agency
from core_server.backups.copying import add_database
from core_server.backups.finding import last_good_backup
from core_server.backups.models import Backup
from core_server.backups.places import STORE, Draft, Kept, Place
from core_server.backups.recording import note_end
from core_server.columns import now
from core_server.core import Core
from core_server.database import Database
from core_server.erasures.models import Erasure, ErasureState
from core_server.harvests.models import Result
from core_server.migrations import all_tables, current_schema, latest_schema
from core_server.settings import CoreSettings
from digital_asset_store.backups.calls import OwnFiles
from digital_asset_store.failover.standby import stand_by
from digital_asset_store.replicas.configured import Replicas, require_primary
from digital_asset_store.replicas.promoting import is_replica
from harvestry.commands.as_admin import PORT
from harvestry.commands.backup_copier import HOLD_SECONDS, Copier, holding
from harvestry.commands.backup_files import Notes, Pool
from harvestry.commands.backup_settings import CORE, SETTINGS, settings_files
from harvestry.commands.meter import Meter
from harvestry.first_run import refuse_half_restored
from harvestry.installation import Installation
from harvestry_common import wording
from harvestry_common.errors import Conflict, HarvestryError, Invalid, Malformed, NotFound
from wsdl.backing_up import BackingUp

WHOLE, LACKING = 0, 3
STORE_PATIENCE = 600
"""It reads some files through before it answers."""


@dataclass(frozen=True)
class Options:
    with_store: bool = True
    with_settings: bool = True
    keep: int = 7
    verify: bool = False


def run(folder: Path, data: Path, config: Path | None, options: Options) -> int:
    if not config and not (data / "core.toml").exists():
        raise NotFound(f"There is no installation in {data}. Give --data or --config.")
    folder, store = folder.resolve(), None
    if config or not all((data / name).exists() for name in SETTINGS):
        settings = CoreSettings.load(config or data / CORE)
    else:
        installation = Installation.open(data, PORT)
        settings = installation.core
        store = _own_store(installation, folder) if options.with_store else None
    refuse_half_restored(settings)
    core = Core(settings, STORE_PATIENCE)
    with closing(core.database), _ending_on_signal():
        files = settings_files(config or data / CORE) if options.with_settings else {}
        backup = back_up(Place(folder), core.database, store or core.store, files, options)
    return LACKING if backup.manifest.faults else WHOLE


def _own_store(installation: Installation, folder: Path) -> BackingUp | None:
    """Read where it lies, so that it need not be running."""
    settings = installation.store
    if folder.is_relative_to(settings.folder.resolve()):
        raise Invalid(f"{folder} lies in the store's own folder. Name one on another disk.")
    if installation.core.store_url != settings.url or is_replica(settings):
        return None
    if not (settings.folder / "store.json").exists():
        raise NotFound(f"There is no store in {settings.folder}. Mount its disk, or give --database-only.")
    require_primary(settings.folder)
    stand_by(settings.folder, Replicas.of(settings).with_bytes())
    return OwnFiles(settings.folder)


@contextmanager
def _ending_on_signal() -> Iterator[None]:
    """So that a backup which is stopped lets go of its hold at once."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def back_up(
    place: Place, database: Database, store: BackingUp, settings: dict[str, Path], options: Options
) -> Kept:
    all_tables()
    if (found := current_schema(database)) != latest_schema(found):
        raise Conflict(
            "The database does not have this release's schema yet. Start the core, which backs an older one "
            "up before it upgrades it."
        )
    _require_mounted(place, database)
    row = Backup(place=str(place.folder), with_store=options.with_store, started_at=now())
    row.held_until = now() + timedelta(seconds=HOLD_SECONDS)
    with database.writing() as session:
        session.add(row)
    try:
        with place.drafting() as draft, closing(Notes(place)) as notes:
            draft.manifest.id, draft.manifest.started_at = row.id, row.started_at
            _describe(place, draft, database)
            unread = _add_settings(draft, settings)
            pool = Pool(place)
            missing = _copy(draft, database, store if options.with_store else None, pool, notes, options)
            backup = draft.finish()
            place.drop_all_but(options.keep, backup)
            if options.with_store:
                _sweep(pool, notes)
    except BaseException as error:
        with suppress(HarvestryError), database.writing() as session:
            note_end(session, row.id, str(error) or "It was stopped.")
        if isinstance(error, sqlite3.Error):
            raise Conflict(f"Cannot keep notes in {place.folder} ({error}). Check its disk.") from None
        raise
    with database.writing() as session:
        fault = f"The store lacks {wording.counted(missing, 'result')}." if missing else unread
        note_end(session, row.id, fault)
    _report(backup, pool)
    return backup


def _require_mounted(place: Place, database: Database) -> None:
    """Or the backups would begin anew under the mount point, on the very disk that they are to outlive."""
    with database.reading() as session:
        last = last_good_backup(session)
    if last and last.place == str(place.folder) and not place.folder.exists():
        raise NotFound(
            f"{place.folder} held the last backup, and is not there. Mount its disk. To begin anew there, "
            "make that folder."
        )


def _add_settings(draft: Draft, settings: dict[str, Path]) -> str:
    """Returns a fault, if any cannot be read. The rest of the backup is still worth having."""
    fault = ""
    for name, path in settings.items():
        try:
            content = path.read_bytes()
        except OSError as error:
            fault = f"{path} cannot be read ({error.strerror}). Give it to the services' user."
            draft.manifest.faults += 1
            print(f"Not backed up: {fault}", file=sys.stderr)
        else:
            draft.add(name, [content])
    return fault


def _describe(place: Place, draft: Draft, database: Database) -> None:
    with database.reading() as session:
        draft.manifest.agencies = list(session.scalars(select(Agency.public_key)))
        erasures = select(Erasure.uuid).where(Erasure.state.in_((ErasureState.ERASING, ErasureState.ERASED)))
        draft.manifest.erasures = list(session.scalars(erasures))
    for earlier in list(place.readable())[-1:]:
        if not set(earlier.manifest.agencies) & set(draft.manifest.agencies):
            raise Conflict(
                f"{place.folder} holds backups that are not this installation's, and they would be dropped "
                "in time. Name another folder."
            )


def _copy(
    draft: Draft, database: Database, store: BackingUp | None, pool: Pool, notes: Notes, options: Options
) -> int:
    """Returns how many results the store lacks."""
    with Meter() as meter, holding(database, store, draft.manifest.id) as check:
        meter.stage("The database")
        if store:
            with database.reading() as session:
                sealed = select(Result.id).where(
                    Result.files.is_not(None), ~Result.purged, ~Result.lacks_file
                )
                notes.expect(session.scalars(sealed.execution_options(yield_per=1000)))
        add_database(draft, database)
        if not store:
            return 0
        meter.stage("The store")
        copier = Copier(store, pool, notes, draft.manifest, meter, check, options.verify)
        draft.add(STORE, copier.lines())
        return copier.missing


def _sweep(pool: Pool, notes: Notes) -> None:
    try:
        pool.sweep(notes)
    except Malformed as error:
        damage = str(error).partition(" Name another")[0]
        print(f"{damage} No old files are removed until you delete that backup's folder.", file=sys.stderr)


def _report(backup: Kept, pool: Pool) -> None:
    manifest = backup.manifest
    store = "The store is not in it."
    if backup.has_store:
        store = (
            f"It has {wording.counted(manifest.files, 'file')} of the store, {wording.size(manifest.bytes)}, "
            f"of which {wording.size(pool.fetched)} had to be copied."
        )
    print(f"Backed up {wording.counted(manifest.rows, 'row')} of the database. {store}", file=sys.stderr)
    if manifest.faults:
        print(
            f"It lacks the {manifest.faults:,} named above. For the store's, run `harvestry audit`. "
            "Then back up again.",
            file=sys.stderr,
        )
    print(backup.folder)
