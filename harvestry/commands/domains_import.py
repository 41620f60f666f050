"""`harvestry domains import`. It acts as the administrator, on the installation's database."""

import gc
import json
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from core_server.accounts.services import user_of
from core_server.authority import InAgency, Privilege
from core_server.database import Database
from core_server.domain_lists.applying import compare, summary
from core_server.domain_lists.reading import DomainList, read_list
from core_server.domain_lists.running import DOMAINS_AT_A_TIME, READING_SHARE, Run, require_names
from core_server.domain_lists.services import begin_by_command
from core_server.domains.opt_outs import checked_opt_out
from core_server.domains.seeds import usual_seeds
from core_server.paging import batches
from harvestry.commands.as_admin import VIA, administrator, database_at
from harvestry_common.errors import Invalid
from harvestry_common.wording import counted


def run(
    file: Path,
    data: Path,
    config: Path | None,
    *,
    dry_run: bool,
    as_json: bool,
    column: str,
    sheet: str,
    opt_out: str | None,
) -> None:
    # Else the collector would go through all the libraries again after every few batches.
    gc.freeze()
    with ExitStack() as stack:
        source, show = stack.enter_context(_opened(file)), stack.enter_context(_bar())
        try:
            found = stack.enter_context(
                read_list(source, column, sheet, lambda share: show(share * READING_SHARE))
            )
        except Invalid as error:
            if error.field in ("column", "sheet"):
                raise Invalid(f"{error} The option is --{error.field}.") from None
            raise
        _report_reading(found)
        require_names(found)
        database = stack.enter_context(database_at(data, config))
        counts = _import(database, found, file.name, opt_out, dry_run, show)
        show(1)
        print(summary(counts, opting_out=opt_out is not None, done=not dry_run), file=sys.stderr)
        if as_json:
            _print_json(found, counts)


def _import(
    database: Database,
    found: DomainList,
    file_name: str,
    opt_out: str | None,
    dry_run: bool,
    show: Callable[[float], object],
) -> Counter[str]:
    with database.reading() as session:
        actor = administrator(session)
        agency_id = user_of(session, actor).agency_id
        actor.require(Privilege.MANAGE_DOMAINS, over=InAgency(agency_id))
        if opt_out is not None:
            checked_opt_out(session, actor, agency_id, opt_out, None)
    if dry_run:
        counts = Counter(found.counts)
        for listed in batches(found.domains(), DOMAINS_AT_A_TIME):
            with database.reading() as session:
                counts.update(compare(session, agency_id, listed, opting_out=bool(opt_out)).counts)
        return counts
    with database.writing() as session:
        lease = begin_by_command(session, actor, agency_id, file_name, (opt_out, None) if opt_out else None)
    return Counter(Run(database, *lease, via=VIA).go_through(found, show).counts)


@contextmanager
def _opened(file: Path) -> Iterator[IO[bytes]]:
    with file.open("rb") as source:
        if source.seekable():
            yield source
            return
        with TemporaryFile() as copy:
            shutil.copyfileobj(source, copy)
            yield copy


@contextmanager
def _bar() -> Iterator[Callable[[float], object]]:
    if not sys.stderr.isatty():
        yield float
        return
    from rich import progress as bars
    from rich.console import Console

    columns = bars.TextColumn("Importing"), bars.BarColumn(), bars.TaskProgressColumn()
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=1)
        yield lambda share: bar.update(task, completed=share) if share < 1 else bar.stop()


def _report_reading(found: DomainList) -> None:
    for note in found.notes:
        print(f"Note: {note}", file=sys.stderr)
    if count := found.counts["subdomains"]:
        print(f"Note: {counted(count, 'subdomain')} taken for the registered domain.", file=sys.stderr)
    for some in batches(found.refusals()):
        print("\n".join(f"Line {line}, “{text}”: {reason}" for line, text, reason in some), file=sys.stderr)


def _print_json(found: DomainList, counts: Counter[str]) -> None:
    """An item at a time, since there may be millions."""
    lists = {
        "refused": (each._asdict() for each in found.refusals()),
        "domains": (
            {"name": name, "seeds": seeds or usual_seeds(name)} for name, seeds, _ in found.domains()
        ),
    }
    figures = {name: counts[name] for name in ("added", "already_there", "duplicates", "opted_out")}
    sys.stdout.write(json.dumps(figures).removesuffix("}"))
    for name, items in lists.items():
        sys.stdout.write(f',\n"{name}": [')
        sys.stdout.writelines(f"{',' if at else ''}\n  {json.dumps(each)}" for at, each in enumerate(items))
        sys.stdout.write("\n]")
    print("}")
