"""`harvestry hosts rotate` and `revoke`.

Whoever checks a secret learns the new one before anyone uses it. Each stage is read from the files,
so a command that was interrupted can be run again.
"""

from collections.abc import Callable
from pathlib import Path

from core_server.agents import revoking
from core_server.credentials.models import Holder
from core_server.credentials.services import key_for_secrets, secrets_of, take_up_next
from core_server.site_logins.resealing import reseal
from harvestry.hosts.folders import OPERATOR, Host, Hosts, new_secret, tell_of
from harvestry_common.errors import Conflict, NotAuthenticated, NotFound
from harvestry_common.wording import counted
from wsdl.asset_store import ASSET_STORE
from wsdl.client import connect
from wsdl.replica_store import REPLICA_STORE

PREVIOUS_KEPT = 5
PATIENCE = 20
_AGAIN = "Then run this command again."
_FINISH = "When all have restarted, run this command with --finish."


def give_new_secret(copies: list[Host], in_use: str) -> None:
    """The earlier ones still open the logins of the harvests that the agent holds."""
    earlier = [in_use, copies[0].get("secret"), *copies[0].get("previous_secrets", [])]
    kept, secret = list(dict.fromkeys(filter(None, earlier)))[:PREVIOUS_KEPT], new_secret()
    for agent in copies:
        agent.set(secret=secret, previous_secrets=kept or None)


def rotate_agent(hosts: Hosts, name: str, *, finish: bool) -> None:
    settings = hosts.settings()
    with hosts.writing() as session:
        if finish:
            ended = take_up_next(session, OPERATOR, name)
            print(f"The old secret of {name} is now refused." if ended else f"{name} has no second secret.")
            return
        known = secrets_of(session, settings, name)
    if known.revoked:
        raise Conflict(f"The secret of {name} was revoked. `harvestry hosts issue agent` gives it a new one.")
    if not (copies := hosts.of("agent", name)):
        raise _not_here(hosts, f"the agent {name}", Path(name, "agent.toml"))
    key_for_secrets(settings)
    if copies[0].get("secret") == known.in_use:
        give_new_secret(copies, known.in_use)
    hosts.save()
    with hosts.writing() as session:
        revoking.admit(session, OPERATOR, settings, name, copies[0].get("secret"))
    tell_of(copies)
    print("Its old secret works until it starts with the new one.")


def revoke(hosts: Hosts, name: str, reason: str) -> None:
    if not hosts.of("agent", name) and any(each.name == name for each in hosts.all):
        raise Conflict(f"{name} is not an agent. To end a store's secret, use `harvestry hosts rotate`.")
    with hosts.writing() as session:
        revoking.revoke(session, OPERATOR, hosts.settings(), name, reason)
    print(
        f"Every core now refuses {name}. Move its harvests from its page under Agents, and stop it.\n"
        "Its tickets, for the results that it had begun, last until you rotate the store's secret."
    )


def rotate_store(hosts: Hosts, *, finish: bool) -> None:
    if not (stores := hosts.primaries()):
        raise _not_here(hosts, "the store", Path("store", "store.toml"))
    settings, cores = hosts.settings(), hosts.of("core")
    hosts.core.require_in_file("store_secret")
    # `harvestry up` restarts both at once.
    together = not stores[0].carried and "store_url" not in settings.model_fields_set

    def switch(secret: str) -> None:
        if not together:
            connect(
                ASSET_STORE,
                settings.store_url,
                "core",
                secret,
                authority=settings.tls_authority,
                patience=PATIENCE,
                installation=settings.installation,
            ).free_space()
        for core in cores:
            core.set(store_secret=secret)

    used = {core.get("store_secret") for core in cores}
    _advance(hosts, Holder.STORE, stores, "secret", used, switch, finish=finish, together=together)


