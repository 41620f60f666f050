"""Argon2 hashes. They are slow on purpose, so they are made and checked outside transactions."""

import secrets
import threading
from functools import cache
from typing import NewType

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from harvestry_common.errors import Invalid

SHORTEST = 10
LONGEST = 1000

Hash = NewType("Hash", str)

# OWASP's floor for Argon2id. One lane leaves the other cores to the pages.
_hasher = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)
# A burst of logins must not take every core, or 19 MiB for each thread.
_turns = threading.Semaphore(2)


def random_password() -> str:
    return "-".join(
        "".join(secrets.choice("abcdefghjkmnpqrstuvwxyz23456789") for _ in range(5)) for _ in range(4)
    )


def chosen(password: str) -> Hash:
    """The hash of a password that someone has picked, if it is good enough."""
    if not SHORTEST <= len(password) <= LONGEST:
        raise Invalid(f"Choose a password of {SHORTEST} to {LONGEST:,} characters.", field="new_password")
    if len(set(password)) < 5:
        raise Invalid("Choose a password with at least 5 different characters.", field="new_password")
    return hash_password(password)


def hash_password(password: str) -> Hash:
    with _turns:
        return Hash(_hasher.hash(password))


def is_outdated(password_hash: str) -> bool:
    return _hasher.check_needs_rehash(password_hash)


@cache
def _nobodys_hash() -> str:
    return hash_password(random_password())


def matches(password_hash: str | None, password: str) -> bool:
    """An unknown user takes as long as a known one, so the time taken gives no names away."""
    password_hash = password_hash or _nobodys_hash()
    try:
        with _turns:
            return _hasher.verify(password_hash, password)
    except (VerificationError, InvalidHashError):
        return False
