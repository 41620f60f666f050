"""`harvestry snapshot`."""

from collections.abc import Callable
from typing import Annotated

import typer

from harvestry.cli.options import DEFAULT_DATA, USUAL_PORT, CoreConfig, Data, group

app = group("Harvest all the listed domains, in steps.")

Number = Annotated[int, typer.Argument(metavar="NUMBER", min=1, max=10**9, help="The snapshot's.")]
Documents = Annotated[str, typer.Option(metavar="N", help="From each domain. 0 for no limit.")]
Bytes = Annotated[str, typer.Option(metavar="SIZE", help="From each domain, such as 10MB. 0 for no limit.")]
JobTime = Annotated[str, typer.Option(metavar="TIME", help="For each job, such as 12h. 0 for no limit.")]
JobDomains = Annotated[str, typer.Option(metavar="N", help="In each job, up to 2,000.")]


@app.command()
def create(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    permission: Annotated[
        str, typer.Option(metavar="NAME", help="Its number or name, if more than one would do.")
    ] = "",
    max_documents: Documents = "",
    max_bytes: Bytes = "",
    max_job_time: JobTime = "",
    max_job_domains: JobDomains = "",
    profile: Annotated[str, typer.Option(metavar="NAME", help="In place of the default profile.")] = "",
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A profile setting, such as politeness=polite."),
    ] = None,
    channel: Annotated[str, typer.Option(metavar="NAME", help="A channel for snapshots.")] = "snapshot",
    resubmit_after: Annotated[
        str, typer.Option(metavar="TIME", help="How long to wait for a silent agent.")
    ] = "1h",
    data: Data = DEFAULT_DATA,
    config: CoreConfig = None,
) -> None:
    """Plan a snapshot's first step, and print its number. Nothing is fetched until it is started.

    Unless told otherwise, it takes 1,000 documents and 10 MB from each domain, in jobs of up to 1,000
    domains and one day.
    """
    from core_server.snapshots.limits import Limits
    from harvestry.commands import snapshot

    limits = Limits(
        max_documents=max_documents,
        max_bytes=max_bytes,
        max_job_time=max_job_time,
        max_job_domains=max_job_domains,
    )
    options = {"channel": channel, "resubmit_after": resubmit_after}
    snapshot.create(
        (data, USUAL_PORT, config), name, limits, permission, profile, assignments or [], **options
    )


@app.command()
def start(
    number: Number,
    anyway: Annotated[bool, typer.Option("--anyway", help="Even if the store seems too small.")] = False,
    data: Data = DEFAULT_DATA,
    config: CoreConfig = None,
) -> None:
    """Start the step that is planned."""
    from harvestry.commands import snapshot

    snapshot.start((data, USUAL_PORT, config), number, anyway=anyway)


@app.command()
def status(
    number: Annotated[int | None, typer.Argument(metavar="[NUMBER]", min=1, max=10**9)] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures of each step.")] = False,
    data: Data = DEFAULT_DATA,
    config: CoreConfig = None,
) -> None:
    """Say how far a snapshot has got, or the latest 50."""
    from harvestry.commands import snapshot

    snapshot.status((data, USUAL_PORT, config), number, as_json=as_json)


@app.command()
def next_step(
    number: Number,
    max_documents: Documents = "",
    max_bytes: Bytes = "",
    max_job_time: JobTime = "",
    max_job_domains: JobDomains = "",
    retry_unreachable: Annotated[
        bool, typer.Option("--retry-unreachable", help="Also take the domains that did not answer.")
    ] = False,
    data: Data = DEFAULT_DATA,
    config: CoreConfig = None,
) -> None:
    """Plan a step for the domains that hit a limit or were left unfinished.

    Unless told otherwise, the limits for a domain are ten times the last step's.
    """
    from core_server.snapshots.limits import Limits
    from harvestry.commands import snapshot

    limits = Limits(
        max_documents=max_documents,
        max_bytes=max_bytes,
        max_job_time=max_job_time,
        max_job_domains=max_job_domains,
        retry_unreachable=retry_unreachable,
    )
    snapshot.next_step((data, USUAL_PORT, config), number, limits)


def _order(name: str) -> Callable[..., None]:
    def give(number: Number, data: Data = DEFAULT_DATA, config: CoreConfig = None) -> None:
        from harvestry.commands import snapshot

        snapshot.steer((data, USUAL_PORT, config), number, name)

    return give


for _name, _help in {
    "pause": "Pause the running jobs, and start no others.",
    "resume": "Go on after a pause or a hold.",
    "stop": "End the step, and keep what it has collected.",
    "resubmit": "Run the latest step's failed and cancelled jobs again.",
    "discard": "Drop a step that has not been started.",
}.items():
    app.command(_name, help=_help)(_order(_name))
