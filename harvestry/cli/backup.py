"""`harvestry backup`, `restore` and `move-database`."""

from pathlib import Path
from typing import Annotated

import typer

from harvestry.cli.options import DEFAULT_DATA, CoreConfig, Data


def backup(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the backups are kept.")],
    data: Data = DEFAULT_DATA,
    config: CoreConfig = None,
    database_only: Annotated[
        bool, typer.Option("--database-only", help="Leave the store out, as where replicas keep it.")
    ] = False,
    without_settings: Annotated[
        bool, typer.Option("--without-settings", help="Leave out the settings and keys, which are secret.")
    ] = False,
    keep: Annotated[int, typer.Option(metavar="N", min=1, help="How many backups stay in DIR.")] = 7,
    verify: Annotated[
        bool, typer.Option("--verify", help="Read the files that DIR already has, and replace bad ones.")
    ] = False,
) -> None:
    """Back up the database, the store and the settings, while all runs. Only new files are copied.

    Run it again after an interruption, and it continues. It exits with 3 if the store lacks a file.
    """
    from harvestry.commands import backup

    options = backup.Options(not database_only, not without_settings, keep, verify)
    raise typer.Exit(backup.run(folder, data, config, options))


def restore(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The folder of backups, or one of those in its backups/.")
    ],
    data: Annotated[Path, typer.Option(metavar="DIR", help="An empty folder for it all.")] = DEFAULT_DATA,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A core's settings: restore only its database.")
    ] = None,
    store_config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A store's settings: restore only its files.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Verify the backup, and restore nothing.")] = False,
    settings_only: Annotated[
        bool, typer.Option("--settings-only", help="Put only the settings, keys and hosts/ in --data.")
    ] = False,
) -> None:
    """Restore the newest backup. It overwrites nothing, and names whatever is damaged.

    Run it again after an interruption, and it continues.
    """
    from harvestry.commands import restore

    if check:
        restore.check(folder)
    elif settings_only:
        restore.settings_only(folder, data)
    else:
        restore.run(folder, data, config, store_config)


def move_database(
    url: Annotated[
        str,
        typer.Argument(
            metavar="URL",
            help="An empty database, such as postgresql://USER:PASSWORD@HOST/NAME. "
            "With -, it is read from standard input.",
        ),
    ],
    data: Data = DEFAULT_DATA,
    config: CoreConfig = None,
) -> None:
    """Move the database to a server, while the core is stopped. The SQLite file stays as it is."""
    from harvestry.commands import move_database

    move_database.run(input().strip() if url == "-" else url, config or data / "core.toml")
