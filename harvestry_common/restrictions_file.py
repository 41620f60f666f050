"""The lists as a file: what the core sends, agents keep, and `harvestry crawl --restrictions` reads."""

import json
from collections.abc import Iterator
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from harvestry_common import wording
from harvestry_common.errors import Invalid, Malformed, TooLarge
from harvestry_common.expressions import fault_in
from harvestry_common.files import check_format
from harvestry_common.restrictions import LONGEST_REST, SHORTEST_REST, Restrictions
from harvestry_common.url_patterns import parse_listed

FORMAT = 1
MAX_BYTES = 200 * 10**6
"""More than the core's lists can come to."""

_ADAPTER = TypeAdapter(Restrictions)
_LISTS = {"bans", "slow_downs", "traps"}


def encode(restrictions: Restrictions) -> bytes:
    content = {"format": FORMAT, **_ADAPTER.dump_python(restrictions)}
    return json.dumps(content, indent=1, ensure_ascii=False).encode()


def decode(content: bytes, source: object) -> Restrictions:
    try:
        given = json.loads(content, object_pairs_hook=_without_repeats)
        if isinstance(given, dict):
            check_format(given.get("format"), FORMAT, source)
        # Any other JSON, or a misspelt key, would pass for an empty list.
        if not isinstance(given, dict) or not given.keys() & _LISTS:
            raise ValueError("it needs the key bans, slow_downs or traps")
        if strangers := given.keys() - {"format", "version", *_LISTS}:
            raise ValueError(f"the key {min(strangers)[:50]!r} is none of bans, slow_downs and traps")
        return _ADAPTER.validate_python(given)
    except ValidationError as errors:
        error = errors.errors()[0]
        place = (f"entry {each + 1}" if isinstance(each, int) else each for each in error["loc"])
        cause = f"{', '.join(place)}: {error['msg'].lower()}"
    except (ValueError, RecursionError) as error:
        cause = str(error)
    raise Malformed(
        f"{source} cannot be read as JSON restrictions ({cause}). Correct it, or export it again from the "
        "Restrictions page."
    )


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(unique := dict(pairs)) < len(pairs):
        raise ValueError("an object has the same key twice")
    return unique


def read(path: Path) -> Restrictions:
    if path.stat().st_size > MAX_BYTES:
        raise TooLarge(f"{path} is too large for restrictions, which take at most {wording.size(MAX_BYTES)}.")
    return decode(path.read_bytes(), path)


def read_edited(path: Path) -> Restrictions:
    """Of a file that a person may have written, and so without the core's checks behind it."""
    restrictions = read(path)
    if fault := next(_faults(restrictions), None):
        raise Malformed(f"In {path}, {fault}")
    return restrictions


def _faults(restrictions: Restrictions) -> Iterator[str]:
    for name in ("bans", "slow_downs"):
        for number, entry in enumerate(getattr(restrictions, name), 1):
            try:
                parse_listed(entry.pattern, whole_host=name == "slow_downs")
            except Invalid as error:
                yield f"entry {number} of {name}: {error}"
    for number, slow_down in enumerate(restrictions.slow_downs, 1):
        if not SHORTEST_REST <= slow_down.seconds <= LONGEST_REST:
            yield f"entry {number} of slow_downs: give {SHORTEST_REST} to {LONGEST_REST} seconds."
    for number, trap in enumerate(restrictions.traps, 1):
        if fault := fault_in(trap.expression):
            yield f"entry {number} of traps {fault}."
