"""The lists as a file: what the core sends, agents keep, and `harvestry crawl --restrictions` reads."""

import json
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from harvestry_common.errors import Malformed
from harvestry_common.files import check_format
from harvestry_common.restrictions import Restrictions

FORMAT = 1

_ADAPTER = TypeAdapter(Restrictions)
_KEYS = {"format", "version", "bans", "slow_downs", "traps"}


def encode(restrictions: Restrictions) -> bytes:
    return json.dumps({"format": FORMAT, **_ADAPTER.dump_python(restrictions)}, indent=1).encode()


def decode(content: bytes, source: object) -> Restrictions:
    try:
        given = json.loads(content)
        if isinstance(given, dict):
            check_format(given.get("format"), FORMAT, source)
        # Any other JSON would pass for empty lists.
        if not isinstance(given, dict) or given.keys() != _KEYS:
            raise ValueError(f"it must have the keys {', '.join(sorted(_KEYS))}")
        return _ADAPTER.validate_python(given)
    except ValidationError as errors:
        error = errors.errors()[0]
        cause = f"{'.'.join(map(str, error['loc']))}: {error['msg'].lower()}"
    except (ValueError, RecursionError) as error:
        cause = str(error)
    raise Malformed(
        f"{source} cannot be read as restrictions ({cause}). Export them again from the Restrictions page."
    )


def read(path: Path) -> Restrictions:
    return decode(path.read_bytes(), path)
