"""Checking and encrypting with a secret, of which several may be good while it is being rotated."""

import base64
import hmac
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import SecretStr

Accepted = str | tuple[str, ...]
"""A secret, or the one in use followed by the others that are still good."""


def accepted(*secrets: "SecretStr | None") -> tuple[str, ...]:
    return tuple(each.get_secret_value() for each in secrets if each)


def each_of(secrets: Accepted) -> tuple[str, ...]:
    return (secrets,) if isinstance(secrets, str) else secrets


def is_among(offered: str, secrets: Accepted) -> bool:
    return any(hmac.compare_digest(offered.encode(), each.encode()) for each in each_of(secrets))


def encrypt(secret: str, text: str) -> str:
    from cryptography.fernet import Fernet

    return Fernet(_key(secret)).encrypt(text.encode()).decode()


def decrypt(secrets: Accepted, token: str) -> str | None:
    """None if no secret fits, or the token was altered."""
    from cryptography.fernet import Fernet, InvalidToken

    for secret in each_of(secrets):
        with suppress(InvalidToken):
            return Fernet(_key(secret)).decrypt(token.encode()).decode()
    return None


def _key(secret: str) -> bytes:
    # The secrets are long and random, so they need no stretching.
    return base64.urlsafe_b64encode(hmac.digest(secret.encode(), b"site logins", "sha256"))
