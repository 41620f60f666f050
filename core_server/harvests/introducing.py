"""How harvests introduce themselves to site owners: the user agent, and the public page that it names."""

from collections.abc import Mapping
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.accounts.models import Agency, User
from core_server.settings import CoreSettings
from core_server.system.parameters import parameters
from core_server.targets.models import Target
from harvestry_common.errors import NotFound
from harvestry_common.identity import Identity


def public_address(session: Session, settings: CoreSettings) -> str:
    return (parameters(session).public_address or settings.url).rstrip("/")


def is_local(url: str) -> bool:
    """Whether it is plain from the address that no site's owner can open it."""
    host = urlsplit(url).hostname or ""
    try:
        return not ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".localhost", ".local", ".internal"))


def identity_of(
    session: Session, settings: CoreSettings, subject: Target | Agency, curator: User | None = None
) -> Identity:
    agency = subject.agency if isinstance(subject, Target) else subject
    return Identity(
        institution=agency.name,
        # A username is half of a login, so it is not told to the world.
        curator=curator.full_name if curator and agency.names_curator else "",
        page=f"{public_address(session, settings)}/about/{subject.public_key}",
    )


@dataclass(frozen=True)
class Notice:
    """All that the public page may show."""

    institution: str
    purpose: str
    contact: str
    details: Mapping[str, Any]


def notice_at(session: Session, key: str) -> Notice:
    target = session.scalar(select(Target).where(Target.public_key == key))
    agency = target.agency if target else session.scalar(select(Agency).where(Agency.public_key == key))
    if agency is None:
        raise NotFound(
            "There is no page at this address. Check that it was copied whole from the user agent."
        )
    return Notice(
        institution=(target and target.settings.get("institution")) or agency.name,
        purpose=(target and target.purpose) or agency.purpose,
        contact=agency.owners_contact,
        details={}
        if agency.owners_contact
        else {name: value for name in ("email", "phone", "url") if (value := getattr(agency, name))},
    )
