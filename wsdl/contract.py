"""A contract is a typed Protocol. Its WSDL, its server and its client are all derived from that."""

import dataclasses
import inspect
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from functools import cache, cached_property
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Generic, TypeVar, get_args, get_origin, get_type_hints
from uuid import UUID

from harvestry_common.errors import Malformed
from wsdl.mtom import PLACEHOLDER, Attachment

INSTALLATION_HEADER = "Harvestry-Installation"
"""`name=`, and the caller's installation, percent-encoded."""
HARVEST_HEADER = "Harvestry-Harvest"
"""The number of the harvest that a call is made for. It is optional, and only logged."""

T = TypeVar("T")

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Operation:
    name: str
    doc: str
    parameters: Mapping[str, Any]
    returns: Any


@dataclass(frozen=True)
class Contract(Generic[T]):
    name: str
    interface: Any
    served_by: str
    """How messages name the service, such as "the store"."""

    @property
    def namespace(self) -> str:
        return f"urn:harvestry:{self.name}:1"

    @property
    def path(self) -> str:
        return f"/services/{self.name}"

    @property
    def published(self) -> Path:
        return Path(__file__).with_name(f"{self.name}.wsdl")

    @cached_property
    def operations(self) -> dict[str, Operation]:
        operations = {}
        for name, method in (each for part in self.interface.__mro__ for each in vars(part).items()):
            if not name.startswith("_"):
                parameters = get_type_hints(method)
                returns = parameters.pop("return")
                operations[name] = Operation(name, inspect.getdoc(method) or "", parameters, returns)
        return operations


@cache
def fields_of(kind: Any) -> dict[str, Any]:
    return get_type_hints(kind)


def optional_of(kind: Any) -> Any | None:
    """The X of `X | None`."""
    return get_args(kind)[0] if get_origin(kind) is UnionType else None


def item_of(kind: Any) -> Any | None:
    """The X of `list[X]`."""
    return get_args(kind)[0] if get_origin(kind) is list else None


def to_wire(value: Any, attachments: list[Attachment]) -> Any:
    """Plain values for spyne and zeep. An attachment is put in `attachments`, and leaves a placeholder."""
    if isinstance(value, Attachment):
        attachments.append(value)
        return PLACEHOLDER
    if dataclasses.is_dataclass(value):
        return {name: to_wire(member, attachments) for name, member in vars(value).items()}
    if isinstance(value, list):
        return [to_wire(item, attachments) for item in value]
    if isinstance(value, date):
        # zeep would write a mistyped year such as 0202 with three digits, which is no xs:date.
        return value.isoformat()
    if isinstance(value, UUID | str):
        # One control character in harvested text would otherwise cost the whole message.
        return xml_text(str(value))
    return value


def xml_text(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)


def from_wire(kind: Any, raw: Any, attachment: Attachment | None) -> Any:
    if kind is NoneType:
        return None
    if inner := optional_of(kind):
        return None if raw is None else from_wire(inner, raw, attachment)
    if item := item_of(kind):
        return [from_wire(item, each, attachment) for each in raw or ()]
    if kind is Attachment:
        content = raw if isinstance(raw, bytes) else b"".join(raw or ())
        return attachment if attachment and content == PLACEHOLDER else Attachment.of_bytes(content)
    if dataclasses.is_dataclass(kind) and isinstance(kind, type):
        values = fields_of(kind).items()
        return kind(**{name: from_wire(of, getattr(raw, name), attachment) for name, of in values})
    if kind is str:
        return raw or ""
    if kind is UUID or issubclass(kind, StrEnum):
        return kind(str(raw))
    if kind is float and not math.isfinite(raw):
        raise Malformed(f"{raw} is not a finite number.")
    assert kind in (bool, int, float, date, datetime), kind
    return raw
