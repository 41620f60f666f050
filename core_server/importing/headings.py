"""The columns that an import knows, and the headings that they go by."""

import re
from collections.abc import Mapping

from core_server.targets.models import DUBLIN_CORE
from core_server.text import folded
from harvestry_common.errors import Invalid

IGNORE = "ignore"

COLUMNS = {
    "name": "Name",
    "seeds": "Seeds",
    "description": "Description",
    "reference": "Reference number",
    "permission": "Permission",
    "owner": "Owner",
    "schedule": "Schedule",
    "profile": "Profile",
    "group": "Group",
    "seed title": "Seed: title",
    "seed notes": "Seed: notes",
    "seed primary": "Seed: is primary",
    "seed active": "Seed: is active",
    **{
        f"dc.{each}": f"Dublin Core: {each.upper() if each.startswith('is') else each}"
        for each in DUBLIN_CORE
    },
}
# These may be given by several columns, and by several rows of one target.
REPEATABLE = ("seeds", "permission", "schedule", "group")
DEFAULTABLE = [each for each in COLUMNS if not each.startswith(("name", "seed", "reference"))]

_OTHER_NAMES = {
    "name": ("target", "target name", "site name", "website name"),
    "seeds": ("seed", "url", "urls", "seed url", "seed urls", "web address", "website url", "site url"),
    "reference": ("reference number",),
    "permission": ("permissions",),
    "schedule": ("schedules",),
    "group": ("groups",),
    # An export has it, but a new target is always pending.
    IGNORE: ("state",),
}


def key_of(heading: str) -> str:
    """Letter case, accents, spaces and punctuation make no difference."""
    return re.sub(r"[\W_]", "", folded(heading[:200])) or heading


_KNOWN = {
    **{
        key_of(prefix + each): f"dc.{each}"
        for each in DUBLIN_CORE
        for prefix in ("", "dcterms", "dublin core")
    },
    **{key_of(each): column for column, names in _OTHER_NAMES.items() for each in names},
    **{key_of(column): column for column in (*COLUMNS, IGNORE)},
}


def column_for(heading: str, chosen: Mapping[str, str]) -> str | None:
    """`chosen` is what `checked_mapping` gave."""
    key = key_of(heading)
    if known := chosen.get(key) or _KNOWN.get(key):
        return known
    unnumbered = _KNOWN.get(key.rstrip("0123456789"))
    return unnumbered if unnumbered in REPEATABLE else None


def checked_mapping(mapping: Mapping[str, str]) -> dict[str, str]:
    for column in mapping.values():
        if key_of(column) not in _KNOWN:
            raise Invalid(
                f"There is no column “{column}” to map to. Choose from: {', '.join(COLUMNS)}, {IGNORE}."
            )
    return {key_of(heading): _KNOWN[key_of(column)] for heading, column in mapping.items()}
