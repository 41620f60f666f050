"""`harvestry targets import` and `domains import`."""

from pathlib import Path
from typing import Annotated

import typer

from harvestry.cli.options import DEFAULT_DATA, CoreConfig, DryRun, NewData, group

targets = group("Work with targets.")
domains = group("Work with domains.")


@targets.command("import")
def import_targets(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV, TSV, xlsx or a plain list of URLs.")],
    data: NewData = DEFAULT_DATA,
    dry_run: DryRun = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the targets, each with name and seeds.")
    ] = False,
    mapping: Annotated[
        list[str] | None,
        typer.Option(
            "--map",
            metavar="HEADING=COLUMN",
            help="What a heading means, such as Website=seeds, 'Column A=name' or Owner=ignore. "
            "May be repeated.",
        ),
    ] = None,
    defaults: Annotated[
        list[str] | None,
        typer.Option(
            "--default",
            metavar="COLUMN=VALUE",
            help="For rows that give none, such as schedule=weekly or dc.language=en. May be repeated.",
        ),
    ] = None,
    sheet: Annotated[str, typer.Option(metavar="NAME", help="The sheet, if several hold targets.")] = "",
) -> None:
    """Import targets as admin: all of them or, if a row has a problem, none.

    The columns are name and seeds (or seed, or url), and optionally description, reference, permission,
    owner, schedule, profile, group and Dublin Core (dc.title and so on). A file may have 5,000 rows and 5 MB.
    """
    from harvestry.commands import targets_import

    targets_import.run(
        file,
        data,
        dry_run=dry_run,
        as_json=as_json,
        sheet=sheet,
        mapping=mapping or [],
        defaults=defaults or [],
    )


@domains.command("import")
def import_domains(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A plain list, CSV or xlsx; gzip or zip too.")],
    data: NewData = DEFAULT_DATA,
    dry_run: DryRun = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the counts, the refused lines, and each domain's seeds.")
    ] = False,
    column: Annotated[
        str, typer.Option(metavar="NAME", help="The heading or letter of the names' column, or all.")
    ] = "",
    sheet: Annotated[str, typer.Option(metavar="NAME", help="The sheet, if several hold domains.")] = "",
    opt_out: Annotated[
        str | None, typer.Option(metavar="REASON", help="Record that these domains have opted out.")
    ] = None,
    config: CoreConfig = None,
) -> None:
    """Add domains to those of admin's agency, for snapshots.

    Names may be in Unicode or Punycode, or be URLs. Each line that is refused is reported, and the others
    are imported. Run again after an interruption, it adds the rest.
    """
    from harvestry.commands import domains_import

    domains_import.run(
        file, data, config, dry_run=dry_run, as_json=as_json, column=column, sheet=sheet, opt_out=opt_out
    )
