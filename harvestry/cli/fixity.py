"""`harvestry audit` and `harvestry attic`."""

from typing import Annotated

import typer

from harvestry.cli.options import DEFAULT_DATA, USUAL_PORT, CoreConfig, Data, Port

Replica = Annotated[str, typer.Option(metavar="NAME", help="Only this replica, or `primary`.")]


def audit(
    replica: Replica = "",
    result: Annotated[
        str,
        typer.Option(metavar="ID", help="Only this result: its UUID, HARVEST/NUMBER, or HARVEST for all."),
    ] = "",
    wait: Annotated[bool, typer.Option(help="Follow the audit to its end, and report.")] = True,
    patience: Annotated[
        int, typer.Option(metavar="SECONDS", min=0, help="How long to wait for a place that is down.")
    ] = 60,
    data: Data = DEFAULT_DATA,
    port: Port = USUAL_PORT,
    config: CoreConfig = None,
) -> None:
    """Read stored files again, and mend the bad copies. The store must be running.

    It exits with 0 if all is sound, 3 if all the damage found was mended, 4 if damage is left, and 5 if
    something could not be read. Run again after an interruption, it continues.
    """
    from harvestry.commands import fixity

    raise typer.Exit(fixity.audit((data, port, config), replica, result, wait=wait, patience=patience))


def attic(
    replica: Replica = "",
    empty: Annotated[bool, typer.Option("--empty", help="Remove them for good.")] = False,
    data: Data = DEFAULT_DATA,
    port: Port = USUAL_PORT,
    config: CoreConfig = None,
) -> None:
    """List the bad copies that were replaced. The store must be running."""
    from harvestry.commands import fixity

    raise typer.Exit(fixity.attic((data, port, config), replica, empty=empty))
