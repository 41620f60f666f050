"""`harvestry batch` over loose files, which needs no installation, and what it shares with the other kind."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from digital_asset_store.batch.disk import Disk
from digital_asset_store.batch.installed import check_order, installed_jobs, is_named
from digital_asset_store.batch.ledger import File, Ledger
from digital_asset_store.batch.running import LocalPool, carry_on
from digital_asset_store.batch.settings import BatchSettings
from harvestry.commands.archive_files import checked
from harvestry_common import wording
from harvestry_common.amounts import Seconds
from harvestry_common.errors import Invalid
from harvestry_common.files import blocks_of, replacing
from harvestry_common.leavings import scratch_folder
from wsdl.batch import Argument, BatchFailure, BatchOrder, InstalledJob

_SUFFIXES = (".warc", ".warc.gz", ".arc", ".arc.gz")


def print_jobs(jobs: list[InstalledJob] | None) -> None:
    for job in installed_jobs() if jobs is None else jobs:
        print(f"{job.name}: {job.title}\n    {job.trouble or job.description}")
        for each in job.parameters:
            notes = [f"{each.label}.", each.help, "Required." if each.required else ""]
            notes.append(each.default and f"Default: {each.default}.")
            print(
                f"    --set {each.name}={'|'.join(each.choices) or 'TEXT'}  {' '.join(filter(None, notes))}"
            )


def order_for(job: str, assignments: list[str], names: str) -> BatchOrder:
    for each in assignments:
        if "=" not in each:
            raise Invalid(f"--set takes KEY=VALUE, such as pattern=.pdf, and not {each!r}.")
    values = dict(each.split("=", 1) for each in assignments)
    return BatchOrder(job, [Argument(name.strip(), value) for name, value in values.items()], names)


def check_out(out: Path | None, files: list[Path]) -> None:
    """Before the work, which may take days."""
    if out is None:
        return
    if out.name.lower().endswith(_SUFFIXES) or out.resolve() in (each.resolve() for each in files):
        raise Invalid(f"The output would take the place of {out}. Give --out another name.")
    if (out.exists() and not out.is_file()) or not os.access(out.parent, os.W_OK | os.X_OK):
        raise Invalid(f"{out} cannot be written. Give --out the name of a file in a folder that exists.")


def run(
    order: BatchOrder,
    given: list[Path],
    out: Path | None,
    processes: int | None,
    limit: str,
    *,
    dry_run: bool,
) -> int:
    check_order(order)
    seconds = _seconds(limit) if limit else BatchSettings().time_limit
    paths = [each for each in checked(list(_within(given))) if is_named(each.name, order.names)]
    if not paths:
        raise Invalid(f"No file fits. In a folder, their names must end in {', '.join(_SUFFIXES)}.")
    files = [
        File(str(at), _text(it.name), _text(it.parent), it.stat().st_size) for at, it in enumerate(paths)
    ]
    if dry_run:
        print(f"{wording.counted(len(files), 'file')}, {wording.size(sum(each.size for each in files))}.")
        return 0
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with scratch_folder(".harvestry-batch-", out.parent if out else None) as folder:
        ledger = Ledger(folder.absolute())
        ledger.create(order)
        ledger.add(files)
        disk = Disk(ledger.scratch, called=f"The disk of {ledger.folder.parent}")

        def open_pool() -> LocalPool:
            count = processes or os.cpu_count() or 1
            return LocalPool(ledger, disk, lambda file: paths[int(file.place)].absolute(), count)

        with progress_bar(lambda: (ledger.progress().files_done, len(files))):
            carry_on(ledger, disk, open_pool, seconds)
        deliver(blocks_of(ledger.output, 0, ledger.output.stat().st_size), out)
        return report(ledger.failures(0, len(files)))


def _text(path: Path | str) -> str:
    return os.fsencode(path).decode(errors="replace")


def _seconds(typed: str) -> int:
    try:
        return TypeAdapter(Seconds).validate_python(typed)
    except ValidationError:
        raise Invalid(f"--time-limit takes a time such as 30m or 12h, and not {typed!r}.") from None


def _within(given: list[Path]) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise error

    for path in given:
        if not path.is_dir():
            yield path
            continue
        found = (Path(folder, name) for folder, _, names in os.walk(path, onerror=refuse) for name in names)
        yield from sorted(each for each in found if each.name.lower().endswith(_SUFFIXES))


def deliver(blocks: Iterable[bytes], out: Path | None) -> None:
    if out:
        with replacing(out) as file:
            file.writelines(blocks)
    else:
        sys.stdout.buffer.writelines(blocks)
        sys.stdout.buffer.flush()


def described(failure: BatchFailure) -> str:
    offset = "" if failure.offset is None else f", offset {failure.offset}"
    words = f"{failure.name} ({failure.label}){offset}: {failure.message}"
    return "".join(each if each.isprintable() else "?" for each in words)


def report(failures: Iterable[BatchFailure]) -> int:
    """Returns the exit status."""
    count = 0
    for count, failure in enumerate(failures, 1):  # noqa: B007
        print(described(failure), file=sys.stderr)
    if count:
        print(f"{wording.counted(count, 'file')} failed. The output has all that was read.", file=sys.stderr)
    return int(count > 0)


@contextmanager
def progress_bar(look: Callable[[], tuple[int, int]]) -> Iterator[None]:
    """`look` gives the files that are done, and all of them."""
    if not sys.stderr.isatty():
        yield
        return
    from rich import progress as bars
    from rich.console import Console

    ended = threading.Event()
    columns = bars.TextColumn("Files"), bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn()
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None)

        def follow() -> None:
            while not ended.wait(0.5):
                done, total = look()
                bar.update(task, completed=done, total=total or None)

        (thread := threading.Thread(target=follow, daemon=True)).start()
        try:
            yield
        finally:
            ended.set()
            thread.join()
