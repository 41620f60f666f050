"""The store's machine, and what the store calls."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from uuid import uuid4

from digital_asset_store.archives import open_archive
from digital_asset_store.archives.filesystem import FileSystemArchive
from digital_asset_store.archives.soap import SoapArchive
from digital_asset_store.replicas.configured import Replicas, require_primary
from digital_asset_store.replicas.disk import DiskReplica
from digital_asset_store.replicas.labels import PRIMARY_LABEL, read_label
from digital_asset_store.replicas.promoting import is_replica
from digital_asset_store.s3 import Bucket, S3Options
from digital_asset_store.settings import MAIN, ArchiveSettings, StoreSettings, read_options
from digital_asset_store.viewers.replayweb import check_installed
from digital_asset_store.volumes import Volume, refuse_empty_mount_point, volumes_of
from harvestry.doctor import certificates, disks, peers
from harvestry.doctor.configs import Host
from harvestry.doctor.findings import Area, Check, Findings, Level, ok, problem, told, warning
from harvestry_common.errors import NotFound


def checks(settings: StoreSettings, host: Host) -> Iterator[Check]:
    yield Check(Area.DISKS, "store", partial(_look, settings, host), disks.HANGS)


def _look(settings: StoreSettings, host: Host) -> Findings:
    if is_replica(settings):
        yield from disks.folder(settings.folder, settings.min_free)
        return
    if not host.is_whole:
        yield Check(
            Area.SERVICES, "replay", partial(peers.listens, settings.host, settings.replay_port), host.start
        )
    yield Check(Area.SERVICES, "archive", partial(_archive, settings), f"Check [archive]. {peers.START}")
    yield Check(Area.SERVICES, "replicas", partial(_replicas, settings), "Check [replicas] in the settings.")
    if settings.replayweb_folder:
        yield Check(
            Area.PROGRAMS, "ReplayWeb.page", partial(_replayweb, settings.replayweb_folder), disks.HANGS
        )
    if scheduler := settings.batch.dask_scheduler:
        yield Check(Area.SERVICES, "Dask", partial(peers.listens_at, scheduler), peers.START)
    refuse_empty_mount_point(settings.folder, settings.volumes)
    yield from _volumes(settings)


def _volumes(settings: StoreSettings) -> Findings:
    """As the settings have them, which may have changed since the store started."""
    recorded = {each.name: each for each in volumes_of(settings.folder)}
    others = {name: each.folder for name, each in settings.volumes.items() if each.folder}
    # With several, one may fill up: only all together are a problem.
    full = Level.WARNING if others else Level.PROBLEM
    main = settings.volumes.get(MAIN)
    floor = settings.min_free if main is None or main.min_free is None else main.min_free
    yield from disks.folder(settings.folder, floor, settings.warn_free, full)
    for name, folder in others.items():
        known = recorded.get(name, Volume(name, folder, is_new=True))
        look = partial(_volume, settings, replace(known, folder=folder), list(others.values()))
        yield Check(Area.DISKS, f"volume {name}", look, disks.HANGS)
    if others:
        yield Check(Area.DISKS, "volumes", partial(_room, settings), disks.HANGS)


def _volume(settings: StoreSettings, volume: Volume, folders: list[Path]) -> Findings:
    wanted = settings.volumes[volume.name]
    if volume.is_new and volume.folder.is_dir():
        if any(it.name != "lost+found" and not it.name.startswith(".") for it in volume.folder.iterdir()):
            yield problem(f"A new volume needs an empty folder, and {volume.folder} is not.", "Name another.")
            return
    elif absence := volume.absence():
        # Disks may come up in another order, which the store sorts out.
        moved = (replace(volume, folder=each) for each in folders)
        if (found := next((each for each in moved if not each.absence()), None)) is None:
            yield told(Level.PROBLEM, absence, "Mount it.")
            return
        volume = found
    if wanted.read_only:
        yield ok(f"{volume.folder} is mounted, and only read.")
    else:
        floor = settings.min_free if wanted.min_free is None else wanted.min_free
        yield from disks.folder(volume.folder, floor, settings.warn_free, Level.WARNING)


def _room(settings: StoreSettings) -> Findings:
    volumes = [Volume(MAIN, settings.folder)] if MAIN not in settings.volumes else []
    volumes += [
        Volume(name, each.folder or settings.folder, min_free=each.min_free)
        for name, each in settings.volumes.items()
        if not each.read_only
    ]
    if not any(replace(it, folder=disks.nearest(it.folder)).spare(settings.min_free) > 0 for it in volumes):
        yield problem("No volume has room for more files.", "Free some space, or add a volume.")


def _line_to(subject: str, table: ArchiveSettings, store: Path) -> Findings:
    options = table.options
    if url := options.get("url") or options.get("endpoint"):
        authority = options.get("authority")
        yield certificates.peer(subject, str(url), store / authority if authority else None)


def _archive(settings: StoreSettings) -> Findings:
    table = settings.archive
    archive = open_archive(table.adapter, table.options, settings.folder)
    yield from _line_to("archive", table, Path())
    if isinstance(archive, FileSystemArchive):
        disk = archive.disk()
        if disk.trouble:
            yield told(Level.PROBLEM, disk.trouble, disks.HANGS).about(Area.DISKS)
        else:
            yield disks.folder_check(
                "archive", settings.folder / table.options.get("folder", "archive"), disk.floor
            )
    elif isinstance(archive, SoapArchive):
        with suppress(NotFound):
            archive.receipt(uuid4(), "")
        yield ok("It answers, and takes the credentials.")
    elif table.adapter == "s3":
        Bucket(read_options(S3Options, "archive", table.options)).check()
        yield ok("Its bucket answers, and takes the keys.")
    else:
        yield ok(f"The adapter {table.adapter} takes its settings. Only a deposit can try it.")


def _replicas(settings: StoreSettings) -> Findings:
    replicas = Replicas.of(settings)
    require_primary(settings.folder)
    for name, table in settings.replicas.items():
        remedy = f"Check [replicas.{name}] in the settings, and that it is mounted or running."
        yield Check(Area.SERVICES, f"replica {name}", partial(_replica, replicas, name, table), remedy)


def _replica(replicas: Replicas, name: str, table: ArchiveSettings) -> Findings:
    """As `Replicas.reach` judges it, but with no label written."""
    replica = replicas.named(name)
    yield from _line_to(f"replica {name}", table, replicas.store)
    found, own = replica.label(), read_label(replicas.store / PRIMARY_LABEL)
    if found is None and replicas.serial(name):
        yield problem(
            "It has lost its label.",
            f"Mount its disk. If it really is empty now, run `harvestry replicas refill {name}`.",
        )
    elif found and (own is None or found.holdings != own.holdings):
        yield problem(
            "It holds another store's results.",
            "Give it a place of its own. If the store's disk is not mounted, mount it.",
        )
    elif found and own and found.outranks(own):
        yield problem("It follows a later primary.", "Stop this store, and point the core at the new one.")
    elif isinstance(replica, DiskReplica) and not replica.folder.parent.is_dir():
        yield problem(
            f"There is no {replica.folder.parent}.", "Mount its disk, or correct the setting folder."
        )
    else:
        unused = warning("It answers, but is not in use yet.", "Start the store, or restart it.")
        yield ok("It answers, and follows this store.") if found else unused
        if isinstance(replica, DiskReplica):
            yield disks.folder_check(f"replica {name}", replica.folder, replica.min_free)
        elif table.adapter == "store":
            url = str(table.options["url"]).rstrip("/")
            answers = peers.health(url, table.options.get("authority"))
            yield from (each for each in answers if each.area is Area.CLOCKS)


def _replayweb(folder: Path) -> Findings:
    check_installed(folder)
    yield ok(f"It is in {folder}.")
