"""The owners' side of `harvestry crawl`: the lists that bind it, and how it introduces itself."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from harvest_agent.builtin.state import PRIVATE
from harvest_agent.harvester import Directions
from harvestry_common.errors import HarvestryError, Invalid, NotFound
from harvestry_common.files import read_versioned, write_versioned
from harvestry_common.identity import Identity
from harvestry_common.urls import parse_seed

FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class Courtesies:
    """The flags, each empty if it was not given."""

    restrictions: str = ""
    institution: str = ""
    curator: str = ""
    about: str = ""

    @property
    def identity(self) -> Identity:
        try:
            page = self.about and parse_seed(self.about)
        except Invalid as error:
            raise Invalid(f"--about takes the address of a web page. {error}") from None
        return Identity(institution=self.institution, curator=self.curator, page=page)

    def with_those_of(self, out: Path) -> "Courtesies":
        """A crawl that is continued without the flags must not forget what owners asked."""
        given = replace(self, restrictions=self.restrictions and str(Path(self.restrictions).absolute()))
        if not _record_in(out).exists():
            return given
        kept = read_versioned(_record_in(out), FORMAT)
        return Courtesies(**{name: value or kept.get(name, "") for name, value in asdict(given).items()})

    def keep_in(self, out: Path) -> None:
        if self != Courtesies():
            write_versioned(_record_in(out), FORMAT, asdict(self))


def _record_in(out: Path) -> Path:
    return out / PRIVATE / "owners.json"


class WatchedLists:
    """The file of restrictions, read again whenever it changes."""

    def __init__(self, path: str, say: Callable[[str], None]) -> None:
        self._path = Path(path) if path else None
        self._say = say
        self._stamp: object = None
        self._trouble = ""
        self._directions = Directions()
        self._refresh()

    def directions(self) -> Directions:
        before = self._directions
        try:
            self._refresh()
        except HarvestryError as error:
            if str(error) != self._trouble:
                self._say(f"The crawl goes on under the lists that it had. {error}")
            self._trouble = str(error)
        if self._directions is not before:
            self._say(f"The crawl now follows the changed lists in {self._path}.")
            self._trouble = ""
        return self._directions

    def _refresh(self) -> None:
        if not self._path:
            return
        # Most crawls have no lists, and start sooner without this.
        from harvestry_common import restrictions_file

        try:
            status = self._path.stat()
            if (stamp := (status.st_ino, status.st_mtime_ns, status.st_size)) != self._stamp:
                self._stamp = stamp
                self._directions = Directions(restrictions=restrictions_file.read_edited(self._path))
        except OSError as error:
            raise NotFound(
                f"The lists in {self._path} cannot be read ({error.strerror}). Check --restrictions."
            ) from None
