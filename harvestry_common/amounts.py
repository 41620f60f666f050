"""Counts, sizes, rates and times as people type them, for settings."""

import re
from typing import Annotated

from pydantic import BeforeValidator, ByteSize, Field, TypeAdapter

_LARGEST = 10**18
_SECONDS_IN = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def _ungrouped(text: str) -> str:
    """100,000 and 100 000 are 100000."""
    return re.sub(r"(?<=\d)[,\s](?=\d{3}(?!\d))", "", text.strip().lower())


def _count(value: object) -> object:
    if not isinstance(value, str):
        return value
    # pydantic would read 1.000 as one.
    if re.fullmatch(r"[0-9]+", text := _ungrouped(value)):
        return text
    raise ValueError("give a whole number, such as 5000")


def _size(value: object) -> object:
    if not isinstance(value, str):
        return value
    # pydantic would read 1,5 GB as one byte.
    if match := re.fullmatch(r"([0-9]{1,19})(?: *(?:b|bytes?))?", text := _ungrouped(value)):
        return int(match[1])
    if re.fullmatch(r"[0-9]{1,19}(\.[0-9]{1,2})? *[kmgtp](i?b)?", text):
        return text
    raise ValueError("give a size such as 500 MB, 1.5 GB or 2 GiB")


def _rate(value: object) -> object:
    if not isinstance(value, str):
        return value
    amount = value.strip()[:100].removesuffix("/s").strip()
    # Lines are sold in bits, and to read those as bytes would allow eight times as much.
    in_bits = re.fullmatch(r"(.*\d *[kKmMgG])(?:[bB]it|bps)", amount) or (
        value.strip().endswith("/s") and re.fullmatch(r"(.*\d *[kKMG])b", amount)
    )
    try:
        return TypeAdapter(Size).validate_python(in_bits[1]) // 8 if in_bits else _size(amount)
    except ValueError:
        raise ValueError("give a rate such as 500 kB/s, 2.5 MB/s or 100 Mbit/s") from None


def _seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    units = "|s|sec|seconds?|m|min|minutes?|h|hours?|d|days?"
    if match := re.fullmatch(rf"([0-9]{{1,19}}) *({units})", _ungrouped(value)):
        return int(match[1]) * _SECONDS_IN[match[2][:1]]
    raise ValueError("give a whole number of seconds, or a time such as 30m, 12h or 2d")


Count = Annotated[int, Field(ge=0, le=_LARGEST), BeforeValidator(_count)]
Size = Annotated[ByteSize, Field(ge=0, le=_LARGEST), BeforeValidator(_size)]
Rate = Annotated[ByteSize, Field(ge=0, le=_LARGEST), BeforeValidator(_rate)]
Seconds = Annotated[int, Field(ge=0, le=_LARGEST), BeforeValidator(_seconds)]
