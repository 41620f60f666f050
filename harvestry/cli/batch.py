"""`harvestry batch`."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from harvestry.cli.options import DEFAULT_DATA, USUAL_PORT, CoreConfig, Data, Port, group

app = group("Run a job over many WARC and ARC files.")

Number = Annotated[int, typer.Argument(metavar="NUMBER", min=1, max=10**9, help="The run's.")]
Out = Annotated[Path | None, typer.Option(metavar="FILE", help="In place of standard output.")]
Named = Annotated[str, typer.Option(metavar="NAME", help="Its number or name.")]
NoWait = Annotated[bool, typer.Option("--no-wait", help="Print the run's number, and leave it to the core.")]


def _day(flag: str) -> object:
    return typer.Option(flag, metavar="DAY", formats=["%Y-%m-%d"], help="Such as 2031-04-25, inclusive.")


@app.command()
def jobs(config: CoreConfig = None) -> None:
    """List the jobs that are installed here, or with --config on that core's store, and their parameters."""
    from harvestry.commands import batch, batch_files

    batch_files.print_jobs(batch.jobs_of_store(config) if config else None)


@app.command()
def run(
    job: Annotated[str, typer.Argument(metavar="JOB", help="As `harvestry batch jobs` names it.")],
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE...]", help="Loose files, or folders of them.")
    ] = None,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="One of the job's parameters.")
    ] = None,
    out: Out = None,
    names: Annotated[
        str, typer.Option(metavar="PATTERN", help="Only files named so, as in '*.arc.gz'.")
    ] = "",
    harvest: Annotated[list[str] | None, typer.Option(metavar="NUMBER", help="It may be repeated.")] = None,
    target: Named = "",
    group: Named = "",
    snapshot: Named = "",
    first_day: Annotated[datetime | None, _day("--from")] = None,
    last_day: Annotated[datetime | None, _day("--until")] = None,
    endorsed: Annotated[
        bool, typer.Option("--endorsed", help="Only endorsed results, without pruned captures.")
    ] = False,
    everything: Annotated[bool, typer.Option("--all", help="Every harvest of the installation.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count the files.")] = False,
    no_wait: NoWait = False,
    processes: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=256, help="For loose files. One for each CPU.")
    ] = None,
    time_limit: Annotated[
        str, typer.Option(metavar="TIME", help="For each loose file. 2h; 0 for none.")
    ] = "",
    data: Data = DEFAULT_DATA,
    port: Port = USUAL_PORT,
    config: CoreConfig = None,
) -> None:
    """Run a job over the files given, or over the harvests chosen of a running installation.

    Files that fail are named on standard error, and make the exit status 1. The output has the rest.
    """
    from harvestry.commands import batch_files
    from harvestry_common.errors import Invalid

    order = batch_files.order_for(job, assignments or [], names)
    chooses = any((harvest, target, group, snapshot, first_day, last_day, endorsed, everything))
    if bool(files) == chooses:
        raise Invalid(
            "Give either files, or a choice of harvests: --harvest, --target, --group, --snapshot, --from, "
            "--until, --endorsed or --all."
        )
    if no_wait and (files or out):
        raise Invalid("--no-wait is for an installation's harvests, and goes without --out.")
    batch_files.check_out(out, files or [])
    if files:
        raise typer.Exit(batch_files.run(order, files, out, processes, time_limit, dry_run=dry_run))
    if processes or time_limit:
        raise Invalid("--processes and --time-limit are for loose files. The store has its own settings.")
    from core_server.batch.choosing import Choice
    from harvestry.commands import batch

    choice = Choice(
        harvests=" ".join(harvest or ()),
        target=target,
        group=group,
        snapshot=snapshot,
        first_day=first_day.date() if first_day else None,
        last_day=last_day.date() if last_day else None,
        endorsed=endorsed,
    )
    raise typer.Exit(batch.run((data, port, config), order, choice, out, dry_run=dry_run, waits=not no_wait))


@app.command()
def status(
    number: Annotated[int | None, typer.Argument(metavar="[NUMBER]", min=1, max=10**9)] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print its figures.")] = False,
    data: Data = DEFAULT_DATA,
    port: Port = USUAL_PORT,
    config: CoreConfig = None,
) -> None:
    """Say how far a run has got and which files failed, or list the latest 50."""
    from harvestry.commands import batch

    batch.status((data, port, config), number, as_json=as_json)


@app.command()
def output(
    number: Number,
    out: Out = None,
    data: Data = DEFAULT_DATA,
    port: Port = USUAL_PORT,
    config: CoreConfig = None,
) -> None:
    """Wait for a run to end, and give its output."""
    from harvestry.commands import batch, batch_files

    batch_files.check_out(out, [])
    raise typer.Exit(batch.output((data, port, config), number, out))


def _order(name: str) -> Callable[..., None]:
    def give(
        number: Number, data: Data = DEFAULT_DATA, port: Port = USUAL_PORT, config: CoreConfig = None
    ) -> None:
        from harvestry.commands import batch

        batch.steer((data, port, config), number, name)

    return give


for _name, _help in {
    "cancel": "Stop a run. What it has done is kept.",
    "retry": "Run the files again that failed, or that a cancelled run had not reached.",
    "delete": "Delete a run and its output.",
}.items():
    app.command(_name, help=_help)(_order(_name))
