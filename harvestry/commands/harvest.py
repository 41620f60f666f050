"""`harvestry harvest`: the whole workflow, through the three services."""

import hashlib
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from uuid import UUID, uuid4

from rich import progress as bars
from rich.console import Console

from core_server.database import Database
from core_server.harvests.lifecycle import State
from core_server.targets.addresses import clean_seeds
from digital_asset_store.settings import StoreSettings
from harvestry.commands.operator_harvest import OperatorHarvest, Report
from harvestry.commands.template_option import with_template
from harvestry.first_run import prepare_database
from harvestry.installation import Installation
from harvestry.local_services import LocalServices
from harvestry_common.errors import Busy, Forbidden, HarvestryError
from harvestry_common.files import lock, make_folder, read_versioned, write_versioned
from harvestry_common.logs import log_as
from harvestry_common.plugins import load_plugin
from harvestry_common.processes import stop_event
from harvestry_common.profile import parse_assignments
from harvestry_common.site_logins import Login

NOTE_FORMAT = 1
# An agent that has just been started takes a moment to register.
PASSING_SECONDS = 8


def run(
    seeds: list[str],
    data: Path,
    port: int,
    assignments: list[str],
    archive: Path | None,
    login: Login | None,
    template_file: Path | None = None,
) -> None:
    log_as("harvest")
    urls = clean_seeds(seeds)
    profile, template = with_template(parse_assignments(assignments), template_file)
    load_plugin("harvestry.harvesters", profile.harvester, setting="harvester")
    if archive:
        _require_other_folders(data)
        make_folder(archive)
    stop = stop_event()
    installation = Installation.open(data, port)
    with (
        closing(LocalServices(installation)) as services,
        closing(Database(installation.core.database_url)) as database,
        _note_for(installation.folder, urls) as note,
    ):
        with suppress(Busy):
            services.take_charge()
        prepare_database(installation.core)
        harvest = OperatorHarvest(database, installation.core, archive, _say, template)
        if not (
            note.exists() and harvest.take_up(UUID(read_versioned(note, NOTE_FORMAT)["uuid"]), profile, login)
        ):
            # Noted first: a harvest that nothing points to would be made a second time.
            uuid = uuid4()
            write_versioned(note, NOTE_FORMAT, {"uuid": str(uuid)})
            harvest.begin(uuid, urls, profile, login)
        if services.ours:
            services.start(stop)
        report = _follow(harvest, services, stop)
        if report is None:
            _say("Interrupted. Run the same command again, and it continues.")
            sys.exit(130)
        if report.login_lapse:
            raise HarvestryError(
                f"Harvest {report.number} is paused. {report.login_lapse} Mend the login and run the same "
                "command again, and it continues."
            )
        if report.step_failed:
            raise HarvestryError(f"{report.situation} Run the same command again to retry.")
        note.unlink()
    _conclude(report, archive)


def _require_other_folders(data: Path) -> None:
    """The store would say so too, but only after the crawl. A new installation allows them."""
    if (settings := data / "store.toml").exists():
        archive = StoreSettings.load(settings).archive
        if archive.adapter != "filesystem" or not archive.options.get("allow_other_folders"):
            raise Forbidden(
                f"--archive needs the adapter filesystem, with allow_other_folders, in {settings}. "
                "Set them, or leave --archive out and submit the harvest in the pages."
            )


@contextmanager
def _note_for(folder: Path, seeds: list[str]) -> Iterator[Path]:
    """The file that names the unfinished harvest of these seeds, if there is one."""
    note = folder / "unfinished" / hashlib.sha256("\n".join(sorted(seeds)).encode()).hexdigest()[:32]
    make_folder(note.parent)
    with lock(note.with_suffix(".lock"), "Another command is harvesting these seeds. Wait for it to end."):
        yield note.with_suffix(".json")


def _follow(harvest: OperatorHarvest, services: LocalServices, stop: threading.Event) -> Report | None:
    """None if interrupted."""
    bar = bars.Progress(
        bars.BarColumn(20),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=2,
        disable=not sys.stderr.isatty(),
    )
    task = bar.add_task("Starting", total=None)
    said, calm_at = "", time.monotonic()
    with bar:
        while not stop.wait(0.1):
            if not services.ours:
                # Whoever was running the services may have ended.
                with suppress(Busy):
                    services.take_charge()
                    services.start(stop)
            services.tend()
            report = harvest.advance()
            if report.ended:
                return report
            news = report.situation.translate(dict.fromkeys(range(ord("0"), ord("9") + 1)))
            if not (report.trouble or report.state is State.PAUSED):
                calm_at = time.monotonic()
            elif news != said and time.monotonic() > calm_at + PASSING_SECONDS:
                _say(f"Harvest {report.number} is {report.state}. {report.situation}")
                said = news
            doing = report.totals if report.state is State.RUNNING else report.situation
            bar.update(task, completed=report.done, total=report.found or None, description=doing)
    return None


def _conclude(report: Report, archive: Path | None) -> None:
    if report.state in (State.FAILED, State.ABORTED, State.REJECTED):
        ending = "failed" if report.state is State.FAILED else f"was {report.state}"
        raise HarvestryError(f"Harvest {report.number} {ending}. {report.situation}")
    _say(f"{report.explanation} {report.totals}.")
    for line in report.advice:
        _say(line)
    if report.login_failed:
        raise HarvestryError(
            f"A login failed, so harvest {report.number} is left for review. Mend it, and run this again."
        )
    if report.state is not State.ARCHIVED:
        _say(f"Harvest {report.number} is {report.state}. Review it in the pages of `harvestry up`.")
    else:
        _say(f"Harvest {report.number} is archived.")
        if archive:
            print(report.receipt)


def _say(message: str) -> None:
    print(message, file=sys.stderr)
