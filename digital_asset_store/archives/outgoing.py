"""The files that were made for a package, kept while an archive pulls it. Stored files are not copied."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from uuid import UUID

from digital_asset_store.results import Result
from digital_asset_store.volumes import changeable_folders
from harvestry_common.files import make_folder
from harvestry_common.leavings import is_older

IDLE_SECONDS = 2 * 24 * 3600


def keep_outgoing(result: Result, made: dict[str, Path]) -> None:
    """`made` gives the files by their paths in the bag. The folder gets its name once it has them all."""
    drop_outgoing(result)
    # On the same volume, and where whatever a kill leaves is cleared.
    draft = result.package_folder / "outgoing"
    shutil.rmtree(draft, ignore_errors=True)
    for path, source in made.items():
        (draft / path).parent.mkdir(parents=True, exist_ok=True)
        is_own = source.is_relative_to(result.package_folder) and not source.is_symlink()
        source.replace(draft / path) if is_own else shutil.copyfile(source, draft / path)
        with (draft / path).open("rb") as file:
            os.fsync(file.fileno())
    folder = result.package_folder.parents[1] / "outgoing" / str(result.id)
    make_folder(folder.parent)
    draft.replace(folder)


def outgoing_file(result: Result, path: str) -> Path | None:
    for folder in _folders(result):
        if (folder / path).is_file():
            with suppress(OSError):
                os.utime(folder)
            return folder / path
    return None


def drop_outgoing(result: Result) -> None:
    for folder in _folders(result):
        shutil.rmtree(folder, ignore_errors=True)


def drop_idle(store: Path) -> None:
    for volume in changeable_folders(store):
        for folder in volume.glob("outgoing/*-*-*-*-*"):
            if is_older(folder, IDLE_SECONDS):
                drop_outgoing(Result(store, UUID(folder.name)))


def _folders(result: Result) -> list[Path]:
    return [volume / "outgoing" / str(result.id) for volume in changeable_folders(result.store)]
