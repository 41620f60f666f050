"""`harvestry up`."""

import sys
from contextlib import closing
from pathlib import Path

from harvestry.first_run import prepare_database
from harvestry.installation import Installation
from harvestry.local_services import LocalServices
from harvestry_common.logs import log_as
from harvestry_common.processes import STOP_SECONDS, stop_event


def run(data: Path, port: int, networks: list[str], readers_port: int | None) -> None:
    log_as("up")
    stop = stop_event()
    installation = Installation.open(data, port, networks, readers_port)
    with closing(LocalServices(installation)) as services:
        services.take_charge_within(STOP_SECONDS + 2, stop)
        prepare_database(installation.core)
        services.start(stop)
        if not stop.is_set():
            print(
                f"Harvestry is running at {installation.core.url}/ with its data in {installation.folder}. "
                f"The readers' site is at {installation.core.readers_address}/read/. Ctrl-C stops it.",
                file=sys.stderr,
            )
        while not stop.wait(0.2):
            services.tend()
    print("Harvestry has stopped. Unfinished work continues when it starts again.", file=sys.stderr)
