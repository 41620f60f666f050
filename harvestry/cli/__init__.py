"""The command line: options and their help. The work is imported only when it runs, so all start quickly."""

import atexit
import gc
import logging
import os
import sys

import typer

from harvestry.cli import (
    archive,
    backup,
    batch,
    crawling,
    doctor,
    files,
    fixity,
    heritrix,
    hosts,
    importing,
    lists,
    replicas,
    schedule,
    services,
    snapshot,
    template,
)
from harvestry_common.errors import HarvestryError

app = typer.Typer(
    help="Harvestry: harvest websites, review them and deposit them in a digital archive.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for _command in (
    *(services.up, services.core, services.agent, services.store),
    *(crawling.harvest, crawling.crawl),
    *(files.index, files.validate, files.replay, files.wacz),
    *(doctor.doctor, fixity.audit, fixity.attic),
    *(backup.backup, backup.restore, backup.move_database),
    services.reset_password,
):
    app.command()(_command)

app.add_typer(archive.app, name="archive")
app.add_typer(importing.app)
app.add_typer(schedule.app, name="schedule")
app.add_typer(lists.targets, name="targets")
app.add_typer(batch.app, name="batch")
app.add_typer(heritrix.app, name="heritrix")
app.add_typer(hosts.app, name="hosts")
app.add_typer(replicas.app, name="replicas")
app.add_typer(snapshot.app, name="snapshot")
app.add_typer(template.template, name="template")
app.add_typer(template.profiles, name="profiles")
app.add_typer(lists.domains, name="domains")


def main() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    # Collecting garbage on the way out takes longer than many a command.
    atexit.register(gc.freeze)
    try:
        app(prog_name="harvestry")
    except HarvestryError as error:
        sys.exit(f"harvestry: {error}")
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"harvestry: {where}{error.strerror or error}.")
