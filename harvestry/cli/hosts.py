"""`harvestry hosts`."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harvestry.cli.options import DEFAULT_DATA, Json, group

if TYPE_CHECKING:
    from harvestry.hosts.folders import Hosts

app = group("Set up services on separate machines. Run it on the first core's.")
issue = group("Write a service's settings, secret, key and certificate.")
rotate = group("Replace a secret, with no moment at which calls are refused.")
app.add_typer(issue, name="issue")
app.add_typer(rotate, name="rotate")

Data = Annotated[Path, typer.Option(metavar="DIR", help="The folder with core.toml and hosts/.")]
Config = Annotated[Path | None, typer.Option(metavar="FILE", help="The core's settings, in place of --data.")]
Name = Annotated[str, typer.Argument(metavar="NAME")]
Url = Annotated[str, typer.Option("--url", metavar="URL", help="Where it listens, as https://HOST:PORT.")]
Certificate = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A certificate of your own for it, with its chain, in PEM."),
]
Key = Annotated[Path | None, typer.Option(metavar="FILE", help="That certificate's key.")]
Authority = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="The authority of that certificate or of a proxy's, if not a public one."
    ),
]
Finish = Annotated[bool, typer.Option("--finish", help="End the overlap, so that the old secret is refused.")]


def _hosts(data: Path, config: Path | None, *, may_be_new: bool = False) -> AbstractContextManager["Hosts"]:
    from harvestry.hosts.folders import hosts_of

    return hosts_of((config or data / "core.toml").absolute(), may_be_new=may_be_new)


@issue.command("core")
def issue_core(
    url: Url,
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="For a core on another machine.")
    ] = None,
    public_url: Annotated[str, typer.Option(metavar="URL", help="The cores' address at a proxy.")] = "",
    readers_url: Annotated[
        str, typer.Option(metavar="URL", help="The readers' site's address at a proxy.")
    ] = "",
    proxy: Annotated[
        list[str] | None,
        typer.Option(metavar="CIDR", help="Where that proxy calls from, if not 127.0.0.1. May be repeated."),
    ] = None,
    database: Annotated[str, typer.Option(metavar="URL", help="A new installation's database server.")] = "",
    installation: Annotated[str, typer.Option(metavar="TEXT", help="A new installation's name.")] = "",
    certificate: Certificate = None,
    key: Key = None,
    authority: Authority = None,
    data: Data = DEFAULT_DATA,
    config: Config = None,
) -> None:
    """The core on this machine, which begins an installation. With a name, a further core."""
    from harvestry.hosts import issuing, trusting

    options = issuing.CoreOptions(public_url, readers_url, tuple(proxy or ()), database, installation)
    with _hosts(data, config, may_be_new=name is None) as hosts:
        issuing.issue_core(hosts, name, url, options, trusting.Papers(certificate, key, authority))


@issue.command("store")
def issue_store(
    url: Url,
    name: Annotated[str, typer.Argument(metavar="[NAME]", help="Of its folder. The default is store.")] = "",
    replay_url: Annotated[str, typer.Option(metavar="URL", help="Replay's address at a proxy.")] = "",
    certificate: Certificate = None,
    key: Key = None,
    authority: Authority = None,
    data: Data = DEFAULT_DATA,
    config: Config = None,
) -> None:
    """The store. Replay listens on the port before its own."""
    from harvestry.hosts import issuing, trusting

    with _hosts(data, config) as hosts:
        issuing.issue_store(hosts, name, url, replay_url, trusting.Papers(certificate, key, authority))


@issue.command("agent")
def issue_agent(
    name: Name,
    url: Url,
    certificate: Certificate = None,
    key: Key = None,
    authority: Authority = None,
    data: Data = DEFAULT_DATA,
    config: Config = None,
) -> None:
    """An agent. Running cores accept it at once."""
    from harvestry.hosts import issuing, trusting

    with _hosts(data, config) as hosts:
        issuing.issue_agent(hosts, name, url, trusting.Papers(certificate, key, authority))


@issue.command("replica")
def issue_replica(
    name: Name,
    url: Url,
    certificate: Certificate = None,
    key: Key = None,
    authority: Authority = None,
    data: Data = DEFAULT_DATA,
    config: Config = None,
) -> None:
    """A second store, which keeps copies for the first."""
    from harvestry.hosts import issuing, trusting

    with _hosts(data, config) as hosts:
        issuing.issue_replica(hosts, name, url, trusting.Papers(certificate, key, authority))


@app.command("list")
def list_hosts(
    as_json: Json = False,
    data: Data = DEFAULT_DATA,
    config: Config = None,
) -> None:
    """Show each service, how its secret stands, and when its certificate expires."""
    from harvestry.hosts import listing

    with _hosts(data, config) as hosts:
        listing.show(hosts, as_json=as_json)


@rotate.command("agent")
def rotate_agent(
    name: Name, finish: Finish = False, data: Data = DEFAULT_DATA, config: Config = None
) -> None:
    """An agent's. The overlap ends by itself when the agent starts with the new one."""
    from harvestry.hosts import rotating

    with _hosts(data, config) as hosts:
        rotating.rotate_agent(hosts, name, finish=finish)


@rotate.command("store")
def rotate_store(finish: Finish = False, data: Data = DEFAULT_DATA, config: Config = None) -> None:
    """The store's, which signs tickets and grants too. Each run does one stage, and says what comes next."""
    from harvestry.hosts import rotating

    with _hosts(data, config) as hosts:
        rotating.rotate_store(hosts, finish=finish)


@rotate.command("replica")
def rotate_replica(
    name: Name, finish: Finish = False, data: Data = DEFAULT_DATA, config: Config = None
) -> None:
    """A replica's. Each run does one stage, and says what comes next."""
    from harvestry.hosts import rotating

    with _hosts(data, config) as hosts:
        rotating.rotate_replica(hosts, name, finish=finish)


@rotate.command("logins")
def rotate_logins(finish: Finish = False, data: Data = DEFAULT_DATA, config: Config = None) -> None:
    """The key to site logins and agents' secrets. Each run does one stage, and says what comes next."""
    from harvestry.hosts import rotating

    with _hosts(data, config) as hosts:
        rotating.rotate_logins(hosts, finish=finish)


@app.command()
def revoke(
    name: Name,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Shown with the agent and its harvests.")] = "",
    data: Data = DEFAULT_DATA,
    config: Config = None,
) -> None:
    """Have every core refuse an agent, at once and without a restart."""
    from harvestry.hosts import rotating

    with _hosts(data, config) as hosts:
        rotating.revoke(hosts, name, reason)


@app.command()
def renew(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="The default is all.")
    ] = None,
    data: Data = DEFAULT_DATA,
    config: Config = None,
) -> None:
    """Renew certificates from the installation's own authority."""
    from harvestry.hosts import trusting

    with _hosts(data, config) as hosts:
        trusting.renew(hosts, names or [])
