"""Shutting an agent out, and letting it in again."""

from sqlalchemy.orm import Session

from core_server.agents.models import REASON_LENGTH
from core_server.agents.services import lock_agent_called
from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.columns import now
from core_server.credentials.models import Holder
from core_server.credentials.services import accept_secret, credential_of, find_credential
from core_server.settings import CoreSettings
from harvestry_common.errors import Invalid, NotFound


def revoke(session: Session, actor: Actor, settings: CoreSettings, name: str, reason: str = "") -> None:
    """It counts as silent from now on, so its harvests can be moved at once."""
    actor.require_everywhere(Privilege.MANAGE_AGENTS)
    reason = " ".join(reason.split()).rstrip(".")
    if len(reason) > REASON_LENGTH or not reason.isprintable():
        raise Invalid(f"Give a reason of up to {REASON_LENGTH} printable characters.")
    agent = lock_agent_called(session, name)
    if not (agent or name in settings.agent_secrets or find_credential(session, Holder.AGENT, name)):
        raise NotFound(f"There is no agent called {name}. `harvestry hosts list` names them.")
    credential = credential_of(session, Holder.AGENT, name)
    if credential.revoked_at:
        return
    credential.revoked_at, credential.sealed, credential.next_sealed = now(), "", ""
    notice = f"The secret of the agent {name} was revoked{': ' if reason else ''}{reason}."
    if agent:
        agent.revocation = notice
    audit(session, actor, "revoke_secret", agent or credential, notice)


def admit(session: Session, actor: Actor, settings: CoreSettings, name: str, secret: str) -> None:
    agent = lock_agent_called(session, name)
    accept_secret(session, actor, settings, name, secret)
    if agent and agent.revocation:
        agent.revocation = ""
        audit(session, actor, "issue_secret", agent, "Gave it a new secret, in place of the revoked one.")
