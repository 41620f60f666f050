"""What `index`, `validate` and `replay` share: checking the files named, and a progress bar over them."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harvestry_common.errors import Invalid, NotFound
from harvestry_common.warc.reader import Progress


def checked(files: list[Path]) -> list[Path]:
    """The files, each once. A wrong name is refused before any work starts."""
    for path in files:
        if path.is_dir():
            raise Invalid(f"{path} is a folder. Name the files in it, as in {path / '*.warc.gz'}.")
        if not path.exists():
            raise NotFound(f"There is no file {path}.")
        if not path.is_file():
            raise Invalid(f"{path} is not an ordinary file. Records are found by offset, so save it first.")
    distinct: dict[Path, Path] = {}
    for path in files:
        distinct.setdefault(path.resolve(), path)
    return list(distinct.values())


@contextmanager
def progress_over(files: list[Path], doing: str) -> Iterator[Progress | None]:
    """The bar goes when all is read, so that it never mixes with what is printed next."""
    if not sys.stderr.isatty():
        yield None
        return
    # Imported late: in a pipeline, Rich would take longer to load than a small file takes to read.
    from rich import progress as bars
    from rich.console import Console

    columns = bars.TextColumn(doing), bars.BarColumn(), bars.DownloadColumn(), bars.TimeRemainingColumn()
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(doing, total=sum(path.stat().st_size for path in files))

        def advance(size: int) -> None:
            bar.advance(task, size)
            if bar.finished:
                bar.stop()

        yield advance
