"""The web that is harvested. It remembers what it has served."""

import hashlib
import random
import threading
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from scripts.soak.hosts import WEB
from tests.sites import Site, response

PAGES = 8
FILE_BYTES = 60_000
SECONDS_TO_ANSWER = 0.25


class Web:
    """Each site is a chain of pages with a file on each. Every other file is new at every request."""

    def __init__(self, sites: int, seed: int) -> None:
        self.server = Site(f"{WEB}.1")
        self.served: defaultdict[str, set[str]] = defaultdict(set)
        """The SHA-256 of each body that a URL has had."""
        self._dice, self._lock = random.Random(seed), threading.Lock()
        self.seeds = [self._url(site, "0.html") for site in range(sites)]
        self.urls = {seed: [] for seed in self.seeds}
        for site in range(sites):
            for page in range(PAGES):
                links = f'<a href="{(page + 1) % PAGES}.html">Next</a> <a href="{page}.bin">File</a>'
                text = (
                    f"<!doctype html><title>Page {page}</title><p>This is page {page} of site {site}. {links}"
                )
                self._offer(site, f"{page}.html", text.encode(), "text/html")
                content = self._dice.randbytes(FILE_BYTES) if page % 2 else None
                self._offer(site, f"{page}.bin", content, "application/octet-stream")

    def _url(self, site: int, name: str) -> str:
        return self.server.url(f"/{site}/{name}", host=f"site-{site}.test")

    def _offer(self, site: int, name: str, body: bytes | None, content_type: str) -> None:
        self.urls[self.seeds[site]].append(url := self._url(site, name))
        self.server.raw(f"/{site}/{name}", partial(self._answer, url, body, content_type), close=False)
        self.server.delay(f"/{site}/{name}", SECONDS_TO_ANSWER)

    def _answer(self, url: str, body: bytes | None, content_type: str) -> Iterator[bytes]:
        with self._lock:
            body = body or self._dice.randbytes(FILE_BYTES)
            self.served[url].add(hashlib.sha256(body).hexdigest())
        yield response(body, content_type=content_type)
