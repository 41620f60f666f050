"""Labelled digests, such as `sha1:3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ`, in the spellings that writers use."""

import base64
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache


@dataclass(frozen=True, slots=True)
class Digest:
    algorithm: str
    """As hashlib names it."""
    value: bytes

    def __str__(self) -> str:
        return f"{self.algorithm}:{base64.b32encode(self.value).decode().rstrip('=')}"


@cache
def _sizes() -> dict[str, tuple[str, int]]:
    sizes = {}
    for name in hashlib.algorithms_available:
        try:
            size = hashlib.new(name).digest_size
        except ValueError:  # OpenSSL lists some legacy algorithms that it then refuses.
            continue
        if size:
            sizes[_bare(name)] = name, size
    return sizes


def _bare(label: str) -> str:
    return label.lower().replace("-", "").replace("_", "").strip()


def parse_digest(labelled: str) -> Digest:
    """Raises ValueError with the reason."""
    label, colon, text = labelled.partition(":")
    if not colon:
        raise ValueError("it names no algorithm")
    if _bare(label) not in _sizes():
        raise ValueError("its algorithm is unknown")
    algorithm, size = _sizes()[_bare(label)]
    text = text.strip().rstrip("=")
    try:
        if len(text) == size * 2:
            return Digest(algorithm, bytes.fromhex(text))
        if len(text) == (size * 8 + 4) // 5:
            return Digest(algorithm, base64.b32decode(text + "=" * (-len(text) % 8), casefold=True))
        if len(text) == (size * 8 + 5) // 6:
            return Digest(algorithm, base64.b64decode(text + "=" * (-len(text) % 4), b"-_", validate=True))
    except ValueError:
        pass
    raise ValueError(f"it is not a {algorithm} value in base32, hex or base64")


def comparable(labelled: str) -> str:
    """One spelling for each digest, so that a revisit finds an original that another tool wrote."""
    if len(labelled) == 32 and ":" not in labelled:  # Older indexes leave out the label of SHA-1.
        labelled = f"sha1:{labelled}"
    if len(labelled) == 37 and labelled.startswith("sha1:"):
        return f"sha1:{labelled[5:].upper()}"
    try:
        return str(parse_digest(labelled))
    except ValueError:
        return labelled


def digest_of(pieces: Iterable[bytes], algorithm: str = "sha1") -> Digest:
    hasher = hashlib.new(algorithm)
    for piece in pieces:
        hasher.update(piece)
    return Digest(algorithm, hasher.digest())
