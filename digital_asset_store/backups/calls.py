"""The store's side of `wsdl.backing_up`. A backup on the store's own machine calls `OwnFiles` directly."""

import hashlib
import sqlite3
from contextlib import ExitStack, closing
from dataclasses import dataclass
from io import BufferedReader
from itertools import chain
from pathlib import Path
from tempfile import NamedTemporaryFile
from uuid import UUID

from digital_asset_store.backups import holds, listing
from digital_asset_store.calls import Call
from digital_asset_store.replicas.reading import blocks_then_close
from digital_asset_store.results import Result
from harvestry_common.errors import Busy, Invalid, NotFound
from harvestry_common.files import blocks_of, minding_space
from wsdl.backing_up import HOLDINGS_PAGE, HeldContent
from wsdl.mtom import Attachment

_AHEAD = 2**21
_NO_SPACE = "The store has no room for a passing copy of a file. Free some space on its disk."


@dataclass(frozen=True)
class OwnFiles:
    folder: Path

    def hold_removals(self, key: UUID, seconds: int) -> bool:
        return holds.hold(self.folder, key, seconds)

    def list_holdings(self, start: str, most: int) -> Attachment:
        return Attachment.of_bytes(HOLDINGS_PAGE.dump_json(listing.list_holdings(self.folder, start, most)))

    def fetch_holding(self, path: str, offset: int) -> HeldContent:
        listing.check_path(path)
        try:
            stored = listing.stored_file(self.folder, path)
            return _recorded(*stored, offset) if stored else self._as_it_is(path, offset)
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            raise NotFound(f"The store has no {path}.") from None

    def _as_it_is(self, path: str, offset: int) -> HeldContent:
        places = listing.places_of(self.folder, path)
        place = next((each for each in places if each.is_file()), places[0])
        with ExitStack() as on_failure:
            file = on_failure.enter_context(self._opened(place))
            sha256, size = hashlib.file_digest(file, "sha256").hexdigest(), file.tell()
            _check_offset(path, offset, size)
            file.seek(offset)
            on_failure.pop_all()
        return HeldContent(size, sha256, Attachment(blocks_then_close(file, size - offset), size - offset))

    def _opened(self, place: Path) -> BufferedReader:
        """A database may be in the middle of a change, which a plain copy would tear."""
        if place.suffix != ".sqlite" or not place.is_file():
            return place.open("rb")
        with (
            minding_space(_NO_SPACE),
            NamedTemporaryFile(dir=self.folder / "incoming", prefix=".", suffix=".tmp") as copy,
            closing(sqlite3.connect(f"{place.absolute().as_uri()}?mode=rw", uri=True, timeout=20)) as live,
        ):
            try:
                with closing(sqlite3.connect(copy.name)) as still:
                    live.backup(still)
            except sqlite3.OperationalError as error:
                raise Busy(f"The store cannot copy {place.name} just now ({error}).") from None
            except sqlite3.DatabaseError:
                return place.open("rb")
            return Path(copy.name).open("rb")


def _recorded(result: Result, name: str, offset: int) -> HeldContent:
    """Each block is checked, and a bad one comes from a replica."""
    source = result.source(name)
    if not source.is_file():
        result.require_mounted(name)
        raise FileNotFoundError
    size = source.stat().st_size
    _check_offset(name, offset, size)
    blocks = blocks_of(source, offset, size - offset)
    # A later fault can only cut the answer short. The caller then asks for the rest, and is told.
    first, ahead = [], 0
    while ahead < _AHEAD and (block := next(blocks, None)):
        first.append(block)
        ahead += len(block)
    return HeldContent(size, "", Attachment(chain(first, blocks), size - offset))


def _check_offset(name: str, offset: int, size: int) -> None:
    if not 0 <= offset <= size:
        raise Invalid(f"{name} has {size} bytes. Ask for an offset within them.")


class BackingUpCalls(Call):
    def hold_removals(self, key: UUID, seconds: int) -> bool:
        return self._own_files().hold_removals(key, seconds)

    def list_holdings(self, start: str, most: int) -> Attachment:
        return self._own_files().list_holdings(start, most)

    def fetch_holding(self, path: str, offset: int) -> HeldContent:
        return self._own_files().fetch_holding(path, offset)

    def _own_files(self) -> OwnFiles:
        self._require_core()
        return OwnFiles(self.store.folder)
