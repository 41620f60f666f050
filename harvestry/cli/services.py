"""`harvestry up`, `core`, `agent`, `store` and `reset-password`."""

from pathlib import Path
from typing import Annotated

import typer

from harvestry.cli.options import DEFAULT_DATA, USUAL_PORT, CoreConfig, Data, FirstPort, NewData
from harvestry_common.memory import collect_garbage_seldom

Config = Annotated[Path, typer.Option(metavar="FILE", help="The service's settings, in TOML.")]


def up(
    data: NewData = DEFAULT_DATA,
    port: FirstPort = USUAL_PORT,
    allow_network: Annotated[
        list[str] | None,
        typer.Option(metavar="CIDR", help="Let harvests reach this private network. May be repeated."),
    ] = None,
    readers_port: Annotated[
        int | None,
        typer.Option(
            min=1, max=65535, metavar="N", help="Also serve the readers' site, alone, on this port."
        ),
    ] = None,
) -> None:
    """Run and supervise all three services."""
    collect_garbage_seldom()
    from harvestry.commands import up

    up.run(data, port, allow_network or [], readers_port)


def core(config: Config) -> None:
    """Run the core: pages, scheduler and robots."""
    collect_garbage_seldom()
    from harvestry.commands import core

    core.run(config)


def agent(config: Config) -> None:
    """Run a harvest agent."""
    collect_garbage_seldom()
    from harvestry.commands import agent

    agent.run(config)


def store(config: Config) -> None:
    """Run the digital asset store and its replay."""
    collect_garbage_seldom()
    from harvestry.commands import store

    store.run(config)


def reset_password(
    user: Annotated[str, typer.Argument()] = "admin", data: Data = DEFAULT_DATA, config: CoreConfig = None
) -> None:
    """Give a user a new password, random unless HARVESTRY_ADMIN_PASSWORD is set."""
    from harvestry.commands import reset_password

    reset_password.run(user, config or data / "core.toml")
