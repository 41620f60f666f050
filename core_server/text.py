"""Checks on what people type, shared by every way in."""

import re

from harvestry_common.errors import Invalid

NAME_LENGTH = 200
NOTE_LENGTH = 4000

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


def line(text: str, *, field: str, called: str, required: bool = False, limit: int = NAME_LENGTH) -> str:
    return note(" ".join(text.split()), field=field, called=called, required=required, limit=limit)


def note(text: str, *, field: str, called: str, required: bool = False, limit: int = NOTE_LENGTH) -> str:
    """Control characters, which arrive unseen in pasted text, are dropped."""
    text = _CONTROLS.sub("", text).strip()
    if required and not text:
        raise Invalid(f"Give {called}.", field=field)
    if len(text) > limit:
        raise Invalid(f"Shorten {called} to {limit:,} characters; it has {len(text):,}.", field=field)
    return text
