"""The digest file, as a crawl uses it: damage to it costs space or a second fetch, and never a capture."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from harvestry_common.earlier.digest_file import DigestFile
from harvestry_common.errors import Invalid
from harvestry_common.warc.revisits import Originals

T = TypeVar("T")

logger = logging.getLogger(__name__)


class Earlier:
    def __init__(self, path: Path | None) -> None:
        self._file: DigestFile | None = None
        self.trouble = ""
        try:
            self._file = DigestFile(path) if path else None
        except Invalid as error:
            self._note(error)

    @property
    def is_usable(self) -> bool:
        return self._file is not None and not self.trouble

    @property
    def originals(self) -> Originals | None:
        return partial(self.ask, DigestFile.original) if self._file and self._file.has_originals else None

    def ask(self, question: Callable[..., T], *arguments: object) -> T | None:
        """None if there is no file to ask."""
        if self._file is None or self.trouble:
            return None
        try:
            return question(self._file, *arguments)
        except Invalid as error:
            self._note(error)
            return None

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _note(self, error: Invalid) -> None:
        self.trouble = f"{error} The crawl went on without it."
        logger.warning("%s", self.trouble)
