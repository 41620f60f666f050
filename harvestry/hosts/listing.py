"""`harvestry hosts list`. It shows no secret."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass

from sqlalchemy import select

from core_server.agents.services import known_agents
from core_server.credentials.models import Credential, Holder
from core_server.credentials.services import AgentSecrets, secrets_of
from harvestry.hosts.certificates import read_certificate
from harvestry.hosts.folders import Host, Hosts
from harvestry_common.errors import Invalid

_WHILE_ROTATING = (
    "previous_secret",
    "previous_replica_secret",
    "next_logins_secret",
    "previous_logins_secret",
)


@dataclass(frozen=True)
class Line:
    kind: str
    name: str
    url: str
    certificate_until: str
    secret: str
    settings: str


def show(hosts: Hosts, *, as_json: bool) -> None:
    lines = [asdict(each) for each in _lines(hosts)]
    if as_json:
        print(json.dumps(lines, indent=1))
        return
    rows = [[name.replace("_", " ").capitalize() for name in lines[0]]]
    rows += [[value or "-" for value in line.values()] for line in lines]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def _lines(hosts: Hosts) -> list[Line]:
    settings, primaries = hosts.settings(), hosts.primaries()
    with hosts.writing() as session:
        urls = {agent.name: agent.url for agent in known_agents(session)}
        recorded = session.scalars(select(Credential.name).filter_by(holder=Holder.AGENT))
        with_files = {each.name for each in hosts.of("agent")}
        names = sorted({*urls, *recorded, *settings.agent_secrets, *with_files})
        standing = {name: _standing(secrets_of(session, settings, name), name in urls) for name in names}
    lines = []
    for host in hosts.all:
        kind = "replica" if host.get("replica_secret") and host not in primaries else host.service
        secret = "being rotated" if any(map(host.get, _WHILE_ROTATING)) else "in use"
        if kind == "agent":
            secret = standing[host.name]
        lines.append(Line(kind, host.name, host.get("public_url", ""), _expiry(host), secret, str(host.path)))
    others = [name for name in names if name not in with_files]
    return lines + [Line("agent", name, urls.get(name, ""), "", standing[name], "") for name in others]


def _standing(secrets: AgentSecrets, registered: bool) -> str:
    if secrets.revoked:
        return "revoked"
    if not secrets.in_use:
        return "unknown to the core"
    return "being rotated" if secrets.coming else "in use" if registered else "not used yet"


def _expiry(host: Host) -> str:
    with suppress(Invalid, OSError):
        if path := host.file("tls_certificate"):
            return f"{read_certificate(path).not_valid_after_utc:%Y-%m-%d}"
    return ""
