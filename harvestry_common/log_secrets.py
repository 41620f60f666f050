"""Keeping secrets out of the log, even when an error's text quotes one."""

import re
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any
from urllib.parse import unquote, urlsplit

HIDDEN = "[hidden]"
SHORTEST = 6
"""Hiding a shorter one would garble ordinary words, and so give it away."""

_MOST_LOOKED_AT = 2000
_SECRET_NAME = re.compile("secret|password|token$|^ticket$")
_SHAPES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(://[^/\s:@]{0,200}:)[^/\s]{1,500}@", rf"\1{HIDDEN}@"),
        (r"hvy_[\w-]{20,}", HIDDEN),
        (r"([0-9a-f]{32}(?:\.\d{1,12})?\.)[\w-]{24}", rf"\1{HIDDEN}"),  # a ticket or a grant
        (r"\b(Basic|Bearer) [\w+/=.-]{16,}", rf"\1 {HIDDEN}"),
        (r"(?i)((?:password|secret|token|signature)=)[^\s&'\"]+", rf"\1{HIDDEN}"),
        (r"(\[parameters: ).*", rf"\1{HIDDEN}]"),  # SQLAlchemy quotes the row
    )
]
_known: list[str] = []


def hide_secrets_of(*things: object) -> None:
    """From now on, in this process. Give it settings, or whatever a child process was given."""
    found = {part for secret in _secrets_in(things) for part in _parts_of(secret) if len(part) >= SHORTEST}
    _known[:] = sorted({*_known, *found}, key=len, reverse=True)


def without_secrets(text: str) -> str:
    for secret in _known:
        text = text.replace(secret, HIDDEN)
    for shape, replacement in _SHAPES:
        text = shape.sub(replacement, text)
    return text


def _secrets_in(things: object) -> Iterator[str]:
    waiting: deque[tuple[str, Any]] = deque([("", things)])
    for _ in range(_MOST_LOOKED_AT):
        if not waiting:
            return
        name, thing = waiting.popleft()
        if hasattr(type(thing), "get_secret_value"):
            yield str(thing.get_secret_value())
        elif isinstance(thing, str):
            if _SECRET_NAME.search(name):
                yield thing
        elif isinstance(thing, Mapping):
            waiting += ((str(key), value) for key, value in islice(thing.items(), 200))
        elif isinstance(thing, list | tuple):
            waiting += ((name, each) for each in thing[:50])
        elif isinstance(thing, partial):
            waiting += (("", thing.args), ("", thing.keywords))
        elif not callable(thing) and hasattr(thing, "__dict__"):
            waiting += (("", vars(thing)), ("", getattr(thing, "__pydantic_extra__", None)))


def _parts_of(secret: str) -> Iterator[str]:
    """An address, or USER:PASSWORD, has a password that may be quoted alone."""
    if "://" not in secret:
        yield from (secret, secret.partition(":")[2])
        return
    with suppress(ValueError):
        password = urlsplit(secret).password or ""
        yield from (password, unquote(password))
        return
    yield secret
