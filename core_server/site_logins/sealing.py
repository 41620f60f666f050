"""Decrypting a target's logins, and encrypting them again for the one agent that needs them."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.credentials.services import secrets_of
from core_server.groups.members import members_to_harvest
from core_server.settings import CoreSettings
from core_server.site_logins.models import SiteLogin
from core_server.targets.models import Target
from harvestry_common.site_logins import Login, LoginKind, SealedLogin, seal, unseal

UNREADABLE = "it cannot be decrypted, as the core's logins_secret has changed. Enter its password again."


def opened(settings: CoreSettings, stored: SiteLogin) -> Login:
    return unseal(settings.logins_secrets, SealedLogin(stored.site, stored.sealed), otherwise=UNREADABLE)


def logins_to_use(session: Session, settings: CoreSettings, target: Target) -> list[Login]:
    """A group uses those of its members, but never another agency's."""
    query = select(SiteLogin).order_by(SiteLogin.id)
    if not target.is_group:
        stored = list(session.scalars(query.where(SiteLogin.target_id == target.id)))
    elif stored := list(session.scalars(query.join(Target).where(Target.agency_id == target.agency_id))):
        members = {each.id for each in members_to_harvest(session, target, target.agency_id).targets}
        stored = [each for each in stored if each.target_id in members]
    return list(dict.fromkeys(opened(settings, each) for each in stored))


def needs_browser(session: Session, target: Target) -> bool:
    """Whether a harvest of it logs in by steps. A list asks this for each of its rows."""
    if "stepping" not in session.info:
        by_steps = select(SiteLogin.target_id).where(SiteLogin.kind == LoginKind.STEPS)
        session.info["stepping"] = set(session.scalars(by_steps))
    stepping: set[int] = session.info["stepping"]
    if not (stepping and target.is_group):
        return target.id in stepping
    members = members_to_harvest(session, target, target.agency_id).targets
    return any(each.id in stepping and each.agency_id == target.agency_id for each in members)


def sealed_for(
    session: Session, settings: CoreSettings, agent_name: str, logins: Sequence[Login]
) -> list[SealedLogin]:
    secret = secrets_of(session, settings, agent_name).in_use if logins else ""
    # An agent whose secret has been withdrawn cannot be called anyway.
    return [seal(secret, each) for each in logins] if secret else []
