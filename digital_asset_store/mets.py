"""A package's METS. The `wct:` element names are the Web Curator Tool's, which archives already read."""

from collections.abc import Sequence
from datetime import datetime
from itertools import groupby
from typing import Any
from uuid import UUID

from lxml import etree
from lxml.builder import ElementMaker  # type: ignore[import-not-found]

from wsdl.asset_store import StoredFile
from wsdl.packages import PackageDescription, PackagePermission, PackageResult

NAMESPACES = {
    "mets": "http://www.loc.gov/METS/",
    "xlink": "http://www.w3.org/1999/xlink",
    "dc": "http://purl.org/dc/elements/1.1/",
    "wct": "http://dia-nz.github.io/webcurator/schemata/webcuratortool-1.0.dtd",
}
METS, DC, WCT = (ElementMaker(namespace=NAMESPACES[name], nsmap=NAMESPACES) for name in ("mets", "dc", "wct"))

_USES = {"": "HOME DIRECTORY", "warcs": "ARCHIVE", "indexes": "INDEXES", "logs": "LOGS", "reports": "REPORTS"}
_TYPES = {
    ".warc": "application/warc",
    ".warc.gz": "application/warc",
    ".arc": "application/x-internet-archive",
    ".arc.gz": "application/x-internet-archive",
    ".json": "application/json",
    ".cdxj": "text/plain",
    ".log": "text/plain",
    ".txt": "text/plain",
}


def mets_for(
    result: UUID,
    about: PackageDescription,
    files: Sequence[StoredFile],
    sealed_at: str,
    now: datetime,
    software: str,
) -> bytes:
    number = about.harvest_number
    numbered = sorted(enumerate(files, 1), key=lambda each: _folder_of(each[1]))
    folders = [(name, list(group)) for name, group in groupby(numbered, lambda each: _folder_of(each[1]))]
    document = METS.mets(
        METS.metsHdr(
            METS.agent(METS.name(about.submitter), ROLE="DISSEMINATOR", TYPE="INDIVIDUAL"),
            METS.agent(METS.name(about.owner), ROLE="CREATOR", TYPE="INDIVIDUAL"),
            METS.agent(METS.name(about.agency), ROLE="CUSTODIAN", TYPE="ORGANIZATION"),
            CREATEDATE=now.isoformat(timespec="seconds"),
        ),
        METS.dmdSec(_wrapped("DC", *_dublin_core(about)), ID=f"DC{number}"),
        METS.dmdSec(_as_wct(_target(about)), ID=f"DMD{number}"),
        METS.amdSec(
            METS.techMD(_as_wct(_crawl(about, software)), ID=f"TMD{number}"),
            METS.rightsMD(_as_wct(WCT.Permissions(*map(_permission, about.permissions))), ID=f"RMD{number}"),
            METS.digiprovMD(_as_wct(_provenance(about, sealed_at)), ID=f"DPMD{number}"),
            ID=f"AMD{number}",
        ),
        METS.fileSec(
            *(METS.fileGrp(*(_file(*each) for each in group), USE=_USES[name]) for name, group in folders)
        ),
        METS.structMap(
            METS.div(
                *(
                    METS.div(*(METS.fptr(FILEID=_file_id(n)) for n, _ in group), LABEL=f"/{name}")
                    for name, group in folders
                ),
                LABEL="Home Directory",
                DMDID=f"DC{number} DMD{number}",
                ADMID=f"TMD{number} RMD{number} DPMD{number}",
            )
        ),
        OBJID=result.urn,
        LABEL=about.target_name,
    )
    return etree.tostring(document, encoding="utf-8", xml_declaration=True, pretty_print=True)


def _folder_of(file: StoredFile) -> str:
    return file.name.rpartition("/")[0]


def _file_id(number: int) -> str:
    return f"FILE{number:03}"


def _file(number: int, file: StoredFile) -> Any:
    media_type = next((kind for end, kind in _TYPES.items() if file.name.endswith(end)), None)
    return METS.file(
        METS.FLocat({f"{{{NAMESPACES['xlink']}}}href": file.name}, LOCTYPE="URL"),
        ID=_file_id(number),
        MIMETYPE=media_type or "application/octet-stream",
        SIZE=str(file.size),
        CHECKSUM=file.sha256,
        CHECKSUMTYPE="SHA-256",
    )


def _wrapped(kind: str, *content: Any, **attributes: str) -> Any:
    return METS.mdWrap(METS.xmlData(*content), MDTYPE=kind, **attributes)


def _as_wct(content: Any) -> Any:
    return _wrapped("OTHER", WCT.wct(content), OTHERMDTYPE="WCT")


def _dublin_core(about: PackageDescription) -> list[Any]:
    return [
        DC.title(about.target_name),
        DC.date(about.started[:10]),
        *(DC.source(seed.url) for seed in about.seeds),
    ]


def _target(about: PackageDescription) -> Any:
    seeds = (
        WCT.Seed(WCT.SeedURL(seed.url), WCT.SeedType("Primary" if seed.primary else "Secondary"))
        for seed in about.seeds
    )
    return WCT.Target(WCT.Name(about.target_name), WCT.Seeds(*seeds))


def _crawl(about: PackageDescription, software: str) -> Any:
    harvester = next((each.value for each in about.settings if each.name == "harvester"), "")
    return WCT.TargetInstance(
        WCT.Crawl(
            WCT.AppVersion(software),
            WCT.StartDate(about.started),
            WCT.EndDate(about.ended),
            WCT.Duration(f"PT{about.seconds:.0f}S"),
            WCT.CaptureSystem(harvester),
            WCT.URLs(WCT.Downloaded(str(about.downloaded)), WCT.Failed(str(about.failed))),
            WCT.DownloadedDataSize(str(about.bytes)),
        )
    )


def _permission(permission: PackagePermission) -> Any:
    return WCT.Permission(
        WCT.State("Granted"),
        WCT.StartDate(permission.starts.isoformat()),
        *([WCT.EndDate(permission.ends.isoformat())] if permission.ends else []),
        WCT.HarvestAuthorisation(WCT.Name(permission.authorisation), WCT.Description(permission.evidence)),
        WCT.AccessStatus(permission.access_status),
        WCT.AuthorisingAgent(WCT.Name(permission.authorising_agent)),
        WCT.Paterns(*map(WCT.Pattern, permission.patterns)),  # sic
        WCT.SeedsURLs(*map(WCT.SeedURL, permission.seeds)),
        *([WCT.Exclusions(*map(WCT.Exclusion, permission.exclusions))] if permission.exclusions else []),
    )


def _modifications(result: PackageResult) -> Any:
    return WCT.ModificationNotes(*map(WCT.ModificationNote, result.modifications))


def _provenance(about: PackageDescription, sealed_at: str) -> Any:
    crawled = PackageResult(
        number=about.result_number, creator=about.owner, created=sealed_at, provenance=about.provenance
    )
    element = None
    for result in about.lineage or [crawled]:
        element = WCT.HarvestResult(
            WCT.Number(str(result.number)),
            WCT.Creator(result.creator),
            WCT.CreationDate(result.created),
            WCT.ProvenanceNote(result.provenance),
            *([] if element is None else [_modifications(result), WCT.DerivedFrom(element)]),
        )
    assert element is not None
    element.append(WCT.ReviewNote(about.review_note))
    return WCT.TargetInstance(
        element,
        WCT.Owner(WCT.UID(about.owner), WCT.Agency(about.agency)),
        WCT.HarvestServer(about.agent),
    )
