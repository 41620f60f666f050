"""The targets of scripts/fuzz.py. None needs atheris, so the tests run each on its seeds."""

import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from random import Random
from typing import AnyStr

TARGETS = {
    "mtom": "messages",
    "warc": "archives",
    "exchange": "archives",
    "cdxj": "archives",
    "encodings": "encodings",
    "cron": "schedules",
    "urls": "urls",
    "html": "rewriting",
    "css": "rewriting",
    "scripts": "rewriting",
    "beans": "templates",
    "letters": "templates",
    "links": "links",
    "listings": "links",
    "cookies": "logins",
    "steps": "logins",
}
"""Each name, and the module that has it in capitals."""

STRETCHED_BYTES = 60_000
STRETCH_ONE_IN = 500
MOST_SECONDS = 5


@dataclass(frozen=True)
class Target:
    check: Callable[[bytes], object]
    """Raises if anything is wrong. It catches the refusals that its parser is allowed."""
    seeds: Callable[[], Sequence[bytes]]
    words: Sequence[bytes]

    def run(self, data: bytes) -> None:
        self._timed(data)
        # Short inputs cannot show time that grows with the square, so some get a part repeated.
        if data and zlib.crc32(data) % STRETCH_ONE_IN == 0:
            chance = chance_of(data)
            at = chance.randrange(len(data))
            unit = chance.choice([chance.choice(self.words), data[at : at + chance.randint(1, 30)]])
            self._timed(data[:at] + unit * (STRETCHED_BYTES // len(unit)) + data[at:])

    def _timed(self, data: bytes) -> None:
        began = time.process_time()
        self.check(data)
        assert (spent := time.process_time() - began) < MOST_SECONDS, f"{len(data)} bytes took {spent:.0f} s"


def load(name: str) -> Target:
    return getattr(import_module(f"{__name__}.{TARGETS[name]}"), name.upper())


def chance_of(data: bytes) -> Random:
    """The same for the same input, so that a finding can be repeated."""
    return Random(zlib.crc32(data))


def cut(whole: AnyStr, chance: Random) -> Iterator[AnyStr]:
    """Into pieces, none empty."""
    at, most = 0, chance.choice([1, 5, 60]) + len(whole) // 40
    while at < len(whole):
        yield whole[at : (at := at + chance.randint(1, most))]


def words(text: str) -> list[bytes]:
    """A dictionary, written with spaces between its words and `·` for a space in one."""
    return [word.replace("·", " ").encode() for word in text.split(" ") if word]
