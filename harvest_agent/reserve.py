"""A little disk space held back, so that an agent on a full disk can still note what frees more."""

import errno
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

# In pieces, because whatever filled the disk may take the rest of a piece that is given up.
PIECES = 16
PIECE_BYTES = 128 * 1024
REFILL_ABOVE = 2 * PIECES * PIECE_BYTES


@dataclass(frozen=True)
class Reserve:
    folder: Path

    def refill(self) -> None:
        with suppress(OSError):
            self.folder.mkdir(exist_ok=True)
            for piece in self._pieces():
                short = not piece.exists() or piece.stat().st_size < PIECE_BYTES
                if short and shutil.disk_usage(self.folder).free > REFILL_ABOVE:
                    # Random, or a file system that compresses would set nothing aside.
                    piece.write_bytes(os.urandom(PIECE_BYTES))

    def spend_on(self, write: Callable[[], None]) -> None:
        while True:
            try:
                return write()
            except OSError as error:
                piece = next((each for each in self._pieces() if each.exists()), None)
                if error.errno not in (errno.ENOSPC, errno.EDQUOT) or piece is None:
                    raise
                piece.unlink(missing_ok=True)

    def _pieces(self) -> list[Path]:
        return [self.folder / str(number) for number in range(PIECES)]
