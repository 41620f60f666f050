"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_DATA = Path("harvestry-data")
USUAL_PORT = 8080

Data = Annotated[Path, typer.Option(metavar="DIR", help="The installation's folder.")]
NewData = Annotated[Path, typer.Option(metavar="DIR", help="The installation's folder, made if need be.")]
CoreConfig = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The settings of a core that runs alone.")
]
FirstPort = Annotated[
    int,
    typer.Option(
        metavar="N", min=1, max=65532, help="The core's port. Replay, store and agent take the next three."
    ),
]
Port = Annotated[int, typer.Option(metavar="N", min=1, max=65532, help="As given to `harvestry up`.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Check the file, and import nothing.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def group(purpose: str) -> typer.Typer:
    return typer.Typer(help=purpose, no_args_is_help=True, rich_markup_mode=None)
