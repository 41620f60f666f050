"""`harvestry import`. It starts the services if they are not running."""

import json
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from uuid import UUID, uuid4

from core_server.accessions import finding
from core_server.accessions.admitting import earlier_results
from core_server.accessions.models import Verdict
from core_server.core import Core
from core_server.settings import CoreSettings
from core_server.targets.addresses import clean_seeds
from digital_asset_store.accessions.revisits import lenders_among
from digital_asset_store.results import Result
from harvestry.cli.importing import Damaged
from harvestry.commands.as_admin import PORT, active_administrator
from harvestry.commands.import_files import Found, examine_here, find_files
from harvestry.commands.import_kept import fetched
from harvestry.commands.import_outcome import Outcome
from harvestry.commands.importer import (
    Importer,
    Interrupted,
    Request,
    named_target,
    refusal_for_undecided,
    with_earlier_target,
)
from harvestry.commands.meter import Meter
from harvestry.first_run import prepare_database
from harvestry.installation import Installation
from harvestry.local_services import LocalServices
from harvestry_common.errors import Busy, Invalid, NotFound
from harvestry_common.logs import log_as
from harvestry_common.processes import stop_event


def run(
    request: Request,
    kept: UUID | None,
    data: Path,
    port: int,
    config: Path | None,
    *,
    dry_run: bool,
    as_json: bool,
) -> None:
    if bool(request.paths) == bool(kept):
        raise Invalid("Give the paths of the files to import, or else --result.")
    if kept and not (config or (data / "core.toml").exists()):
        raise NotFound(f"There is no installation in {data}. Give --data or --config.")
    if not config and (data / "core.toml").exists() and not (data / "agent.toml").exists():
        # As `harvestry hosts` lays it out.
        config = data / "core.toml"
    if request.target and request.name:
        raise Invalid("Give --target for an existing target or --name for a new one, but not both.")
    if request.seeds:
        clean_seeds(request.seeds)
    found, passed_over = ([], []) if kept else find_files(request.paths)
    outcome = Outcome(passed_over=passed_over)
    try:
        with Meter() as meter:
            if kept:
                with _services(data, port, config) as (core, wait):
                    request, found = fetched(core, kept, request, meter, wait)
                    if dry_run:
                        ending = _dry_run(request, found, outcome, meter, data, config)
                    else:
                        ending = Importer(core, request, outcome, meter, wait).run(found)
                    shutil.rmtree(request.paths[0])
            elif dry_run:
                ending = _dry_run(request, found, outcome, meter, data, config)
            else:
                with _services(data, port, config) as (core, wait):
                    ending = Importer(core, request, outcome, meter, wait).run(found)
    except Interrupted:
        print("Interrupted. Run the same command again, and it continues.", file=sys.stderr)
        sys.exit(130)
    finally:
        for line in outcome.lines():
            meter.say(line)
        if as_json and outcome.files:
            print(json.dumps(outcome.as_json(), indent=1))
    meter.say(ending)


@contextmanager
def _services(data: Path, port: int, config: Path | None) -> Iterator[tuple[Core, Callable[[float], None]]]:
    """With a way to wait, which also keeps the services up."""
    log_as("import")
    stop, services = stop_event(), None
    with ExitStack() as stack:
        if config:
            settings = CoreSettings.load(config)
        else:
            installation = Installation.open(data, port)
            settings, services = installation.core, stack.enter_context(closing(LocalServices(installation)))
        prepare_database(settings)
        core = Core(settings)
        stack.callback(core.database.close)
        yield core, lambda seconds: _wait(seconds, stop, services)


def _wait(seconds: float, stop: threading.Event, services: LocalServices | None) -> None:
    if stop.wait(seconds):
        raise Interrupted
    if services and seconds:
        if not services.ours:
            with suppress(Busy):
                services.take_charge()
                services.start(stop, with_agent=False)
        services.tend()


def _dry_run(
    request: Request, found: list[Found], outcome: Outcome, meter: Meter, data: Path, config: Path | None
) -> str:
    earlier, settings_file = [], config or data / "core.toml"
    with ExitStack() as stack:
        core = Core(CoreSettings.load(settings_file)) if config or settings_file.exists() else None
        if core:
            stack.callback(core.database.close)
            prepare_database(core.settings)
            with core.database.reading() as session:
                actor = active_administrator(session)
                if target := named_target(session, actor, with_earlier_target(session, actor, request)):
                    outcome.target, earlier = target.name, earlier_results(session, target.id, uuid4())
        elif request.target:
            raise NotFound(f"There is no installation in {data}, and so no such target. Give --data.")
        if earlier and config:
            meter.say("With --config, a dry run does not look for originals in the target's earlier results.")
        store = Installation.open(data, PORT).store.folder if earlier and not config else None
        lenders = lenders_among(Result(store, each) for each in earlier if store)
        files, revisits = examine_here(found, lenders, meter)
        for file in files:
            if file.verdict is not Verdict.SOUND and request.damaged is not Damaged.STOP:
                file.wanted = request.damaged is Damaged.KEEP and file.verdict is Verdict.DAMAGED
        before = {}
        if core and actor.agency_id:
            with core.database.reading() as session:
                before = finding.imported_before(session, actor.agency_id, [each.sha256 for each in files])
    finding.mark_repeats(files, before)
    outcome.files, outcome.revisits, outcome.lone_revisits = files, str(revisits), revisits.lone
    outcome.seeds = clean_seeds(request.seeds) if request.seeds else finding.proposed_seeds(files)
    if refusal := refusal_for_undecided(files):
        raise refusal
    return "This was a dry run: nothing is imported."
