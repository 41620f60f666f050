"""`harvestry import` and `harvestry reindex`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated
from uuid import UUID

import typer

from harvestry.cli.options import DEFAULT_DATA, USUAL_PORT, CoreConfig, Data, NewData

app = typer.Typer(rich_markup_mode=None)


class Damaged(StrEnum):
    STOP = "stop"
    KEEP = "keep"
    LEAVE_OUT = "leave-out"


@app.command("import")
def import_archives(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PATH...", help="ARC, WARC and WACZ files, and folders of them."),
    ] = None,
    result: Annotated[
        UUID | None,
        typer.Option(metavar="ID", help="In place of paths: a result that a restored database lacks."),
    ] = None,
    target: Annotated[str, typer.Option(metavar="NAME", help="An existing target, by name or number.")] = "",
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="For a new target.")] = "",
    seeds: Annotated[
        list[str] | None, typer.Option("--seed", metavar="URL", help="In place of those proposed.")
    ] = None,
    origin: Annotated[
        str, typer.Option(metavar="TEXT", help="Where the files come from. By default, their paths.")
    ] = "",
    basis: Annotated[
        str, typer.Option(metavar="TEXT", help="The right to hold them, such as a deed of gift.")
    ] = "",
    damaged: Annotated[Damaged, typer.Option(help="What to do if any file is damaged.")] = Damaged.STOP,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the files, and change nothing.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the outcome as JSON.")] = False,
    data: NewData = DEFAULT_DATA,
    port: Annotated[int, typer.Option(metavar="N", min=1, max=65532, help="The core's port.")] = USUAL_PORT,
    config: CoreConfig = None,
) -> None:
    """Make one harvest of existing ARC, WARC and WACZ files.

    Each damaged file is named with its fault and offset. Files that were imported before are left out.
    Run again after an interruption, it continues.
    """
    from harvestry.commands import import_archives, importer

    request = importer.Request(paths or [], target, name, seeds, origin, basis, damaged)
    import_archives.run(request, result, data, port, config, dry_run=dry_run, as_json=as_json)


@app.command()
def reindex(
    results: Annotated[
        list[UUID] | None,
        typer.Argument(metavar="[RESULT]...", help="Only these, by their ids in the store."),
    ] = None,
    only_damaged: Annotated[
        bool, typer.Option("--only-damaged", help="Leave the indexes that are present and sound.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each result.")] = False,
    data: Data = DEFAULT_DATA,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The settings of a store that runs alone.")
    ] = None,
) -> None:
    """Rebuild every index from the stored files: catalogues, digests, inspections and damaged CDXJ.

    The store may be running or stopped. A result that fails is named, and the others go on.
    """
    from harvestry.commands import reindex

    reindex.run(data, config, results or [], only_damaged=only_damaged, as_json=as_json)
