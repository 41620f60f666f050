"""`harvestry crawl --earlier`: a digest file from the folders of earlier crawls."""

import shutil
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from harvest_agent.builtin.state import PRIVATE
from harvestry.commands.archive_files import progress_over
from harvestry_common.earlier.compiling import Part, compile_digests, merge_digests, sightings_in
from harvestry_common.earlier.digest_file import DigestFile
from harvestry_common.earlier.feed_log import FEED_LOG
from harvestry_common.errors import Invalid, NotFound


def _digest_file_in(folder: Path) -> Path:
    return folder / PRIVATE / "earlier.sqlite"


def checked_folders(folders: Sequence[Path], out: Path) -> list[Path]:
    """Each once, newest first."""
    for folder in folders:
        if folder.resolve() == out.resolve():
            raise Invalid(f"{folder} is this crawl's own folder. Give --out a new one.")
        if not folder.is_dir():
            raise NotFound(
                f"There is no folder {folder}. --earlier takes the --out folder of an earlier crawl."
            )
        if not _warcs_in(folder):
            raise NotFound(
                f"{folder} holds no *.warc.gz files. --earlier takes the folder of an earlier crawl."
            )
        if not any(sightings_in(_warcs_in(folder))):
            raise Invalid(
                f"No whole response can be read in {folder}. `harvestry validate` says what is wrong."
            )
    return sorted({folder.resolve() for folder in folders}, key=_ended, reverse=True)


def digests_for(folders: list[Path], out: Path) -> Path | None:
    """A crawl that is continued keeps its digest file, unless that was made from other folders."""
    target = _digest_file_in(out)
    if folders and _sources_of(target) != {path.as_uri() for path in folders}:
        _gather(folders, target)
    return target if target.exists() else None


def _gather(folders: list[Path], target: Path) -> None:
    for leftover in target.parent.glob("gathering-*"):
        shutil.rmtree(leftover)
    with (
        tempfile.TemporaryDirectory(prefix="gathering-", dir=target.parent) as scratch,
        progress_over(
            [warc for each in folders for warc in _warcs_in(each)], "Reading earlier crawls"
        ) as progress,
    ):
        parts = []
        for number, folder in enumerate(folders):
            path, feed_log = Path(scratch, f"{number}.sqlite"), folder / FEED_LOG
            sightings = sightings_in(_warcs_in(folder), progress)
            compile_digests(path, sightings, feed_log if feed_log.exists() else None)
            parts.append(Part(name=folder.as_uri(), path=path, originals=True, captures=True, dates=True))
        # What those crawls knew to be captured carries over, so a feed crawl need name only the one before.
        parts += [
            Part(name="", path=path, originals=False, captures=True, dates=True)
            for folder in folders
            if _sources_of(path := _digest_file_in(folder))
        ]
        merge_digests(target, parts)


def _warcs_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*.warc.gz") if path.is_file())


def _ended(folder: Path) -> str:
    """By the first capture in its last file, as copying a folder changes its files' times."""
    last = max(_warcs_in(folder), key=lambda path: path.name)
    first = next(sightings_in([last]), None)
    return first.date if first else ""


def _sources_of(path: Path) -> set[str]:
    try:
        with closing(DigestFile(path)) as digests:
            return set(digests.sources)
    except Invalid:
        return set()
