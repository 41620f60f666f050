"""`harvestry doctor`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from harvestry.cli.options import DEFAULT_DATA


def doctor(
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The installation's folder, if not harvestry-data.")
    ] = None,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The settings of a core, store or agent that runs alone."),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, max=65532, help="The --port of `harvestry up`, if not its last one."
        ),
    ] = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", min=1, max=86400, help="How long each check may take.")
    ] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
) -> None:
    """Check the database, disks, clocks, certificates, services and programs, and say how to fix each.

    It changes nothing. Run it as the services' user. It exits with 1 if it finds a problem.
    """
    if config and (data or port):
        raise typer.BadParameter("it goes with neither --data nor --port.", param_hint="--config")
    from harvestry.doctor import configs, findings, report

    # Whatever the code under examination would log is in the findings.
    logging.disable()
    try:
        folder = data or DEFAULT_DATA
        host = configs.one_service(config) if config else configs.installation(folder, port, timeout)
        found = findings.examine(report.checks_for(host), timeout)
    finally:
        logging.disable(logging.NOTSET)
    print(report.as_json(found) if as_json else report.as_text(found))
    if report.worst(found) is findings.Level.PROBLEM:
        raise typer.Exit(1)
