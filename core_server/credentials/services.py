"""Agents' secrets. They are in the database so that every core follows a change at once."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.credentials.models import Credential, Holder
from core_server.settings import CoreSettings
from harvestry_common.errors import BadSetting
from harvestry_common.keys import decrypt, encrypt


@dataclass(frozen=True, repr=False)
class AgentSecrets:
    """Both are empty for an agent that is unknown or revoked."""

    in_use: str = ""
    coming: str = ""
    revoked: bool = False
    unreadable: bool = False
    """The core's logins_secret is not the one that they were stored under."""


def find_credential(session: Session, holder: Holder, name: str, *, lock: bool = False) -> Credential | None:
    query = select(Credential).filter_by(holder=holder, name=name)
    return session.scalar(query.with_for_update() if lock else query)


def credential_of(session: Session, holder: Holder, name: str) -> Credential:
    """Locked, and made if need be."""
    credential = find_credential(session, holder, name, lock=True) or Credential(holder=holder, name=name)
    session.add(credential)
    return credential


def secrets_of(session: Session, settings: CoreSettings, agent_name: str) -> AgentSecrets:
    # A caller can give any name, and PostgreSQL refuses some characters.
    credential = find_credential(session, Holder.AGENT, agent_name) if agent_name.isprintable() else None
    if credential and credential.revoked_at:
        return AgentSecrets(revoked=True)
    if not (credential and credential.sealed):
        listed = settings.agent_secrets.get(agent_name)
        return AgentSecrets(listed.get_secret_value() if listed else "")
    in_use = decrypt(settings.logins_secrets, credential.sealed)
    coming = credential.next_sealed and decrypt(settings.logins_secrets, credential.next_sealed)
    return AgentSecrets(in_use or "", coming or "", unreadable=in_use is None)


def record(session: Session, actor: Actor, holder: Holder, name: str, action: str, message: str) -> None:
    """For what changes only in files."""
    actor.require_everywhere(Privilege.MANAGE_AGENTS)
    audit(session, actor, action, credential_of(session, holder, name), message)


def key_for_secrets(settings: CoreSettings) -> str:
    if not settings.logins_secret:
        raise BadSetting(
            "Agents' secrets are stored under the core's logins_secret, which is not set. "
            "`harvestry hosts rotate logins` makes one."
        )
    return settings.logins_secret.get_secret_value()


def take_up_next(session: Session, actor: Actor, agent_name: str) -> bool:
    """End a rotation, if one is under way. The old secret is then refused."""
    actor.require_everywhere(Privilege.MANAGE_AGENTS)
    credential = find_credential(session, Holder.AGENT, agent_name, lock=True)
    if not (credential and credential.next_sealed):
        return False
    credential.sealed, credential.next_sealed = credential.next_sealed, ""
    message = f"The agent {agent_name} has a new secret in use, and its old one is refused."
    audit(session, actor, "rotate_secret", credential, message)
    return True


def accept_secret(session: Session, actor: Actor, settings: CoreSettings, name: str, secret: str) -> None:
    """A secret that the agent has in use stays good until it calls with this one."""
    actor.require_everywhere(Privilege.MANAGE_AGENTS)
    key = key_for_secrets(settings)
    credential = credential_of(session, Holder.AGENT, name)
    known = secrets_of(session, settings, name)
    if credential.sealed and secret in (known.in_use, known.coming):
        return
    rotating = known.in_use not in ("", secret)
    credential.revoked_at = None
    credential.sealed = encrypt(key, known.in_use or secret)
    credential.next_sealed = encrypt(key, secret) if rotating else ""
    if rotating:
        audit(session, actor, "rotate_secret", credential, f"Made a new secret for the agent {name}.")
    else:
        audit(session, actor, "issue_secret", credential, f"Recorded a secret for the agent {name}.")
