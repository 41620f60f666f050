"""`harvestry batch` for an installation. It acts as the administrator, on the core's database."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any
from uuid import uuid4

from core_server.authority import Actor
from core_server.batch import outputs, services
from core_server.batch.choosing import Choice, measure
from core_server.batch.models import STEP, BatchRun, RunState
from core_server.batch.robots import BatchRobot
from core_server.core import Core
from core_server.workflow.models import StepStatus
from core_server.workflow.robots import work_once
from harvestry.commands.as_admin import Place, core_at
from harvestry.commands.batch_files import deliver, described, progress_bar, report
from harvestry_common.errors import Conflict, Invalid, Unavailable
from wsdl.batch import BatchFailure, BatchOrder, InstalledJob

_TURNS = 10
_FIGURES = ("files", "bytes", "files_done", "bytes_done", "files_failed", "output_rows", "output_bytes")


@contextmanager
def _opened(place: Place) -> Iterator[tuple[Core, Actor]]:
    *_, config = place
    with core_at(place) as (core, actor):
        try:
            yield core, actor
        except Unavailable as error:
            hint = "" if config else " Is `harvestry up` running, with the same --port?"
            raise Unavailable(f"{error}{hint}") from None


def jobs_of_store(config: Path) -> list[InstalledJob]:
    with _opened((Path(), 0, config)) as (core, actor):
        return outputs.list_jobs(core, actor)


def run(
    place: Place, order: BatchOrder, choice: Choice, out: Path | None, *, dry_run: bool, waits: bool
) -> int:
    with _opened(place) as (core, actor):
        job = outputs.get_job(core, actor, order.job)
        size = measure(core, actor, order, choice)
        if dry_run:
            print(size)
            return 0
        if size.is_empty:
            raise Invalid(services.NOTHING_CHOSEN)
        with core.database.writing() as session:
            number = services.start_run(session, actor, uuid4(), order, job.title, choice).id
        if not waits:
            print(number)
            return 0
        print(f"Run {number}: {size} It goes on even if this command is interrupted.", file=sys.stderr)
        return _collect(core, actor, number, out)


def output(place: Place, number: int, out: Path | None) -> int:
    with _opened(place) as (core, actor):
        return _collect(core, actor, number, out)


def _look(core: Core, actor: Actor, number: int) -> tuple[BatchRun, StepStatus | None, str]:
    with core.database.reading() as session:
        found = services.get_run(session, actor, number)
        return found, *services.situation_of(session, found)


def _take_a_turn(core: Core) -> bool:
    """Like one more core, so that the command needs only the store."""
    return bool(work_once(core.database, {STEP: BatchRobot(core.database, core.store)}))


def _collect(core: Core, actor: Actor, number: int, out: Path | None) -> int:
    found, status, words = _look(core, actor, number)
    said = ""
    with progress_bar(lambda: (found.files_done, found.files)):
        while found.is_under_way and status is not StepStatus.EXCEPTION:
            if not _take_a_turn(core):
                time.sleep(0.2)
            found, status, words = _look(core, actor, number)
            if status is StepStatus.WAITING and words != said:
                print(f"Waiting. {(said := words)}", file=sys.stderr)
    if found.state is not RunState.COMPLETED:
        raise Conflict(
            f"Run {number} has no output. {words} `harvestry batch retry {number}` goes on with it."
        )
    deliver(outputs.open_output(core, actor, number)[1].content.blocks, out)
    return report(_failures(core, actor, found))


def _failures(core: Core, actor: Actor, found: BatchRun) -> Iterator[BatchFailure]:
    number, last = 0, int(found.files_failed > 0)
    while number < last:
        page = outputs.list_failures(core, actor, found.id, number := number + 1)
        yield from page.rows
        last = page.last


def status(place: Place, number: int | None, *, as_json: bool) -> None:
    with _opened(place) as (core, actor):
        with core.database.reading() as session:
            numbers = [number] if number else [each.id for each in services.list_runs(session, actor).rows]
        lines: list[str] = []
        records: list[dict[str, Any]] = []
        for found, step, words in (_look(core, actor, each) for each in numbers):
            state = step if step and found.state is RunState.RUNNING else found.state
            lines.append(f"{found}: {state}, {found.files_done:,} of {found.files:,} files. {words}")
            records.append({"number": found.id, "job": found.job, "state": state, "situation": words})
            records[-1] |= {name: getattr(found, name) for name in _FIGURES}
            if number:
                failures = list(_failures(core, actor, found))
                lines += map(described, failures)
                records[-1]["failures"] = list(map(asdict, failures))
    if as_json:
        print(json.dumps(records[0] if number else records, indent=2))
    else:
        print("\n".join(lines) or "There are no runs.")


def steer(place: Place, number: int, order: str) -> None:
    service, outcome = {
        "cancel": (services.cancel_run, "is being stopped"),
        "retry": (services.run_again, f"goes on. `harvestry batch output {number}` waits for it"),
        "delete": (services.delete_run, "is deleted"),
    }[order]
    with _opened(place) as (core, actor):
        with core.database.writing() as session:
            service(session, actor, number)
        # Other runs' steps may be ahead of this one's.
        for _ in range(_TURNS):
            if not _take_a_turn(core):
                break
    print(f"Run {number} {outcome}.", file=sys.stderr)
