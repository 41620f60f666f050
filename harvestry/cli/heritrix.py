"""`harvestry heritrix`."""

from pathlib import Path
from typing import Annotated

import typer

from harvestry.cli.options import group

app = group("Work with Heritrix.")


@app.command()
def install(
    version: Annotated[str, typer.Option(metavar="V", help="The tested one, unless another is named.")] = "",
    into: Annotated[
        Path | None, typer.Option(metavar="DIR", help="If not under ~/.local/share/harvestry.")
    ] = None,
    source: Annotated[
        str,
        typer.Option("--from", metavar="FILE_OR_URL", help="A heritrix-V-dist.tar.gz, in place of Maven's."),
    ] = "",
) -> None:
    """Fetch Heritrix with Maven, and put it where this user's agents and crawls find it."""
    from harvest_agent.heritrix.installing import TESTED, install
    from harvest_agent.heritrix.program import find_home

    installed = install(version, into, source)
    print(f"Heritrix {installed.version} is {'now' if installed.is_new else 'already'} in {installed.home}.")
    if installed.version != TESTED:
        print(
            f"Harvestry is tested with {TESTED} alone. Check this one's SHA-256 yourself: {installed.sha256}"
        )
    if (found := find_home()) != installed.home:
        print(f"{found} is found before it. Remove that, or set heritrix_home in the agent's settings.")
    elif installed.is_new:
        print("Restart any running agent. Choose it in a profile, or with --set harvester=heritrix.")
