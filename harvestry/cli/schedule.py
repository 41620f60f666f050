"""`harvestry schedule`."""

from typing import Annotated

import typer

from harvestry.cli.options import group

app = group("Work with schedules.")


@app.command()
def preview(
    cron: Annotated[str, typer.Argument(help="A Quartz expression, such as '0 0 21 ? * MON'.")],
    zone: Annotated[str, typer.Option("--zone", metavar="ZONE", help="Such as Pacific/Auckland.")] = "UTC",
    after: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="In ISO 8601. If left out, now.")
    ] = None,
    count: Annotated[int, typer.Option(metavar="N", min=1, max=100_000)] = 10,
) -> None:
    """Print the next firings, one to a line."""
    from harvestry.commands import schedule_preview

    schedule_preview.run(cron, zone, after, count)
