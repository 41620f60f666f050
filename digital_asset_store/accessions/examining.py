"""From one file, as it was brought, to the files that a result would hold, with all that is wrong in it."""

import logging
import re
import shutil
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from digital_asset_store.accessions import gzips, wacz, zips
from digital_asset_store.accessions.census import Census
from digital_asset_store.manifests import index_name
from harvestry_common import wording
from harvestry_common.cdxj import read_index, write_index
from harvestry_common.errors import Malformed, NoSpace, TooLarge, Unavailable
from harvestry_common.files import sha256_of
from harvestry_common.warc.reader import GZIPPED_WHOLE, Fault, Scanned, scan
from harvestry_common.warc.streams import GZIP_MAGIC, Damage
from harvestry_common.warc.validation import faults_in, is_slight
from wsdl.accessions import FAULTS_NAMED, BroughtFile, FileFault, FileFindings
from wsdl.asset_store import StoredFile

MOST_GROWTH = 100
ALWAYS_UNPACKED = 100 * 10**6
DEEPEST = 4

log = logging.getLogger(__name__)

_REGZIPPED = (
    "the file is gzipped as a whole, not record by record. It is repacked, with every record unchanged"
)


@dataclass(frozen=True)
class Part:
    file: StoredFile
    inside: str
    as_brought: bool = False
    """It is the very file that was brought. Any other lies under its name in the examination's folder."""


@dataclass(frozen=True)
class Examined:
    brought: BroughtFile
    findings: FileFindings
    parts: list[Part] = field(default_factory=list)


def examine(source: Path, brought: BroughtFile, folder: Path, min_free: int = 0) -> Examined:
    """`folder` is emptied, and takes whatever has to be made."""
    shutil.rmtree(folder, ignore_errors=True)
    for name in ("warcs", "indexes", "reports", "work"):
        (folder / name).mkdir(parents=True)
    original = StoredFile("", source.stat().st_size, sha256_of(source))
    try:
        return _Examination(source, original, brought, folder, min_free).run()
    except TooLarge as limit:
        return refused(brought, original.sha256, folder, str(limit))
    except (Unavailable, OSError):
        raise
    except Exception as error:
        # One file must not keep the others from being imported.
        log.exception("The check of %s failed.", brought.name)
        why = f"checking it met an unexpected error, {_shown(repr(error))}. Keep the file, and report this"
        return refused(brought, original.sha256, folder, why)
    finally:
        shutil.rmtree(folder / "work", ignore_errors=True)


def refused(brought: BroughtFile, sha256: str, folder: Path, why: str) -> Examined:
    shutil.rmtree(folder, ignore_errors=True)
    faults = [FileFault(inside="", offset=0, message=why)]
    findings = FileFindings(
        number=brought.number, sha256=sha256, kind="", refused=True, fault_count=1, faults=faults
    )
    return Examined(brought, findings)


