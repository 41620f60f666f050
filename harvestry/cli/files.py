"""`harvestry index`, `validate`, `replay` and `wacz`, which need no installation."""

from pathlib import Path
from typing import Annotated

import typer

Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help="ARC or WARC files, plain or gzipped.")]


def index(files: Files) -> None:
    """Print a sorted CDXJ index."""
    from harvestry.commands import index

    index.run(files)


def validate(files: Files) -> None:
    """Check structure and digests, naming the file and offset of each fault."""
    from harvestry.commands import validate

    validate.run(files)


def replay(
    files: Files,
    port: Annotated[int, typer.Option(metavar="N", min=1, max=65535)] = 8081,
    proxy_port: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=65535, help="Also serve them unrewritten, as an HTTP proxy."),
    ] = None,
) -> None:
    """Serve the files' captures at /TIMESTAMP/URL, and to pywb at /cdx."""
    from harvestry.commands import replay

    replay.run(files, port, proxy_port)


def wacz(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="WARC files, plain or gzipped.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The new file, such as site.wacz.")],
    title: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What viewers call it. If left out, the file's name.")
    ] = None,
) -> None:
    """Pack WARC files as a WACZ, which ReplayWeb.page opens.

    If they hold revisits, also name the files of the harvests that those refer to.
    """
    from harvestry.commands import wacz

    wacz.run(files, out, title)
