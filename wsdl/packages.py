"""What the core tells the store about a result, to go into its submission package."""

import json
from dataclasses import dataclass, field
from datetime import date
from typing import Self
from uuid import UUID

from pydantic import TypeAdapter, ValidationError

from harvestry_common.errors import Malformed
from wsdl.contract import to_wire
from wsdl.jobs import Setting
from wsdl.mtom import Attachment, whole

MOST_DESCRIPTION_BYTES = 256 * 2**20


@dataclass(frozen=True, kw_only=True)
class PackageSeed:
    url: str
    primary: bool


@dataclass(frozen=True, kw_only=True)
class PackagePermission:
    """Its dates and patterns are those that the harvest ran under. Its terms of access are today's."""

    authorisation: str
    authorising_agent: str
    starts: date
    ends: date | None
    access_status: str
    evidence: str
    patterns: list[str]
    seeds: list[str]
    exclusions: list[str] = field(default_factory=list)
    state: str = "Granted"
    description: str = ""
    order_number: str = ""
    published: bool = False
    contact: str = ""
    access_status_at_harvest: str = ""
    """Only if it has changed since."""
    special_restrictions: str = ""
    open_access: date | None = None
    copyright_statement: str = ""
    copyright_url: str = ""
    file_reference: str = ""


@dataclass(frozen=True, kw_only=True)
class PackageResult:
    number: int
    creator: str
    created: str
    provenance: str
    modifications: list[str] = field(default_factory=list)
    id: UUID | None = None


@dataclass(frozen=True, kw_only=True)
class PackageAnnotation:
    made: str
    author: str
    note: str


@dataclass(frozen=True)
class DublinCoreElement:
    name: str
    """One of the fifteen, or issn or isbn."""
    value: str


@dataclass(frozen=True, kw_only=True)
class PackageGroup:
    name: str
    ark: str = ""
    reference: str = ""
    description: str = ""
    group_type: str = ""
    ownership: str = ""


@dataclass(frozen=True, kw_only=True)
class PackageTarget:
    kind: str = "Target"
    """Target, Group or Snapshot."""
    ark: str = ""
    reference: str = ""
    description: str = ""
    group_type: str = ""
    dublin_core: list[DublinCoreElement] = field(default_factory=list)
    groups: list[PackageGroup] = field(default_factory=list)
    annotations: list[PackageAnnotation] = field(default_factory=list)
    profile_note: str = ""
    harvest_type: str = ""
    selected: str = ""
    selection_type: str = ""
    selection_note: str = ""
    evaluation_note: str = ""
    note_to_archivists: str = ""
    displayed: bool = True
    display_note: str = ""
    access_zone: str = "public"


@dataclass(frozen=True, kw_only=True)
class PackageContact:
    full_name: str = ""
    email: str = ""
    phone: str = ""
    address: str = ""


@dataclass(frozen=True, kw_only=True)
class PackageEvent:
    id: UUID
    result: UUID
    kind: str
    """A term of the Library of Congress's vocabulary of event types."""
    made: str
    succeeded: bool
    message: str
    actor: str = ""
    """Empty for Harvestry itself."""
    file: str = ""
    replica: str = ""


@dataclass(frozen=True, kw_only=True)
class PackageDescription:
    """Times are ISO 8601 in UTC."""

    harvest_number: int
    result_number: int
    target_name: str
    agency: str
    owner: str
    submitter: str
    seeds: list[PackageSeed]
    permissions: list[PackagePermission]
    settings: list[Setting]
    agent: str
    started: str
    ended: str
    seconds: float
    downloaded: int
    failed: int
    bytes: int
    provenance: str
    review_note: str
    lineage: list[PackageResult] = field(default_factory=list)
    """Of a derived result: the crawl's own result first, and itself last."""
    ark: str = ""
    target: PackageTarget = field(default_factory=PackageTarget)
    owner_contact: PackageContact = field(default_factory=PackageContact)
    annotations: list[PackageAnnotation] = field(default_factory=list)
    events: list[PackageEvent] = field(default_factory=list)
    """Of the whole lineage, oldest first."""
    profile: str = ""
    template: str = ""
    """The name of its crawler-beans template."""
    imported: bool = False
    """It was crawled elsewhere, so the settings and rates are unknown."""
    right_to_hold: str = ""
    """Of an import, for the seeds that no permission covers."""
    copies: UUID | None = None
    """The result that holds its preservation copies."""

    def attached(self) -> Attachment:
        """As JSON, since a snapshot's seeds or years of notes would not fit in an envelope."""
        return Attachment.of_bytes(json.dumps(to_wire(self, []), ensure_ascii=False).encode())

    @classmethod
    def read(cls, attachment: Attachment) -> Self:
        refusal = f"A package's description may take {MOST_DESCRIPTION_BYTES // 2**20} MiB."
        content = whole(attachment, MOST_DESCRIPTION_BYTES, refusal)
        try:
            return TypeAdapter(cls).validate_json(content)
        except ValidationError as errors:
            first = errors.errors()[0]
            where = ".".join(map(str, first["loc"])) or "its start"
            raise Malformed(f"The package's description cannot be read at {where}: {first['msg']}.") from None
