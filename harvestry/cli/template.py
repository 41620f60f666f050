"""`harvestry template` and `profiles`."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from harvestry.cli.options import DEFAULT_DATA, Json, NewData, group

template = group("Work with crawler-beans templates for Heritrix.")
profiles = group("Work with profiles.")

File = Annotated[Path, typer.Argument(metavar="FILE", help="A crawler-beans file of up to 500 kB.")]
Name = Annotated[str, typer.Argument(metavar="NAME", help="The template.")]
Profile = Annotated[str, typer.Argument(metavar="PROFILE", help="The profile's name.")]
Agency = Annotated[str, typer.Option(metavar="NAME", help="The profile's agency, if not admin's own.")]
Convert = Annotated[
    bool, typer.Option("--add-placeholders", help="Put in those that a plain crawler-beans lacks.")
]


@template.callback()
@profiles.callback()
def _print_in_any_locale() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


@template.command()
def check(file: File, as_json: Json = False) -> None:
    """Check a template, naming each missing or unknown placeholder. It fails if there is a fault.

    It also lists the stand-ins for NetarchiveSuite's classes, and the settings that the template ignores.
    """
    from harvestry.commands import template_check

    template_check.run(file, as_json)


@template.command("list")
def list_all(data: NewData = DEFAULT_DATA, as_json: Json = False) -> None:
    """List the templates, with the profiles that use each."""
    from harvestry.commands import templates

    templates.list_all(data, as_json)


@template.command()
def add(
    file: File,
    data: NewData = DEFAULT_DATA,
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="If left out, the file's name.")] = "",
    description: Annotated[str, typer.Option(metavar="TEXT")] = "",
    convert: Convert = False,
) -> None:
    """Check a file, and keep it as a new template."""
    from harvestry.commands import templates

    templates.add(data, file, name, description, convert)


@template.command()
def edit(
    name: Name,
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="Its new text.")] = None,
    data: NewData = DEFAULT_DATA,
    rename: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    description: Annotated[str | None, typer.Option(metavar="TEXT")] = None,
    convert: Convert = False,
) -> None:
    """Give a template a new version, name or description."""
    from harvestry.commands import templates

    templates.edit(data, name, file, rename, description, convert)


@template.command()
def download(
    name: Name,
    data: NewData = DEFAULT_DATA,
    version: Annotated[int | None, typer.Option(metavar="N", help="If left out, the current one.")] = None,
) -> None:
    """Print a template."""
    from harvestry.commands import templates

    templates.download(data, name, version)


@template.command()
def assign(name: Name, profile: Profile, data: NewData = DEFAULT_DATA, agency: Agency = "") -> None:
    """Have a profile's harvests run in Heritrix with this template."""
    from harvestry.commands import templates

    templates.assign(data, name, profile, agency)


@template.command()
def unassign(profile: Profile, data: NewData = DEFAULT_DATA, agency: Agency = "") -> None:
    """Take away a profile's template."""
    from harvestry.commands import templates

    templates.assign(data, None, profile, agency)


@template.command()
def delete(name: Name, data: NewData = DEFAULT_DATA) -> None:
    """Delete a template that no profile uses."""
    from harvestry.commands import templates

    templates.delete(data, name)


@profiles.command("import")
def import_profile(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="Exported by Harvestry or the Web Curator Tool.")
    ],
    data: NewData = DEFAULT_DATA,
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="If left out, from the file.")] = "",
    agency: Agency = "",
    as_template: Annotated[
        bool, typer.Option("--as-template", help="Also keep a Heritrix 3 profile as the new one's template.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the settings, and import nothing.")
    ] = False,
) -> None:
    """Import a profile as admin, and say what did not carry over."""
    from harvestry.commands import profiles_import

    profiles_import.run(file, data, name, agency, as_template=as_template, dry_run=dry_run)
