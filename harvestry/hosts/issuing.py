"""`harvestry hosts issue`. Run again for a host, it keeps the secret and the operator's own settings."""

import re
from dataclasses import dataclass

import tomlkit

from core_server.agents.revoking import admit
from core_server.credentials.models import Holder
from core_server.credentials.services import key_for_secrets, secrets_of
from harvestry.first_run import prepare_database
from harvestry.hosts.folders import OPERATOR, Host, Hosts, new_secret, tell_of
from harvestry.hosts.rotating import give_new_secret
from harvestry.hosts.trusting import Address, Papers, certify, host_in, spread_trust
from harvestry_common.errors import Conflict, Invalid, NotFound
from harvestry_common.settings import url_of

# What every core must have alike.
_SHARED = ("database", "public_url", "readers_url", "trusted_proxies", "store_url", "replay_url")


@dataclass(frozen=True)
class CoreOptions:
    public_url: str = ""
    readers_url: str = ""
    proxies: tuple[str, ...] = ()
    database: str = ""
    installation: str = ""


def issue_core(hosts: Hosts, name: str | None, url: str, options: CoreOptions, papers: Papers) -> None:
    address, first = Address.parse(url, 8080), hosts.core
    _settle_first(first, options, is_another=name is not None)
    proxies = list(options.proxies) or first.get("trusted_proxies")
    if options.public_url or options.readers_url:
        proxies = proxies or ["127.0.0.1/32"]
    # Behind a proxy, the public address is not this core's own.
    kept = (name or first.get("trusted_proxies")) and first.get("public_url")
    first.set(
        public_url=options.public_url.rstrip("/") or kept or address.url,
        readers_url=options.readers_url.rstrip("/") or first.get("readers_url"),
        trusted_proxies=proxies,
    )
    core = first if name is None else _another_core(hosts, _checked(name))
    if options.readers_url or core.get("readers_port"):
        core.set(readers_host=address.interface, readers_port=core.saved("readers_port") or address.port + 4)
    public_url = hosts.settings().url
    certify(hosts, [core], address, papers, host_in(public_url))
    for each in hosts.of("core"):
        each.set(**{setting: first.get(setting) for setting in _SHARED})
    if public_url != first.saved("public_url"):
        for each in hosts.of("agent"):
            each.set(core_url=public_url)
        for each in hosts.of("store"):
            each.set(core_urls=[public_url])
    spread_trust(hosts, papers, proxied=bool(options.public_url))
    if not first.path.exists():
        # Before the settings are written, so that a wrong --database can be corrected.
        prepare_database(hosts.settings())
    _finish(hosts, Holder.CORE, core, address)


def _settle_first(first: Host, options: CoreOptions, *, is_another: bool) -> None:
    given = {"database": options.database, "installation": options.installation}
    if first.path.exists():
        for setting, value in given.items():
            if value and value != first.get(setting):
                raise Conflict(f"--{setting} is for a new installation, and {first.path} has another.")
    elif is_another:
        raise NotFound("Issue this machine's core first: leave out the name.")
    else:
        first.set(**{setting: value or None for setting, value in given.items()})
        first.set(store_secret=new_secret(), logins_secret=new_secret())


def _another_core(hosts: Hosts, name: str) -> Host:
    if hosts.settings().database_url.startswith("sqlite"):
        raise Conflict("Several cores need a database server. `harvestry move-database` moves to one.")
    if found := hosts.of("core", name):
        return found[0]
    core = hosts.add("core", name)
    core.values = tomlkit.parse(hosts.core.values.as_string())
    return core


