"""`harvestry import --result`: fetching a result that the store has kept and a restored database lacks."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from uuid import UUID

from core_server.core import Core
from core_server.harvests.models import Result
from harvestry.commands.import_files import Found
from harvestry.commands.importer import Request
from harvestry.commands.meter import Meter
from harvestry_common.errors import ChecksumMismatch, Conflict, NotFound, Unavailable
from harvestry_common.files import make_folder, minding_space, replacing
from wsdl.backing_up import HeldFile, holdings_from

TRIES = 60
"""A second apart, for a store that is starting."""


def fetched(
    core: Core, key: UUID, request: Request, meter: Meter, wait: Callable[[float], None]
) -> tuple[Request, list[Found]]:
    """Its WARC files, in a folder that the request names. Those that an earlier run fetched are kept."""
    folder = core.settings.folder / "adopting" / str(key)
    with core.database.reading() as session:
        if known := session.get(Result, key):
            raise Conflict(f"That is result {known.number} of harvest {known.harvest_id} already.")
    files = _warcs_of(core, key, wait)
    meter.stage("Fetching", sum(each.size for each in files))
    with minding_space(f"There is no room for a passing copy in {folder}. Free some, and run this again."):
        make_folder(folder)
        for file in files:
            if not (path := folder / Path(file.path).name).exists():
                _fetch(core, file, path, wait)
            meter.advance(file.size)
    origin = request.origin or f"the result {key}, which was harvested after a backup that was then restored"
    found = [Found(folder / (name := Path(it.path).name), name, it.size) for it in files]
    return replace(request, paths=[folder], origin=origin, adopts=key), found


def _warcs_of(core: Core, key: UUID, wait: Callable[[float], None]) -> list[HeldFile]:
    wait(0.001)
    for tries_left in reversed(range(TRIES)):
        try:
            holdings = holdings_from(core.store, f"results/{key}", 1).holdings
            break
        except Unavailable:
            if not tries_left:
                raise
            wait(1)
    files = [it for each in holdings for it in each.files if it.path.startswith(f"results/{key}/warcs/")]
    if not files or core.store.describe_result(key).purged:
        raise NotFound(f"The store has no captures of a result {key}. Take an id from the notification.")
    return files


def _fetch(core: Core, file: HeldFile, path: Path, wait: Callable[[float], None]) -> None:
    fetched, digest = core.store.fetch_holding(file.path, 0), hashlib.sha256()
    with replacing(path) as out:
        for block in fetched.content.blocks:
            digest.update(block)
            out.write(block)
            wait(0)
        if (file.sha256 or fetched.sha256) not in ("", digest.hexdigest()):
            raise ChecksumMismatch(f"The store's {file.path} is damaged. Put a good copy in its place.")
