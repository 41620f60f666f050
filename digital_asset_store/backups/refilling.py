"""Filling an empty store from a backup. Run again after a break, it goes on."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from digital_asset_store.backups.listing import check_path, stored_file
from digital_asset_store.placing import NO_SPACE, put_file
from digital_asset_store.replicas.labels import PRIMARY_LABEL
from digital_asset_store.replicas.promoting import RESTORING, await_promotion
from digital_asset_store.results import open_store
from digital_asset_store.settings import StoreSettings
from digital_asset_store.volumes import open_volumes, volumes_of
from harvestry_common.errors import ChecksumMismatch, Conflict
from harvestry_common.files import lock, make_folder, minding_space, replacing, sync_folder, write_durably
from wsdl.asset_store import StoredFile
from wsdl.backing_up import HeldFile

_NOTHING = ("lost+found", "store.lock")


def require_empty(settings: StoreSettings, backup: str) -> None:
    """Unless it has what an earlier restore of the same backup left."""
    with suppress(FileNotFoundError):
        if (settings.folder / RESTORING).read_text() == backup:
            return
    for name, volume in settings.volumes.items():
        if volume.folder and not volume.folder.is_dir():
            raise Conflict(
                f"The volume {name} has no folder at {volume.folder}. Make an empty one there, or take the "
                "volume out of the store's settings."
            )
    for folder in (settings.folder, *(each.folder for each in settings.volumes.values() if each.folder)):
        if any(each.name not in _NOTHING and not each.name.startswith(".") for each in folder.glob("*")):
            raise Conflict(
                f"{folder} is not empty, and a restore overwrites nothing. Move what is there aside, or name "
                "another folder in the store's settings."
            )


@contextmanager
def refilling(settings: StoreSettings, backup: str) -> Iterator[None]:
    """The store does not start until `finish`."""
    folder = settings.folder
    make_folder(folder)
    with lock(folder / "store.lock", f"A store is using {folder}. Stop it first."):
        require_empty(settings, backup)
        write_durably(folder / RESTORING, backup.encode())
        open_store(folder)
        open_volumes(folder, settings.volumes)
        for volume in volumes_of(folder):
            volume.require_mounted()
        yield
        if needs_promotion(settings):
            await_promotion(folder)


def finish(settings: StoreSettings) -> None:
    (settings.folder / RESTORING).unlink(missing_ok=True)
    sync_folder(settings.folder)


def needs_promotion(settings: StoreSettings) -> bool:
    """The replicas may be newer, and may still follow a primary that runs."""
    return bool(settings.replicas) and (settings.folder / PRIMARY_LABEL).exists()


def has(store: Path, file: HeldFile) -> bool:
    """A file gets its name only once it is checked."""
    check_path(file.path)
    return (store / file.path).is_file()


def put(settings: StoreSettings, file: HeldFile, blocks: Iterable[bytes]) -> None:
    """Raises ChecksumMismatch with nothing changed."""
    check_path(file.path)
    if stored := stored_file(settings.folder, file.path):
        result, name = stored
        put_file(result, StoredFile(name, file.size, file.sha256), blocks, min_free=settings.min_free)
        return
    path, digest = settings.folder / file.path, hashlib.sha256()
    with minding_space(NO_SPACE):
        make_folder(path.parent)
        with replacing(path, mode=0o600 if path.suffix == ".pem" else 0o666) as out:
            for block in blocks:
                digest.update(block)
                out.write(block)
            if digest.hexdigest() != file.sha256:
                raise ChecksumMismatch(f"This copy of {file.path} has the wrong SHA-256.")
