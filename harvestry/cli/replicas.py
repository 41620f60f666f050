"""`harvestry replicas`."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated
from uuid import UUID

import typer

from harvestry.cli.options import group

app = group("Look after a store's replicas.")

Config = Annotated[
    Path, typer.Option(metavar="FILE", help="The store's settings. For `harvestry up`, DIR/store.toml.")
]
FAULTS_NAMED = 50


@app.command()
def promote(config: Config) -> None:
    """Make this store the primary. Its folder is a replica's, or empty; its replicas give what it lacks."""
    from digital_asset_store.replicas import promoting
    from digital_asset_store.settings import StoreSettings
    from harvestry_common.errors import HarvestryError
    from harvestry_common.wording import counted

    settings = StoreSettings.load(config)
    done = promoting.promote(settings, _track)
    print(
        f"{settings.folder} is now the primary, with {counted(done.kept, 'result')}, {done.unsealed:,} "
        f"unfinished and {done.purged:,} purged. It fetched {counted(done.fetched, 'file')} from its "
        "replicas.\nStart it, and give the core its store_url, replay_url and store_secret."
    )
    for fault in done.faults[:FAULTS_NAMED]:
        print(fault, file=sys.stderr)
    if done.faults:
        raise HarvestryError(
            f"The store is promoted, with {counted(len(done.faults), 'fault')}. If another replica has "
            "what it lacks, add that to the settings and promote it again."
        )


@app.command()
def refill(name: Annotated[str, typer.Argument(metavar="NAME")], config: Config) -> None:
    """Have every result sent to a replica again, as when its disk was replaced. Good copies stay."""
    from digital_asset_store.replicas.configured import Replicas
    from digital_asset_store.replicas.labels import PRIMARY_LABEL
    from digital_asset_store.settings import StoreSettings
    from harvestry_common.errors import Conflict

    settings = StoreSettings.load(config)
    if not (settings.folder / PRIMARY_LABEL).exists():
        raise Conflict(f"{settings.folder} is not a primary with replicas. Give the primary's settings.")
    Replicas.of(settings).reach(name, afresh=True)
    print(f"The replica {name} starts afresh. The core has every result sent to it, within a minute.")


def _track(results: list[UUID]) -> Iterable[UUID]:
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    return track(results, "Results", console=console, transient=True, disable=not console.is_terminal)
