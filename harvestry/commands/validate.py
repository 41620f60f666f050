"""`harvestry validate`: the file and offset of each fault."""

import sys
from pathlib import Path

from harvestry.commands.archive_files import checked, progress_over
from harvestry_common.errors import Malformed
from harvestry_common.warc.validation import faults_in
from harvestry_common.wording import counted


def run(files: list[Path]) -> None:
    files = checked(files)
    faults = 0
    damaged: set[Path] = set()
    with progress_over(files, "Validating") as progress:
        for path in files:
            for fault in faults_in(path, progress):
                faults += 1
                damaged.add(path)
                print(fault.describe(path), file=sys.stderr)
    if faults:
        raise Malformed(f"{counted(faults, 'fault')} in {len(damaged):,} of {counted(len(files), 'file')}.")
    print(f"No faults in {counted(len(files), 'file')}.", file=sys.stderr)
