#!/usr/bin/env python3
"""Import 1,000,000 domains and split them into a snapshot's jobs. docs/benchmarks.md gives the method."""

import argparse
import random
import sqlite3
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from measuring import MB, Verdicts, cost_of, summary

from core_server.accounts.services import ADMIN, actor_for, find_user
from core_server.authorisations.recording import create_authorisation
from core_server.database import Database
from core_server.settings import CoreSettings

MOST_SECONDS = 120
MOST_MEMORY = 500 * MB
HARVESTRY = (sys.executable, "-m", "harvestry")

SYLLABLES = [first + second for first in "bdfghklmnprstv" for second in "aeiou"]
ENDINGS = (".nz", ".co.nz", ".co.nz", ".org.nz", ".school.nz")
UNTIDY = (
    "WWW.{}",
    "{}.",
    "https://www.{}/index.html?a=1",
    "info@{}",
    "blog.{}",
    " {}  # new",
    "http://{}:8080/",
)


def lines(count: int) -> Iterator[str]:
    """In no order: 3% with a macron, 20% spelt untidily, 5% twice, and a bad line in 1,000."""
    chance = random.Random(6)
    yield from ("# A made-up registry", "Domain")
    for number in range(count):
        label = "".join(chance.choices(SYLLABLES, k=chance.randint(2, 5))) + str(number)
        if chance.random() < 0.03:
            label = f"ā{label}" if number % 2 else f"ā{label}".encode("idna").decode()
        name = label + chance.choice(ENDINGS)
        yield chance.choice(UNTIDY).format(name) if chance.random() < 0.2 else name
        if chance.random() < 0.05:
            yield name.upper()
        if number % 1000 == 0:
            yield f"{label} nz"


def permit(settings: CoreSettings) -> None:
    values = {"title": "Legal deposit", "agent_name": "Parliament", "evidence": "The act"}
    with closing(Database(settings.database_url)) as database, database.writing() as session:
        admin = find_user(session, ADMIN)
        terms = {"patterns": ["*.nz"], "status": "approved"}
        create_authorisation(session, actor_for(admin), admin.agency_id, values | terms)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--domains", type=int, default=1_000_000, help="how many to import")
    parser.add_argument("--folder", type=Path, default=tempfile.gettempdir(), help="where the database goes")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="harvestry-benchmark-", dir=options.folder) as name:
        folder = Path(name).absolute()
        with (folder / "domains.txt").open("w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines(options.domains))
        data = ("--data", str(folder / "data"))
        importing = cost_of([[*HARVESTRY, "domains", "import", "domains.txt", *data]], folder)
        settings = CoreSettings.load(folder / "data" / "core.toml")
        permit(settings)
        planning = cost_of([[*HARVESTRY, "snapshot", "create", "Everything", *data]], folder)
        path = Path(settings.database_url.removeprefix("sqlite:///"))
        with closing(sqlite3.connect(path)) as database:
            (domains,) = database.execute("SELECT count(*) FROM domains").fetchone()
            planned, jobs = database.execute(
                "SELECT count(DISTINCT domain_id), count(DISTINCT job_id) FROM domain_harvests "
                "WHERE job_id IS NOT NULL"
            ).fetchone()
        size = path.stat().st_size
    verdicts = Verdicts()
    verdicts.report("import", summary([importing]))
    verdicts.report("planning", summary([planning]))
    figure = f"{domains:,} domains, {planned:,} of them in {jobs:,} jobs; a database of {size / MB:.0f} MB"
    verdicts.report("rows", figure, met=domains == planned == options.domains, target="every domain")
    seconds, memory = importing.seconds + planning.seconds, max(importing.memory, planning.memory)
    verdicts.report(
        "together",
        f"{seconds:.1f} s, {memory / MB:.0f} MB",
        met=seconds < MOST_SECONDS and memory < MOST_MEMORY,
        target=f"{MOST_SECONDS} s and {MOST_MEMORY // MB} MB",
    )
    return verdicts.missed


if __name__ == "__main__":
    sys.exit(main())
