"""A contract for tests, with every kind of value, that hands back what it is given."""

import hashlib
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Protocol
from uuid import UUID

from harvestry_common.errors import NotAuthenticated, error_for
from wsdl.contract import Contract
from wsdl.jobs import Setting, Wanted
from wsdl.mtom import Attachment

NAME, SECRET = "zoë", "pass:wörd"


@dataclass(frozen=True, kw_only=True)
class Sample:
    text: str = ""
    number: int = 0
    fraction: float = 0.0
    flag: bool = False
    day: date | None = None
    id: UUID | None = None
    wanted: Wanted | None = None
    words: list[str]
    settings: list[Setting]


class Mirror(Protocol):
    def echo(self, sample: Sample) -> Sample: ...
    def echo_file(self, content: Attachment) -> Attachment: ...
    def digest(self, content: Attachment) -> str: ...
    def zeros(self, mebibytes: int) -> Attachment: ...
    def character(self, number: int) -> str: ...
    def refuse(self, code: str) -> None: ...
    def crash(self, content: Attachment) -> None: ...


@dataclass(frozen=True)
class MirrorContract(Contract[Mirror]):
    folder: Path

    @property
    def published(self):
        return self.folder / "mirror.wsdl"


class Reflection:
    def __init__(self):
        self.digested = []

    def serve(self, caller):
        if (caller.name, caller.secret) != (NAME, SECRET):
            raise NotAuthenticated("Who?")
        return self

    def echo(self, sample):
        return sample

    def echo_file(self, content):
        return Attachment.of_bytes(b"".join(content.blocks))

    def digest(self, content):
        digest = hashlib.sha256()
        for block in content.blocks:
            digest.update(block)
        self.digested.append(digest.hexdigest())
        return digest.hexdigest()

    def zeros(self, mebibytes):
        return zeros(mebibytes)

    def character(self, number):
        return f"a{chr(number)}b"

    def refuse(self, code):
        raise error_for(code, "No <b>\x00</b> & that is that.")

    def crash(self, content):
        raise RuntimeError("a private detail")


def zeros(mebibytes):
    return Attachment([bytes(2**16)] * (16 * mebibytes), mebibytes * 2**20)
