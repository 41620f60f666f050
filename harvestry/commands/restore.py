"""`harvestry restore`. Until it has ended, neither the core nor the store starts."""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from pathlib import Path

from core_server.backups.places import DATABASE, Kept, Place, find_backup
from core_server.database import Database
from core_server.migrations import all_tables, current_schema, filling, latest_schema, upgrade
from core_server.migrations.turns import taking_turns
from core_server.recovery.resuming import RELEASING, Resumed, resume
from core_server.settings import CoreSettings
from core_server.site_logins.resealing import count_unreadable
from digital_asset_store.backups import refilling
from digital_asset_store.settings import StoreSettings
from harvestry.commands.backup_files import Pool, files_of
from harvestry.commands.backup_settings import CORE, SETTINGS, put_back, settings_in
from harvestry.commands.meter import Meter
from harvestry.first_run import RESTORING
from harvestry_common import wording
from harvestry_common.errors import ChecksumMismatch, Conflict, Invalid, Malformed
from harvestry_common.files import lock, make_folder, sync_folder, write_durably

# These may have outlived the rest, or be left by a try that was refused or cut short.
_MAY_BE_THERE = (*SETTINGS, "archive", "agent", "hosts", "core", "store", "lost+found")


def check(folder: Path) -> None:
    place, backup = _verified(folder)
    damaged = 0
    if backup.has_store:
        with Meter() as meter:
            meter.stage("Reading", backup.manifest.bytes)
            pool = Pool(place)
            for file in files_of(backup):
                if not pool.has_sound(file):
                    damaged += 1
                    meter.say(f"Missing or damaged: {file.path}")
                meter.advance(file.size)
    if damaged:
        raise Malformed(
            f"{backup.folder} lacks a good copy of {wording.counted(damaged, 'file')}. "
            "`harvestry backup --verify` copies such files again."
        )
    if lack := _lack(place, backup):
        raise Malformed(lack)
    _say(f"{backup.folder} is sound." + ("" if backup.has_store else " It has only the database."))


def _lack(place: Place, backup: Kept) -> str:
    """A result that was missing altogether is on no list, so reading the files does not show it."""
    if not (faults := backup.manifest.faults):
        return ""
    whole = [it for it in place.readable() if it.has_store == backup.has_store and not it.manifest.faults]
    other = f" The last that lacks nothing is {whole[-1].folder}." if whole else ""
    return (
        f"{backup.folder} was made without {faults:,} of its files or results, which were unreadable.{other}"
    )


def settings_only(folder: Path, data: Path) -> None:
    _, backup = _verified(folder)
    if not settings_in(backup):
        raise Invalid(f"{backup.folder} has no settings. Name another of the backups beside it.")
    put_back(backup, data)
    _say(
        f"{data} has the backup's settings, keys and certificates. Any that it had already are as they were."
    )


def _verified(folder: Path) -> tuple[Place, Kept]:
    place, backup = find_backup(folder)
    for name in backup.manifest.parts:
        backup.part(name)
    latest_schema(backup.manifest.schema_version, str(backup.folder))
    return place, backup


def run(folder: Path, data: Path, config: Path | None, store_config: Path | None) -> None:
    place, backup = _verified(folder)
    is_whole = not (config or store_config)
    damaged, resumed = 0, None
    with ExitStack() as held:
        with _laying_out(backup, data) if is_whole else nullcontext():
            if is_whole:
                config, store_config = data / CORE, _store_beside(backup, data)
            if store_config and not backup.has_store:
                raise Invalid(
                    f"{backup.folder} has only the database. Name another of the backups beside it."
                )
            core = config and CoreSettings.load(config)
            store = store_config and StoreSettings.load(store_config)
            # A backup could drop this one. On a disk that is read-only, none can.
            with suppress(OSError):
                held.enter_context(place.locked())
            if store:
                refilling.require_empty(store, str(backup.manifest.id))
            database = held.enter_context(_empty_database(core, backup)) if core else None
        if store:
            damaged = _restore_store(place, backup, store)
        if database:
            resumed = _restore_database(place, backup, database)
        if core and database:
            _mind_secrets(core, backup, database)
        if store:
            refilling.finish(store)
    _report(place, backup, resumed, with_database=core is not None)
    if store and store_config and refilling.needs_promotion(store):
        _say(
            f"The replicas may be newer. Run `harvestry replicas promote --config {store_config}`. It "
            "takes what they have, and shuts the old store out. For a trial, first take them out of those "
            "settings."
        )
    elif core and not backup.has_store:
        others = [each.folder for each in place.readable() if each.has_store]
        way = f", or restore {others[-1]} with --store-config" if others else ""
        _say(f"The backup has only the database. If the store is lost too, promote a replica{way}.")
    elif is_whole and not store:
        _say(
            "The store is on another host, and is not restored. If it is lost too, copy its folder of "
            f"{data / 'hosts'} there, and run `harvestry restore {backup.folder} --store-config store.toml`."
        )
    if lack := _lack(place, backup):
        _say(lack)
    if damaged:
        raise Malformed(
            f"The backup lacks a good copy of {wording.counted(damaged, 'file')}, named above. All else is "
            "restored. An audit reports a result's lost files, and mends them if a replica has them."
        )