class _Examination:
    def __init__(
        self, source: Path, original: StoredFile, brought: BroughtFile, folder: Path, min_free: int
    ) -> None:
        self._source, self._original, self._brought = source, original, brought
        self._folder, self._min_free = folder, min_free
        self._allowance = max(ALWAYS_UNPACKED, MOST_GROWTH * original.size)
        self._unpacked = self._members = self._fault_count = 0
        self._drafts = count()
        self._census = Census()
        self._parts: list[Part] = []
        self._faults: list[FileFault] = []
        self._kind, self._damaged = "", False

    def run(self) -> Examined:
        self._take(self._source, self._brought.name, "", 0)
        if self._damaged and not any(each.as_brought for each in self._parts):
            # Unpacking gave only what could be read, and better tools may get more.
            self._add(self._source, f"reports/{self._name_for(f'damaged-{_base(self._brought.name)}')}", "")
        census = self._census
        findings = FileFindings(
            number=self._brought.number,
            sha256=self._original.sha256,
            kind=self._kind,
            captures=census.captures,
            first=census.first,
            last=census.last,
            damaged=self._damaged,
            fault_count=self._fault_count,
            faults=self._faults,
            seeds=census.seeds(),
        )
        return Examined(self._brought, findings, self._parts)

    def _take(self, path: Path, name: str, inside: str, depth: int) -> None:
        if depth > DEEPEST:
            raise TooLarge(f"it is packed more than {DEEPEST} deep. Unpack it, and import what it holds")
        gzipped, start = gzips.start_of(path)
        if gzipped and start.startswith((zips.MAGIC, GZIP_MAGIC)):
            self._take(self._gunzip(path, inside), name, _within(inside, "unpacked"), depth + 1)
        elif start.startswith(zips.MAGIC):
            self._take_zip(path, name, inside, depth)
        else:
            self._take_archive(path, name, inside, "arc" if start.startswith(b"filedesc:") else "warc")

    def _take_archive(self, path: Path, name: str, inside: str, ending: str) -> None:
        gzipped = gzips.start_of(path)[0]
        before = len(self._faults), self._fault_count, self._damaged
        for fault in faults_in(path):
            if gzipped and fault.message == GZIPPED_WHOLE:
                # They are found again, in the unpacked file.
                del self._faults[before[0] :]
                self._fault_count, self._damaged = before[1:]
                self._note(inside, Fault(fault.offset, _REGZIPPED), slight=True)
                path, gzipped = self._repacked(path, inside)
                break
            self._note(inside, fault, slight=is_slight(fault))
        stem = re.sub(r"(?i)(\.(w?arc|gz|open|invalid))+$", "", _base(name))
        stored = f"warcs/{self._name_for(stem)}.{ending}{'.gz' if gzipped else ''}"
        if not any(isinstance(item, Scanned) for item in scan(path, lambda record: None)):
            # With no record to show, it would only trouble whatever reads the result's WARC files.
            self._add(path, f"reports/{self._name_for(f'damaged-{_base(name)}')}", inside)
            return
        self._kind, index = self._kind or ending.upper(), self._index(path, stored)
        for entry in read_index(index):
            self._census.count(entry)
        self._add(path, stored, inside)
        self._add(index, index_name(stored), inside)

    def _repacked(self, path: Path, inside: str) -> tuple[Path, bool]:
        plain, before = self._gunzip(path, inside), self._fault_count
        for fault in faults_in(plain):
            self._note(_within(inside, "unpacked"), fault, slight=is_slight(fault))
        if self._fault_count > before:
            # Where a record's end is in doubt, more can be read of a plain file.
            return plain, False
        packed = self._draft()
        self._write(packed, gzips.gzipped_by_record(plain), counted=False)
        plain.unlink()
        return packed, True

    def _index(self, path: Path, stored: str) -> Path:
        named, index = self._folder / "work" / _base(stored), self._draft()
        named.symlink_to(path.absolute())
        with index.open("wb") as out, suppress(Malformed):
            write_index([named], out)
        named.unlink()
        return index

    def _take_zip(self, path: Path, name: str, inside: str, depth: int) -> None:
        members = zips.listed_members(path)
        if members is None:
            lost = "the ZIP directory is missing or damaged, as when a file is cut off"
            self._note(inside, Fault(path.stat().st_size, lost))
            members = zips.salvaged_members(path)
        members = [each for each in members if not each.name.endswith("/")]
        self._members += len(members)
        if self._members > zips.MOST_MEMBERS:
            raise zips.too_many_members()
        self._check_growth(sum(each.size for each in members))
        listing = next((each for each in members if each.name == wacz.PACKAGE), None)
        self._kind = self._kind or ("WACZ" if listing or name.lower().endswith(".wacz") else "ZIP")
        stated, archives = self._stated(path, members, inside), 0
        for member in members:
            file, within = self._extract(path, member, inside), _within(inside, member.name)
            if wrong := wacz.mismatch(file, stated.pop(member.name, "")):
                self._note(inside, Fault(member.offset, f"{_shown(member.name)} {wrong}"))
            if gzips.seems_an_archive(file, member.name):
                archives += 1
                self._take(file, member.name, within, depth + 1)
            elif not member.name.startswith(("indexes/", "__MACOSX/")):
                if member.name == wacz.PAGES:
                    self._census.declare(wacz.declared_seeds(file))
                self._add(file, f"reports/{self._name_for(_base(member.name))}", within)
            file.unlink(missing_ok=True)
        for missing in stated if listing else ():
            absent = f"{wacz.PACKAGE} lists {_shown(missing)}, which is not there"
            self._note(inside, Fault(listing.offset if listing else 0, absent))
        if not archives:
            self._note(inside, Fault(0, "it holds no ARC, WARC or WACZ file"))
        elif not listing and name.lower().endswith(".wacz"):
            self._note(inside, Fault(0, f"it has no {wacz.PACKAGE}, so no hash is checked"), slight=True)

    def _stated(self, path: Path, members: list[zips.Member], inside: str) -> dict[str, str]:
        stated: dict[str, str] = {}
        for member in (each for each in members if each.name in (wacz.PACKAGE, wacz.DIGEST)):
            file = self._draft()
            # Damage is reported when its turn comes as a member.
            with suppress(Damage):
                self._write(file, zips.content_of(path, member))
            try:
                if member.name == wacz.PACKAGE:
                    stated = wacz.stated_hashes(file) | stated
                else:
                    stated[wacz.PACKAGE] = wacz.stated_hash_of_package(file)
            except ValueError as reason:
                self._note(inside, Fault(member.offset, f"{member.name} cannot be read: {reason}"))
        return stated

    def _extract(self, path: Path, member: zips.Member, inside: str) -> Path:
        file = self._draft()
        try:
            self._write(file, zips.content_of(path, member))
        except Damage as damage:
            self._note(inside, Fault(member.offset, f"{_shown(member.name)} {damage}"))
        return file

    def _gunzip(self, path: Path, inside: str) -> Path:
        file = self._draft()
        try:
            self._write(file, gzips.gunzipped(path))
        except gzips.Broken as damage:
            self._note(inside, Fault(damage.offset, str(damage)))
        return file

    def _draft(self) -> Path:
        return self._folder / "work" / str(next(self._drafts))

    def _write(self, path: Path, blocks: Iterable[bytes], *, counted: bool = True) -> None:
        room = 0
        with path.open("wb") as out:
            for block in blocks:
                if counted:
                    self._check_growth(len(block))
                    self._unpacked += len(block)
                # Asking at every block would cost more than the writing, where records are small.
                if (room := room - len(block)) < 0:
                    room = min(shutil.disk_usage(self._folder).free - self._min_free - len(block), 2**24)
                    if room < 0:
                        raise NoSpace(f"There is no room to unpack {self._brought.name}. Free some space.")
                out.write(block)

    def _check_growth(self, more: int) -> None:
        if self._unpacked + more > self._allowance:
            raise TooLarge(
                f"it unpacks to more than {wording.size(self._allowance)}. The limit is {MOST_GROWTH} times "
                f"a file's size, or {wording.size(ALWAYS_UNPACKED)} if that is more. If you trust it, "
                "unpack it yourself and import what it holds"
            )

    def _name_for(self, name: str) -> str:
        plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        safe = re.sub(r"[^A-Za-z0-9._-]+", "_", plain)[-150:] or "file"
        place = f"{len(self._parts) + 1}-" if self._members else ""
        return f"{self._brought.number:05}-{place}{safe}"

    def _add(self, path: Path, name: str, inside: str) -> None:
        if path == self._source:
            file = StoredFile(name, self._original.size, self._original.sha256)
        else:
            file = StoredFile(name, path.stat().st_size, sha256_of(path))
            path.replace(self._folder / name)
        self._parts.append(Part(file, inside, as_brought=path == self._source))

    def _note(self, inside: str, fault: Fault, *, slight: bool = False) -> None:
        self._fault_count += 1
        if len(self._faults) == FAULTS_NAMED and not (slight or self._damaged):
            # The fault that makes it damaged must be among those named.
            self._faults.pop()
        self._damaged |= not slight
        if len(self._faults) < FAULTS_NAMED:
            message, offset = _shown(fault.message, 500), min(max(fault.offset, 0), 2**62)
            self._faults.append(FileFault(inside=inside, offset=offset, message=message, slight=slight))


def _base(name: str) -> str:
    return name.replace("\\", "/").rpartition("/")[2]


def _shown(text: str, most: int = 150) -> str:
    return "".join(filter(str.isprintable, text[:most]))


def _within(outer: str, inner: str) -> str:
    return f"{outer}, {_shown(inner)}" if outer else _shown(inner)