def issue_store(hosts: Hosts, name: str, url: str, replay_url: str, papers: Papers) -> None:
    address, settings = Address.parse(url, 8082), hosts.settings()
    if not (copies := hosts.primaries()):
        copies = [hosts.add("store", _checked(name or "store"))]
        copies[0].set(secret=settings.store_secret.get_secret_value())
    elif name and name not in (each.name for each in copies):
        raise Conflict(f"The installation has a store, {copies[0].name}. For a second, issue a replica.")
    certify(hosts, copies, address, papers)
    kept = copies[0].get("trusted_proxies") and hosts.core.get("replay_url")
    for store in copies:
        _set_up_store(hosts, store, address)
        if replay_url and not store.get("trusted_proxies"):
            store.set(trusted_proxies=hosts.core.get("trusted_proxies") or ["127.0.0.1/32"])
    replay = replay_url.rstrip("/") or kept or url_of(address.host, copies[0].get("replay_port"), tls=True)
    for core in hosts.of("core"):
        core.set(store_url=address.url, replay_url=replay)
    spread_trust(hosts, papers, proxied=bool(replay_url))
    _finish(hosts, Holder.STORE, copies[0], address)


def _set_up_store(hosts: Hosts, store: Host, address: Address) -> None:
    unmoved = store.saved("port") == address.port
    store.set(
        public_url=address.url,
        replay_port=(unmoved and store.get("replay_port")) or address.port - 1,
        core_urls=store.get("core_urls") or [hosts.settings().url],
    )


def issue_replica(hosts: Hosts, name: str, url: str, papers: Papers) -> None:
    address = Address.parse(url, 8082)
    if not (primaries := hosts.primaries()):
        raise NotFound("Issue the store first, with `harvestry hosts issue store`.")
    found = [each for each in hosts.of("store", _checked(name)) if each not in primaries]
    if not found and name in primaries[0].get("replicas", {}):
        raise Conflict(f"The store has a replica called {name} already. Choose another name.")
    replica = found[0] if found else hosts.add("store", name)
    replica.set(
        secret=replica.get("secret") or new_secret(),
        replica_secret=replica.get("replica_secret") or new_secret(),
    )
    certify(hosts, [replica], address, papers)
    _set_up_store(hosts, replica, address)
    spread_trust(hosts, papers)
    for store in primaries:
        table = store.values.setdefault("replicas", tomlkit.table(is_super_table=True))
        entry = table.setdefault(name, tomlkit.table())
        entry.update(adapter="store", url=address.url, authority=store.get("tls_authority"))
        entry.setdefault("secret", replica.get("replica_secret"))
    _finish(hosts, Holder.REPLICA, replica, address)


def issue_agent(hosts: Hosts, name: str, url: str, papers: Papers) -> None:
    address, settings = Address.parse(url, 8083), hosts.settings()
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,59}", name) or name == "authority.key":
        raise Invalid("An agent's name has up to 60 letters, digits, dots, dashes or underscores.")
    key_for_secrets(settings)
    with hosts.writing() as session:
        known = secrets_of(session, settings, name)
    copies = hosts.of("agent", name) or [hosts.add("agent", name)]
    if known.revoked or not copies[0].get("secret"):
        give_new_secret(copies, known.in_use)
    certify(hosts, copies, address, papers)
    for agent in copies:
        agent.set(name=name, public_url=address.url, core_url=agent.get("core_url") or settings.url)
    spread_trust(hosts, papers)
    changed = hosts.save(*copies)
    with hosts.writing() as session:
        admit(session, OPERATOR, settings, name, copies[0].get("secret"))
    hosts.record(Holder.AGENT, name, "issue_host", f"Issued the agent {name}, at {address.url}.")
    tell_of(changed)
    if not settings.url.startswith("https:"):
        print(f"The core is at {settings.url}, without TLS. `harvestry hosts issue core` changes that.")


def _checked(name: str) -> str:
    if name == "primary" or not re.fullmatch("[a-z0-9][a-z0-9_-]{0,39}", name):
        raise Invalid(
            "Give a name of up to 40 small letters, digits, dashes or underscores, and not primary."
        )
    return name


def _finish(hosts: Hosts, holder: Holder, host: Host, address: Address) -> None:
    changed = hosts.save(host)
    hosts.record(holder, host.name, "issue_host", f"Issued {host.name}, a {holder} at {address.url}.")
    tell_of(changed)
