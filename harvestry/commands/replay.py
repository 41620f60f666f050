"""`harvestry replay`: serve the captures in some files, on this machine only."""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

from digital_asset_store.catalogue import Catalogue, build_catalogue
from digital_asset_store.replay.app import open_replay
from harvestry.commands.archive_files import checked, counted, progress_over
from harvestry_common.errors import NotFound
from harvestry_common.serving import check_port_free, listening, wait_for_stop

HOST = "127.0.0.1"


def run(files: list[Path], port: int) -> None:
    files = checked(files)
    check_port_free(HOST, port)
    with closing(_catalogue_of(files)) as catalogue:
        totals = catalogue.totals
        if not totals.captures:
            raise NotFound("There is nothing to replay: these files hold no readable captures of web URLs.")
        with listening(open_replay(catalogue), HOST, port) as bound:
            captures = counted(totals.captures, "capture")
            print(f"Replaying {captures} at http://{HOST}:{bound}/ until you press Ctrl-C.", file=sys.stderr)
            wait_for_stop()


def _catalogue_of(files: list[Path]) -> Catalogue:
    # The open catalogue outlives its name, so nothing is left behind however the command ends.
    with tempfile.TemporaryDirectory(prefix="harvestry-replay-") as folder:
        path = Path(folder, "catalogue.sqlite")
        with progress_over(files, "Indexing") as progress:
            build_catalogue(path, files, progress=progress)
        return Catalogue(path)
