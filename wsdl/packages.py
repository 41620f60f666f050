"""What the core tells the store about a result, to go into its submission package."""

from dataclasses import dataclass, field
from datetime import date

from wsdl.jobs import Setting


@dataclass(frozen=True, kw_only=True)
class PackageSeed:
    url: str
    primary: bool


@dataclass(frozen=True, kw_only=True)
class PackagePermission:
    authorisation: str
    authorising_agent: str
    starts: date
    ends: date | None
    access_status: str
    evidence: str
    patterns: list[str]
    seeds: list[str]
    exclusions: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class PackageResult:
    number: int
    creator: str
    created: str
    provenance: str
    modifications: list[str] = field(default_factory=list)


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
