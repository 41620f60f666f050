"""Making a derived result. Of its parent, it reads only the manifest and a few rows of the catalogue."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from uuid import UUID, uuid5

from digital_asset_store import composing
from digital_asset_store.additions import is_success, own_entries, reservations_about
from digital_asset_store.borrowing import is_readable
from digital_asset_store.calls import Call
from digital_asset_store.catalogue import Catalogue
from digital_asset_store.catalogue.records import SUCCESSES
from digital_asset_store.catalogue.selecting import tidied
from digital_asset_store.pins import claim
from digital_asset_store.placing import NO_SPACE, confirm, share_file
from digital_asset_store.purging import purge_taken
from digital_asset_store.results import Result
from harvestry_common.cdxj import write_index
from harvestry_common.errors import ChecksumMismatch, Conflict, Invalid, Unavailable
from harvestry_common.files import blocks_of, make_folder, minding_space
from harvestry_common.urls import host_of, resolve
from wsdl.asset_store import StoredFile
from wsdl.deriving import Addition, Derivation, ImportedFile, import_name
from wsdl.exploring import Selection
from wsdl.mtom import Attachment
from wsdl.transfers import describe


class DerivingCalls(Call):
    def import_file(self, result: UUID, file: ImportedFile, content: Attachment) -> None:
        derived, name = self._kept(result), import_name(result, file.number)
        # The store clears this folder when it starts.
        work = derived.package_folder.parent
        make_folder(work)
        with minding_space(NO_SPACE), tempfile.TemporaryDirectory(dir=work) as folder:
            warc, index = Path(folder, Path(name).name), Path(folder, "index")
            with warc.open("wb") as out:
                out.writelines(_import_records(result, warc.name, file, content.blocks))
            with index.open("wb") as out:
                write_index([warc], out)
            # The WARC file comes last, as it tells the core that the import is done.
            for path, stored in ((index, f"indexes/{warc.name}.cdxj"), (warc, name)):
                whole = describe(path, stored)
                offset = self.store.intake.offer(derived, whole).offset
                self.store.intake.save(derived, whole, offset, blocks_of(path, offset, whole.size - offset))

    def derive_result(self, result: UUID, derivation: Derivation) -> None:
        derived = self._kept(result)
        fetched = derived.other(derivation.fetched) if derivation.fetched else None
        # A prune that the catalogue would refuse must not get into a manifest, which never changes.
        if Selection() in [tidied(each) for each in derivation.prunes]:
            raise Invalid("A prune without a condition would take everything. Give it one.")
        if {result, derivation.parent} & {derivation.fetched} or result == derivation.parent:
            raise Invalid("A derived result, its parent and the fetched files need three different ids.")
        with minding_space(NO_SPACE):
            if not derived.sealed:
                self._seal(derived, derived.other(derivation.parent), fetched, derivation)
            derived.confirm()
        if derived.manifest().parent != derivation.parent:
            raise Conflict(f"The result {result} is sealed, and is not derived from {derivation.parent}.")
        if fetched:
            purge_taken(fetched, self.store.intake, self.store.jobs)

    def _seal(self, derived: Result, parent: Result, fetched: Result | None, derivation: Derivation) -> None:
        inherited = parent.manifest()
        added = fetched.manifest() if fetched and fetched.folder.exists() else None
        if fetched and added:
            for file in added.files.values():
                _take(derived, fetched, file, self.store.intake.min_free)
        prunes = [*derivation.prunes, *_replaced(derived, parent, derivation.replaces)]
        ancestors = [*inherited.ancestors, parent.id]
        depends_on = list(dict.fromkeys([*inherited.depends_on, *(added.depends_on if added else ())]))
        with self.store.intake.naming:
            for each in (derived, parent):
                each.require_kept()
            if not derived.sealed:
                claim(derived, [*ancestors, *depends_on])
                derived.write_manifest(
                    partial=False,
                    depends_on=depends_on,
                    unresolved=inherited.unresolved + (added.unresolved if added else 0),
                    ancestors=ancestors,
                    prunes=prunes,
                )

    def list_additions(self, result: UUID) -> list[Addition]:
        captures, sizes = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
        for _, entry in own_entries(self._kept(result)):
            key = host_of(entry.url).lower()[:255], entry.mime.lower()[:255]
            captures[key] += 1
            sizes[key] += entry.length
        return [Addition(*key, count, sizes[key]) for key, count in captures.items()]


def _import_records(result: UUID, name: str, file: ImportedFile, blocks: Iterable[bytes]) -> Iterator[bytes]:
    """A resource record, since no server sent it."""
    try:
        dated = datetime.fromisoformat(file.dated).astimezone(UTC)
    except (ValueError, OverflowError):
        raise Invalid(f"{file.dated[:80]!r} is not a time. Write one like 2024-05-01T12:00:00Z.") from None
    if not (url := resolve("http://invalid/", file.url)) or "://" not in file.url:
        raise Invalid(f"{file.url[:80]!r} is not a web address. Give one that starts with http or https.")
    if not (file.media_type.isascii() and file.media_type.isprintable() and "/" in file.media_type):
        raise Invalid(f"{file.media_type[:80]!r} is not a media type. Write one like application/pdf.")
    date, warcinfo = f"{dated.year:04}-{dated:%m-%dT%H:%M:%SZ}", f"<{uuid5(result, name).urn}>"
    about = f"format: WARC File Format 1.1\r\ndescription: {' '.join(file.description.split())}\r\n"
    fields = {"WARC-Record-ID": warcinfo, "WARC-Date": date, "WARC-Filename": name}
    yield from composing.record(
        {"WARC-Type": "warcinfo", **fields, "Content-Type": "application/warc-fields"}, [about.encode()]
    )
    resource = {
        "WARC-Type": "resource",
        "WARC-Record-ID": f"<{uuid5(result, f'{name} resource').urn}>",
        "WARC-Date": date,
        "WARC-Target-URI": url,
        "WARC-Warcinfo-ID": warcinfo,
        "Content-Type": file.media_type,
    }
    yield from composing.record(resource, blocks, is_payload=True)


def _take(derived: Result, fetched: Result, file: StoredFile, min_free: int) -> None:
    if derived.holds_whole(file):
        confirm(derived, file)
        return
    if not fetched.holds_whole(file):
        raise ChecksumMismatch(
            f"The fetched file {file.name} is missing or cut short. Restore it, then retry."
        )
    share_file(fetched, derived, file, min_free)


def _replaced(derived: Result, parent: Result, urls: list[str]) -> list[Selection]:
    """A fetch that went wrong must never cost the capture that was there."""
    if not urls:
        return []
    good = {each.url for _, each in own_entries(derived) if is_success(each)}
    good.difference_update(*reservations_about(derived))
    if not (brought := [url for url in urls if url in good]):
        return []
    if not is_readable(parent.catalogue):
        raise Unavailable("The store is to rebuild the catalogue of the result that is repaired.")
    with closing(Catalogue(parent.catalogue)) as catalogue:
        return [Selection(url=url) for url in brought if catalogue.explain(url).outcome in SUCCESSES]
