"""The time and memory of a backup, a second one and a restore. docs/benchmarks.md has the method."""

import argparse
import hashlib
import os
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import psutil
from sqlalchemy import insert

from core_server.audit.models import AuditEntry
from core_server.database import Database
from digital_asset_store.placing import put_file
from digital_asset_store.results import Result, open_store
from harvestry.first_run import prepare_database
from harvestry.installation import Installation
from wsdl.asset_store import StoredFile


def fill(data: Path, results: int, megabytes: int, rows: int) -> None:
    installation = Installation.open(data, 8080)
    prepare_database(installation.core)
    entry = {
        "actor": "admin",
        "action": "change",
        "subject_type": "targets",
        "message": "x" * 100,
        "changes": {},
    }
    with closing(Database(installation.core.database_url)) as database, database.writing() as session:
        for first in range(0, rows, 10_000):
            numbers = range(first, min(first + 10_000, rows))
            session.execute(insert(AuditEntry), [entry | {"subject_id": each} for each in numbers])
    open_store(installation.store.folder)
    for _ in range(results):
        result, content = Result(installation.store.folder, uuid4()), os.urandom(megabytes * 10**6)
        file = StoredFile("warcs/a.warc.gz", len(content), hashlib.sha256(content).hexdigest())
        put_file(result, file, [content])
        result.write_manifest(partial=False)


def measure(name: str, folder: str, *arguments: str) -> None:
    began, peak = time.monotonic(), 0
    command = [sys.executable, "-m", "harvestry", *arguments]
    with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                peak = int(line.split()[1]) if line.startswith("VmHWM") else peak
            time.sleep(0.05)
    if process.returncode:
        sys.exit(f"{name} failed.")
    print(f"{name}: {time.monotonic() - began:.1f} s, {peak / 1000:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=int, default=2000)
    parser.add_argument("--megabytes", type=int, default=1, help="of each result")
    parser.add_argument("--rows", type=int, default=500_000)
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        fill(Path(folder, "harvestry-data"), given.results, given.megabytes, given.rows)
        measure("First backup", folder, "backup", "safe")
        measure("Second backup", folder, "backup", "safe")
        measure("Check", folder, "restore", "safe", "--check")
        measure("Restore", folder, "restore", "safe", "--data", "restored")


if __name__ == "__main__":
    main()
