"""The part of `asset_store` that serves other viewers: WACZ files, and what the operator has turned on."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol
from uuid import UUID

from wsdl.mtom import Attachment

SEEDS_LISTED = 1000


class ExportState(StrEnum):
    ABSENT = "absent"
    WAITING = "waiting"
    """The store is busy with other jobs. Start it again shortly."""
    MAKING = "making"
    READY = "ready"
    FAILED = "failed"
    """The message says why, which may be a full disk. It can be started again."""


@dataclass(frozen=True)
class Export:
    state: ExportState
    message: str = ""
    size: int = 0


@dataclass(frozen=True)
class ExportDescription:
    title: str
    seeds: list[str] = field(default_factory=list)
    """They lead the list of pages."""


@dataclass(frozen=True)
class ExportContent:
    size: int
    content: Attachment


@dataclass(frozen=True, kw_only=True)
class Viewers:
    has_replayweb: bool = False
    proxy_port: int = 0
    """0 while the viewer proxy is off."""
    proxy_has_tls: bool = False
    proxy_pin: str = ""
    """The SHA-256 of its authority's public key, in base64."""


class Exporting(Protocol):
    def describe_viewers(self) -> Viewers:
        """Which viewers the store's settings turn on."""

    def start_export(self, result: UUID, description: ExportDescription) -> Export:
        """Make an indexed result's WACZ file, unless it is there or being made."""

    def describe_export(self, result: UUID) -> Export:
        """How far the WACZ file has got. One that nobody has asked for in three days is absent again."""

    def fetch_export(self, result: UUID) -> ExportContent:
        """The WACZ file, once it is ready."""
