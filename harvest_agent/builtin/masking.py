"""Keeping credentials out of the records of a logged-in harvest."""

import re
from dataclasses import replace

from harvestry_common.warc.writer import Exchange

FIELD = "Harvestry-Masked"
MASK = b"[masked]"

_SECRET_FIELD = re.compile(
    rb"^[ \t]*(authorization|authentication-info|cookie|set-cookie2?)([ \t]*:[ \t]*)"
    rb"([^\n]*?(?:\n[ \t][^\n]*?)*)(?=\r?\n(?![ \t])|\Z)",
    re.IGNORECASE | re.MULTILINE,
)


def masked(exchange: Exchange) -> Exchange:
    """Done before the record is written, so that its digests are those of what it holds."""
    names: dict[str, None] = {}

    def mask(field: re.Match[bytes]) -> bytes:
        name = field[1].decode().title()
        names[name] = None
        return field[1] + field[2] + _masked_value(name, field[3])

    request, head = _SECRET_FIELD.sub(mask, exchange.request), _SECRET_FIELD.sub(mask, exchange.head)
    if not names:
        return exchange
    return replace(exchange, request=request, head=head, fields={**exchange.fields, FIELD: ", ".join(names)})


def _masked_value(name: str, value: bytes) -> bytes:
    if name == "Cookie":
        return b"; ".join(map(_masked_pair, value.split(b";")))
    if name == "Set-Cookie":
        # Its attributes go too, as some servers put several cookies in one field.
        return _masked_pair(value.partition(b";")[0])
    return b"Basic " + MASK if value.startswith(b"Basic ") else MASK


def _masked_pair(pair: bytes) -> bytes:
    name, _, value = pair.strip().partition(b"=")
    # Without a value, what looks like a name may be a token in Base64.
    return name + b"=" + MASK if value.strip(b"=") else MASK
