"""Which of thousands of expressions match a URL, without trying each."""

from collections.abc import Callable, Iterator, Sequence
from urllib.parse import unquote

import re2

from harvestry_common.expressions import OPTIONS, matcher
from harvestry_common.restrictions import Trap

# RE2 cannot make one filter of many more.
_PER_FILTER = 1000

_Sieve = tuple[Callable[[bytes, bool], list[int] | None], Sequence[Trap]]


def _sieves(traps: Sequence[Trap]) -> Iterator[_Sieve]:
    """Each looks in one pass for the words that its expressions need, and names those that might match."""
    sieve = re2.Filter()
    for trap in traps:
        sieve.Add(trap.expression, OPTIONS)
    try:
        sieve.Compile()
    except re2.error:
        if len(traps) == 1:
            yield (lambda url, potential: [0]), traps
        else:
            yield from _sieves(traps[: len(traps) // 2])
            yield from _sieves(traps[len(traps) // 2 :])
    else:
        yield sieve.Match, traps


class TrapIndex:
    def __init__(self, traps: Sequence[Trap]) -> None:
        starts = range(0, len(traps), _PER_FILTER)
        self._sieves = [each for start in starts for each in _sieves(traps[start : start + _PER_FILTER])]
        self._matchers: dict[str, Callable[[str], bool]] = {}

    def matching(self, url: str) -> list[Trap]:
        found = []
        spellings = (url.encode(), unquote(url).encode()) if "%" in url else (url.encode(),)
        for might_match, traps in self._sieves:
            for spelling in spellings:
                for number in might_match(spelling, True) or ():
                    trap = traps[number]
                    if trap.expression not in self._matchers:
                        self._matchers[trap.expression] = matcher(trap.expression)
                    if self._matchers[trap.expression](url):
                        found.append(trap)
        return found and list(dict.fromkeys(found))
