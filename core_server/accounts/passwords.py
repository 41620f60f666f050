"""Argon2 hashes. They are slow on purpose, so they are made and checked outside transactions."""

import secrets
import threading
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from harvestry_common.errors import Invalid

SHORTEST = 10
LONGEST = 1000

_hasher = PasswordHasher()
# Each hash takes 64 MiB, so a burst of logins must not run all at once.
_turns = threading.Semaphore(2)


def random_password() -> str:
    return "-".join(
        "".join(secrets.choice("abcdefghjkmnpqrstuvwxyz23456789") for _ in range(5)) for _ in range(4)
    )


def check_strength(password: str) -> None:
    if not SHORTEST <= len(password) <= LONGEST:
        raise Invalid(f"Choose a password of {SHORTEST} to {LONGEST:,} characters.", field="new_password")


def hash_password(password: str) -> str:
    with _turns:
        return _hasher.hash(password)


@cache
def _nobodys_hash() -> str:
    return hash_password(random_password())


def matches(password_hash: str | None, password: str) -> bool:
    """An unknown user takes as long as a known one, so the time taken gives no names away."""
    password_hash = password_hash or _nobodys_hash()
    try:
        with _turns:
            return _hasher.verify(password_hash, password)
    except VerificationError:
        return False
