"""The part of `asset_store` by which a backup reads all that the store cannot make again."""

from dataclasses import dataclass, field
from typing import Protocol
from uuid import UUID

from pydantic import TypeAdapter

from wsdl.mtom import Attachment

HOLDINGS_PER_PAGE = 1000
LONGEST_HOLD = 600


@dataclass(frozen=True)
class HeldFile:
    path: str
    """From the store's folder, whichever volume it lies on."""
    size: int
    sha256: str = ""
    """If the store has it on record."""
    stamp: str = ""
    """Otherwise: changes whenever the file does."""


@dataclass(frozen=True)
class HeldTogether:
    """Files that must be of one moment, such as a result's."""

    path: str
    files: list[HeldFile]
    supersedes: list[str] = field(default_factory=list)
    """The SHA-256 of each manifest that an erasure has replaced."""


@dataclass(frozen=True)
class HoldingsPage:
    holdings: list[HeldTogether]
    following: str
    """Where the next page starts. Empty on the last."""


HOLDINGS_PAGE = TypeAdapter(HoldingsPage)


@dataclass(frozen=True)
class HeldContent:
    size: int
    sha256: str
    """Of the whole file. Empty if the list gave it."""
    content: Attachment


class BackingUp(Protocol):
    def hold_removals(self, key: UUID, seconds: int) -> bool:
        """Purges, erasures and the attic wait for up to 600 seconds; 0 lets go. True if the key held them."""

    def list_holdings(self, start: str, most: int) -> Attachment:
        """A page in JSON, from the holding with this path or else from the first. Results come first."""

    def fetch_holding(self, path: str, offset: int) -> HeldContent:
        """A file of that list. One that has a stamp is of one moment, so fetch it from 0."""


def holdings_from(store: BackingUp, start: str, most: int = HOLDINGS_PER_PAGE) -> HoldingsPage:
    return HOLDINGS_PAGE.validate_json(b"".join(store.list_holdings(start, most).blocks))
