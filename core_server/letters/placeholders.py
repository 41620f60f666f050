"""The names in braces that a template may use, which are WCT's and a few more."""

import re
from collections.abc import Mapping
from difflib import get_close_matches

from core_server.accounts.models import User
from core_server.authorisations.models import Permission
from harvestry_common.errors import Invalid

PLACEHOLDERS = {
    "contact_name": "The authorising agent's contact, or else its name",
    "contact_address": "The authorising agent's postal address",
    "site_name": "The authorisation's title",
    "urls_plain": "The permission's URL patterns, one to a line",
    "urls_html": "The same, as a list with bullets",
    "file_reference": "The permission's file reference",
    "date": "The day that the letter is written",
    "user_name": "The name of the user who sends it",
    "user_address": "That user's postal address",
    "user_phone": "That user's phone number",
    "user_email": "That user's email address",
    "agency_name": "The name of the authorisation's agency",
    "agency_address": "That agency's postal address",
    "agency_phone": "That agency's phone number",
    "agency_fax": "That agency's fax number",
    "agency_email": "That agency's email address",
    "agency_url": "That agency's website",
    "agency_logo_url": "The address of that agency's logo",
}
_BRACES = re.compile(r"\{([^{}\n]{1,60})\}")


def check_placeholders(wording: str, *, field: str) -> None:
    unknown = [name for name in dict.fromkeys(_BRACES.findall(wording)) if name not in PLACEHOLDERS]
    if unknown:
        named = ", ".join(f"{{{name}}}" for name in unknown[:10])
        near = get_close_matches(unknown[0].lower(), list(PLACEHOLDERS), 1)
        remedy = f"Did you mean {{{near[0]}}}?" if near else "Use one from the list, or remove the braces."
        raise Invalid(f"There is no placeholder {named}. {remedy}", field=field)


def values_for(permission: Permission, user: User) -> dict[str, str]:
    agent, agency = permission.authorising_agent, permission.authorisation.agency
    return {
        "contact_name": agent.contact or agent.name,
        "contact_address": agent.address,
        "site_name": permission.authorisation.title,
        "urls_plain": "\n".join(permission.url_patterns),
        "urls_html": "\n".join(f"• {each}" for each in permission.url_patterns),
        "file_reference": permission.file_reference or "",
        "date": f"{agency.today.day} {agency.today:%B %Y}",
        "user_name": user.full_name or user.username,
        **{f"user_{name}": getattr(user, name) for name in ("address", "phone", "email")},
        **{
            f"agency_{name}": getattr(agency, name)
            for name in ("name", "address", "phone", "fax", "email", "url", "logo_url")
        },
    }


def fill(wording: str, values: Mapping[str, str]) -> str:
    """In one pass, so that braces in a value stay as they are. A line of empty placeholders is left out."""
    lines = []
    for line in wording.splitlines():
        filled = _BRACES.sub(lambda found: values.get(found[1], found[0]), line)
        if filled.strip() or not line.strip():
            lines.append(filled)
    return "\n".join(lines).strip("\n")
