"""`harvestry index`: sorted CDXJ on standard output."""

import sys
from pathlib import Path

from harvestry.commands.archive_files import checked, progress_over
from harvestry_common.cdxj import write_index


def run(files: list[Path]) -> None:
    files = checked(files)
    with progress_over(files, "Indexing") as progress:
        write_index(files, sys.stdout.buffer, progress)
    sys.stdout.buffer.flush()
