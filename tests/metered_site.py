"""A site that notes when it handed each piece of a response to its socket."""

import time
from bisect import bisect_left
from itertools import accumulate

from tests.sites import Site, response

PIECE = 16 * 1024


class MeteredSite(Site):
    """Its sockets keep the system's buffers, as any server's would."""

    def __init__(self, address="127.0.0.1", sent=None):
        super().__init__(address)
        self.sent = [] if sent is None else sent
        """(time, bytes). Several sites may share the list."""

    def blob(self, path, size):
        head = response(content_type="application/octet-stream", headers={"Content-Length": size})

        def pieces():
            yield head
            self.sent.append((time.time(), len(head)))
            for start in range(0, size, PIECE):
                piece = bytes(min(PIECE, size - start))
                yield piece
                self.sent.append((time.time(), len(piece)))

        self.raw(path, pieces, close=False)

    def blobs(self, count, size):
        """Linked from the front page, whose URL is returned."""
        for number in range(count):
            self.blob(f"/{number}.bin", size)
        self.page("/", links=[f"/{number}.bin" for number in range(count)])
        return self.url()


def rates(sent, start, end, seconds, step=0.1):
    """The mean rate over each stretch of `seconds` that begins a multiple of `step` after `start`."""
    sent = sorted(sent)
    times, totals = [when for when, _ in sent], [0, *accumulate(size for _, size in sent)]
    starts = (start + number * step for number in range(int((end - start - seconds) / step) + 1))
    return [
        (totals[bisect_left(times, each + seconds)] - totals[bisect_left(times, each)]) / seconds
        for each in starts
    ]
