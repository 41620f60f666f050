"""`harvestry wacz`: pack WARC files as a WACZ."""

import sys
from contextlib import closing
from pathlib import Path

from digital_asset_store.catalogue import Catalogue, build_catalogue
from digital_asset_store.viewers.wacz import Contents, require_warc, write_wacz
from harvestry.commands.archive_files import checked, progress_over
from harvestry_common.errors import Conflict, Invalid, Malformed, NotFound
from harvestry_common.files import minding_space, replacing
from harvestry_common.leavings import scratch_folder
from harvestry_common.wording import counted


def run(files: list[Path], out: Path, title: str | None) -> None:
    files = checked(files)
    if out.suffix != ".wacz":
        raise Invalid(f"Viewers know a WACZ by its name, so end {out} with .wacz.")
    if out.exists():
        raise Conflict(f"{out} exists already. Remove it, or choose another name.")
    if not out.parent.is_dir():
        raise NotFound(f"There is no folder {out.parent}. Make it first.")
    for path in files:
        require_warc(path)
    with (
        minding_space(f"There is no room for {out}. Free some space, or choose another disk."),
        scratch_folder("harvestry-wacz-") as folder,
        progress_over(files * 3, "Packing") as progress,
    ):
        path = Path(folder, "catalogue.sqlite")
        if not (captures := build_catalogue(path, files, progress=progress).captures):
            raise NotFound("There is nothing to pack: these files hold no readable captures of web URLs.")
        with closing(Catalogue(path)) as catalogue, replacing(out) as file:
            damage = write_wacz(file, Contents(title or out.stem, files, catalogue), folder, progress)
            lacking = sum(1 for _ in catalogue.unresolved())
    print(f"Packed {counted(captures, 'capture')} in {out}.", file=sys.stderr)
    if lacking:
        print(
            f"These files lack the originals of {counted(lacking, 'revisit')}. "
            "For a WACZ that is complete, name the earlier harvests' files too.",
            file=sys.stderr,
        )
    if damage:
        raise Malformed(f"{damage} The WACZ's index lists the readable records.")
