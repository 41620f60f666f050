"""Checks on what people type, shared by every way in."""

import re
import unicodedata
from email.errors import HeaderParseError
from email.headerregistry import Address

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


def mail_address(text: str, *, field: str) -> str:
    try:
        address = Address(addr_spec=text.strip())
    except (ValueError, IndexError, AttributeError, HeaderParseError):
        address = None
    if not (address and address.username and address.domain and len(text) <= 254 and text.isascii()):
        raise Invalid(
            f"{text[:100]!r} is not an email address. Write one like name@example.org.", field=field
        )
    return address.addr_spec


def folded(text: str) -> str:
    """For searching alike on every database: Māori is found by maori."""
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    return "".join(each for each in decomposed if not unicodedata.combining(each))