def rotate_replica(hosts: Hosts, name: str, *, finish: bool) -> None:
    stores = [each for each in hosts.primaries() if "secret" in each.get("replicas", {}).get(name, {})]
    if not stores:
        raise NotFound(f"The store's settings here have no other store as a replica called {name}.")
    if not (replicas := [each for each in hosts.of("store", name) if each.get("replica_secret")]):
        raise _not_here(hosts, f"the replica {name}", Path(name, "store.toml"))
    entry = stores[0].get("replicas")[name]

    def switch(secret: str) -> None:
        authority = stores[0].path.parent / entry["authority"] if "authority" in entry else None
        url = entry["url"].rstrip("/")
        connect(
            REPLICA_STORE, url, "primary", secret, authority=authority, patience=PATIENCE
        ).describe_replica()
        for store in stores:
            store.values["replicas"][name]["secret"] = secret

    used = {store.get("replicas")[name]["secret"] for store in stores}
    _advance(hosts, Holder.REPLICA, replicas, "replica_secret", used, switch, finish=finish)


def _advance(
    hosts: Hosts,
    holder: Holder,
    copies: list[Host],
    setting: str,
    used: set[str],
    switch: Callable[[str], None],
    *,
    finish: bool,
    together: bool = False,
) -> None:
    """`switch` tries the new secret on the service, and then gives it to the callers."""
    previous, name = f"previous_{setting}", copies[-1].name
    secret, begun = copies[0].get(setting), copies[0].get(previous)
    if finish:
        if not begun or used != {secret}:
            raise Conflict("No new secret is in use yet. Run this command without --finish.")
        for each in copies:
            each.set(**{previous: None})
        done, then = "Withdrew the old secret", "The old secret is refused from then on."
    elif not begun:
        fresh = new_secret()
        for each in copies:
            each.set(**{previous: secret, setting: fresh})
        if together:
            switch(fresh)
        done, then = "Made a new secret", _FINISH if together else f"It will accept both secrets. {_AGAIN}"
    elif used == {secret}:
        print(f"The new secret has been handed out. {_FINISH}")
        return
    else:
        try:
            switch(secret)
        except NotAuthenticated:
            raise Conflict(
                f"The {holder} does not have its new secret yet. Restart it with {copies[-1].path}. {_AGAIN}"
            ) from None
        for each in copies:
            each.set(**{previous: begun, setting: secret})
        done, then = "Handed out the new secret", _FINISH
    changed = hosts.save(*copies)
    hosts.record(holder, name, "rotate_secret", f"{done} for the {holder} called {name}.")
    tell_of(changed)
    print(then)


def rotate_logins(hosts: Hosts, *, finish: bool) -> None:
    first, cores = hosts.core, hosts.of("core")
    secret, coming = first.get("logins_secret"), first.get("next_logins_secret")
    changes: dict[str, str | None]
    if finish:
        if not first.get("previous_logins_secret"):
            raise Conflict("No new secret is in use yet. Run this command without --finish.")
        with hosts.writing() as session:
            done, unreadable = reseal(session, OPERATOR, hosts.settings())
        print(f"Encrypted {counted(done, 'record')} under the new secret.")
        if unreadable:
            print(f"{counted(unreadable, 'record')} opened with neither secret, and must be made again.")
        changes, then = {"previous_logins_secret": None}, "Earlier backups still need the old secret."
    elif first.get("previous_logins_secret"):
        print(f"The new secret has been handed out. {_FINISH}")
        return
    elif coming:
        changes = {"logins_secret": coming, "previous_logins_secret": secret, "next_logins_secret": None}
        then = _FINISH
    elif hosts.settings().logins_secret:
        first.require_in_file("logins_secret")
        changes, then = (
            {"next_logins_secret": new_secret()},
            "When all have restarted, run this command again.",
        )
    else:
        changes, then = {"logins_secret": new_secret()}, "There was no logins_secret, so that is all."
    for core in cores:
        core.set(**changes)
    # The stage is read from the first core's file, so that one comes last.
    changed = hosts.save(*reversed(cores))
    if not finish:
        hosts.record(Holder.CORE, "core", "rotate_secret", f"Set {next(iter(changes))} for every core.")
    tell_of(changed)
    print(then)


def _not_here(hosts: Hosts, whose: str, place: Path) -> NotFound:
    return NotFound(
        f"The settings of {whose} are not here. Copy them to {hosts.folder / place}, and run this again."
    )
