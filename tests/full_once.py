import errno
import os

from harvestry_common.warc.writer import WarcWriter


class FullOnce(WarcWriter):
    """Its disk is full halfway through the first record for /3. A writing process can import it."""

    def write(self, exchange):
        written = super().write(exchange)
        mark = written.path.with_name("was-full")
        if exchange.url.endswith("/3") and not mark.exists():
            mark.touch()
            os.truncate(written.path, written.end - 500)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return written
