"""The agent's copy of the do-not-harvest, slow-down and trap lists. It outlives a restart."""

import logging
import threading
from pathlib import Path

from harvest_agent.job import DISK_FULL
from harvestry_common import restrictions_file
from harvestry_common.errors import HarvestryError, Unavailable
from harvestry_common.files import minding_space, write_durably
from harvestry_common.restrictions import Restrictions
from wsdl.coordinator import Coordinator

log = logging.getLogger(__name__)


class Lists:
    def __init__(self, folder: Path, core: Coordinator) -> None:
        self.path = folder / "restrictions.json"
        self._core = core
        self._lock = threading.Lock()
        self._asked = False
        self.current = Restrictions()
        self.trouble = ""
        """Why they could not be brought up to date, when they last had to be."""
        try:
            self.current = restrictions_file.read(self.path)
        except FileNotFoundError:
            pass
        except (HarvestryError, OSError) as error:
            log.warning("Harvests wait until the core sends its lists again. %s", error)
        self._saved = self.current.version

    def bring_to(self, version: str) -> None:
        """Unless they are of the version that the core has named, get its latest. Raises if that fails."""
        with self._lock:
            try:
                if version and version != self.current.version:
                    self._fetch()
                self._save()
            except (HarvestryError, OSError) as error:
                self.trouble = f"It cannot bring its do-not-harvest list up to date. {error}"
                raise Unavailable(self.trouble) from error
            self._asked = self._asked or bool(version)
            self.trouble = ""

    def for_crawling(self) -> Restrictions:
        """After a restart the core is asked first. If it is down, the copy serves."""
        if not self._asked:
            with self._lock:
                try:
                    if not self._asked:
                        self._fetch()
                except HarvestryError as error:
                    log.info("The lists are those that the core last sent. %s", error)
                self._asked = True
        if not self.current.version:
            raise Unavailable("The agent has no do-not-harvest list, and waits for the core to send it.")
        return self.current

    def _fetch(self) -> None:
        content = b"".join(self._core.get_restrictions().blocks)
        self.current = restrictions_file.decode(content, "The core's reply")

    def _save(self) -> None:
        if self._saved != self.current.version:
            with minding_space(DISK_FULL):
                write_durably(self.path, restrictions_file.encode(self.current))
            self._saved = self.current.version