@contextmanager
def _laying_out(backup: Kept, data: Path) -> Iterator[None]:
    """If the restore is refused, the settings go again: they may name a database or store that is in use."""
    allowed = {*_MAY_BE_THERE, *(Path(each).parts[0] for each in settings_in(backup)), *_folders_in(data)}
    names = (each.name for each in data.glob("*") if each.suffix not in (".pem", ".key", ".lock"))
    if others := sorted(each for each in names if each not in allowed):
        raise Conflict(f"{data} is not empty: it has {others[0]}. Give --data an empty folder, or a new one.")
    if CORE not in backup.manifest.parts and not (data / CORE).exists():
        raise Invalid(
            f"The backup has no {CORE}. Put the settings in {data}, or restore each service by itself, with "
            "--config and --store-config."
        )
    written = put_back(backup, data)
    try:
        yield
    except BaseException:
        for path in written:
            path.unlink(missing_ok=True)
        if written:
            _say(
                "Nothing is restored. To name another database or other folders than the backup's settings "
                f"do, run this with --settings-only, edit them in {data}, and run it again as it is. "
                "If only the settings were lost, --settings-only is all that you need."
            )
        raise


def _folders_in(data: Path) -> list[str]:
    """Those that the settings there name."""
    folders = [CoreSettings.load(data / CORE).folder] if (data / CORE).exists() else []
    if (data / "store.toml").exists():
        store = StoreSettings.load(data / "store.toml")
        folders += [store.folder, *(each.folder for each in store.volumes.values() if each.folder)]
    data = data.resolve()
    return [it.relative_to(data).parts[0] for it in map(Path.resolve, folders) if data in it.parents]


def _store_beside(backup: Kept, data: Path) -> Path | None:
    """Its settings, if it is to be restored on this machine. The store beside the core may be a replica."""
    if not (backup.has_store and (store := data / "store.toml").exists()):
        return None
    settings = StoreSettings.load(store)
    is_called = CoreSettings.load(data / CORE).store_secret in (settings.secret, settings.previous_secret)
    return store if is_called or not settings.replica_secret else None


@contextmanager
def _empty_database(settings: CoreSettings, backup: Kept) -> Iterator[Database]:
    """Or the one that an earlier restore of this backup was filling."""
    make_folder(settings.folder)
    mark = settings.folder / RESTORING
    ours = hashlib.sha256(f"{backup.manifest.id} {settings.database_url}".encode()).hexdigest()
    with (
        lock(settings.folder / "core.lock", f"A core is using {settings.folder}. Stop it first."),
        closing(Database(settings.database_url)) as database,
        taking_turns(database),
    ):
        if not (mark.exists() and mark.read_text() == ours):
            filling.require_empty(database, backup.manifest.schema_version)
            write_durably(mark, ours.encode())
        yield database
        mark.unlink()
        sync_folder(settings.folder)


def _restore_store(place: Place, backup: Kept, settings: StoreSettings) -> int:
    pool, damaged = Pool(place), 0
    with refilling.refilling(settings, str(backup.manifest.id)), Meter() as meter:
        meter.stage("The store", backup.manifest.bytes)
        for file in files_of(backup):
            try:
                if not refilling.has(settings.folder, file):
                    refilling.put(settings, file, pool.read(file))
            except ChecksumMismatch:
                damaged += 1
                meter.say(f"Missing or damaged: {file.path}")
            meter.advance(file.size)
    return damaged


def _restore_database(place: Place, backup: Kept, database: Database) -> Resumed | None:
    all_tables()
    if not filling.has_rows(database):
        filling.require_empty(database, backup.manifest.schema_version)
        filling.fill(database, backup.lines(DATABASE))
    if current_schema(database) != latest_schema():
        upgrade(database, latest_schema(), str(backup.folder))
    with database.writing() as session:
        return resume(session, backup, str(place.folder))


def _mind_secrets(settings: CoreSettings, backup: Kept, database: Database) -> None:
    with database.reading() as session:
        unreadable = count_unreadable(session, settings)
    if unreadable:
        kept = f", which is in {backup.folder / CORE}," if CORE in backup.manifest.parts else ""
        _say(
            f"Agents' secrets and site logins that the core cannot decrypt: {unreadable:,}. If logins_secret "
            f"has changed since the backup, give each core the old one{kept} as previous_logins_secret, and "
            "run `harvestry hosts rotate logins --finish`."
        )


def _report(place: Place, backup: Kept, resumed: Resumed | None, *, with_database: bool) -> None:
    manifest = backup.manifest
    _say(f"Restored the backup of {manifest.started_at:%Y-%m-%d at %H:%M:%S} UTC.")
    if resumed and resumed.interrupted:
        _say(f"Harvests that were on an agent, and keep what they had delivered: {resumed.interrupted:,}.")
    if resumed and resumed.held:
        _say(f"Harvests that are held, as they may have been deposited since: {resumed.held:,}. {RELEASING}")
    if resumed and resumed.snapshots:
        _say(f"Snapshots that are paused, as they may have gone on since: {resumed.snapshots:,}.")
    if resumed and resumed.mails:
        _say(f"Messages that wait in the outbox for a retry, as they may have been sent: {resumed.mails:,}.")
    later = {it for each in place.readable() for it in each.manifest.erasures} - set(manifest.erasures)
    for erasure in sorted(later):
        _say(f"The erasure {erasure} is in a later backup and not in this one. Its captures may be back.")
    if with_database:
        _say(
            "Takedowns, erasures, opt-outs, and changes of access, passwords and agents' secrets from after "
            "that time are undone. Make them again before anyone is let in. Then run `harvestry audit`."
        )
    else:
        _say(
            "Results from after that time are missing, and what was erased or purged since is back, unless a "
            "replica puts that right. `harvestry audit` names each result that differs from the database."
        )


def _say(words: str) -> None:
    print(words, file=sys.stderr)
