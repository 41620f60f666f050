"""Checking, with nothing of Harvestry's, that what was acknowledged is held, and held once."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import bagit
from warcio import ArchiveIterator

from scripts.soak.faults import AGENTS
from scripts.soak.installation import Installation
from scripts.soak.records import Records
from scripts.soak.sites import Web


class Holdings:
    def __init__(self, installation: Installation, records: Records, web: Web) -> None:
        self._hosts, self._records, self._web = installation.hosts, records, web
        self._archive = self._hosts["archive"].disk
        self.acknowledged: dict[tuple[str, str], tuple[int, str]] = {}
        """The size and SHA-256 of each file that an agent was told it could delete, by result and name."""
        self._receipts: set[tuple[str, str]] = set()
        self._read: dict[Path, int] = {}

    def observe(self) -> None:
        """Often, since what is acknowledged once and then forgotten would be the worst fault."""
        for agent in AGENTS:
            for job in self._changed(self._hosts[agent].disk, "agent/jobs/*/job.json"):
                for file in job["delivered"]:
                    key = job["destination"]["result"], file["name"]
                    self.acknowledged[key] = file["size"], file["sha256"]
        for receipt in self._changed(self._archive, "receipts/*.json"):
            if receipt["status"] == "accepted":
                self._receipts.add((receipt["path"].stem, receipt["identifier"]))

    def _changed(self, folder: Path, pattern: str) -> Iterator[dict]:
        for path in folder.glob(pattern):
            with suppress(FileNotFoundError):
                if self._read.get(path) != (changed := path.stat().st_mtime_ns):
                    self._read[path] = changed
                    yield json.loads(path.read_bytes()) | {"path": path}

    def losses(self) -> Iterator[str]:
        deposited = {result for _, _, result, _ in self._deposited()}
        for (result, name), (_, sha256) in self.acknowledged.items():
            places = [
                self._hosts[each].disk / "store/results" / result / name for each in ("store", "replica")
            ]
            if name.startswith("warcs/") and result not in deposited:
                yield f"{name} of the result {result} was never deposited"
            elif name.startswith("warcs/"):
                places.append(self._archive / "packages" / result / "data" / name)
            for path in places:
                if not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != sha256:
                    yield f"{path} is missing or changed"
        acknowledged = {result for result, name in self.acknowledged if name.startswith("warcs/")}
        for harvest, seeds, result, _ in self._deposited():
            if result not in acknowledged:
                yield f"no agent was seen to deliver harvest {harvest}"
            yield from self._lacks_of(self._archive / "packages" / result, json.loads(seeds)[0])

    def _lacks_of(self, bag: Path, seed: str) -> Iterator[str]:
        """A package needs no other: it has every URL of its site, with a body that was served."""
        try:
            bagit.Bag(str(bag)).validate()
        except bagit.BagError as error:
            yield f"{bag} is no valid bag: {error}"
            return
        whole, visited = set(), set()
        for path in bag.glob("data/warcs/*"):
            with path.open("rb") as file:
                for record in ArchiveIterator(file, check_digests="raise"):
                    url = record.rec_headers["WARC-Target-URI"]
                    if record.rec_type in ("response", "revisit") and not path.name.startswith("originals-"):
                        visited.add(url)
                    body = record.content_stream().read()
                    if (
                        record.rec_type == "response"
                        and hashlib.sha256(body).hexdigest() in self._web.served[url]
                    ):
                        whole.add(url)
        for url in sorted(set(self._web.urls[seed]) - (whole & visited)):
            yield f"{bag} lacks {url}"

    def repeats(self, schedules: list[int]) -> Iterator[str]:
        """Each acknowledged schedule has one harvest, which has one package with one receipt."""
        fired = [each for (each,) in self._records.rows("SELECT schedule_id FROM harvests")]
        yield from _mismatches("harvests of schedule", fired, schedules)
        deposited = self._deposited()
        harvests = [
            each for (each,) in self._records.rows("SELECT id FROM harvests WHERE state = 'archived'")
        ]
        yield from _mismatches("deposits of harvest", [row[0] for row in deposited], harvests)
        results = [row[2] for row in deposited]
        yield from _mismatches("packages of", [bag.name for bag in self._archive.glob("packages/*")], results)
        yield from _mismatches("receipts", list(self._receipts), [row[2:] for row in deposited])
        transfers = self._records.rows(
            "SELECT result_id::uuid::text FROM preservation_events WHERE kind = 'transfer'"
        )
        yield from _mismatches("transfers of", [each for (each,) in transfers], results)

    def _deposited(self) -> list[tuple[int, str, str, str]]:
        return self._records.rows(
            "SELECT harvest_id, seeds, results.id::uuid::text, receipt"
            " FROM results JOIN harvests ON harvests.id = harvest_id WHERE receipt IS NOT NULL"
        )


def _mismatches(what: str, found: list, expected: list) -> Iterator[str]:
    counts, wanted = Counter(found), set(expected)
    for each in counts.keys() | wanted:
        if counts[each] != (each in wanted):
            yield f"{counts[each]} {what} {each}, where there should be {int(each in wanted)}"
