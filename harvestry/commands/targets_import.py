"""`harvestry targets import`. It acts as the administrator, on the installation's database."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from core_server.importing.previews import Draft, Preview, preview_table
from core_server.importing.schedule_cells import written
from core_server.importing.services import import_table
from core_server.importing.sheets import MAX_BYTES
from core_server.importing.tables import read_table
from harvestry.commands.as_admin import administrator, database_at
from harvestry_common.errors import Invalid
from harvestry_common.wording import counted


def run(
    file: Path,
    data: Path,
    *,
    dry_run: bool,
    as_json: bool,
    sheet: str,
    mapping: Sequence[str],
    defaults: Sequence[str],
) -> None:
    with file.open("rb") as source:
        table = read_table(
            source.read(MAX_BYTES + 1), _pairs(mapping, "--map HEADING=COLUMN", last=True), sheet
        )
    if table.questions:
        raise Invalid(f"{' '.join(table.questions)} The options are --map HEADING=COLUMN and --sheet NAME.")
    for_empty_cells = _pairs(defaults, "--default COLUMN=VALUE", last=False)
    with database_at(data) as database:
        with database.reading() as session:
            actor = administrator(session)
        if dry_run:
            with database.reading() as session:
                preview = preview_table(session, actor, table, for_empty_cells)
        else:
            preview = import_table(database, actor, table, for_empty_cells, file.name)
    _report(preview, dry_run)
    if as_json:
        print(json.dumps(list(map(_described, preview.drafts)), indent=2))


def _pairs(given: Sequence[str], usage: str, *, last: bool) -> dict[str, str]:
    """A heading or a value may hold an =, but a column's name does not."""
    parts = [each.rpartition("=") if last else each.partition("=") for each in given]
    if not all(name and sign for name, sign, _ in parts):
        raise Invalid(f"Write the option as {usage}.")
    return {name: value for name, _, value in parts}


def _report(preview: Preview, dry_run: bool) -> None:
    for warning in preview.warnings:
        print(f"Note: {warning}", file=sys.stderr)
    for problem in preview.problems:
        print(problem, file=sys.stderr)
    if preview.problems:
        raise Invalid(f"Nothing was imported, because of {counted(len(preview.problems), 'problem')}.")
    made = counted(len(preview.new), "target")
    if new_groups := [each for each in preview.groups if not each.id]:
        made += f" and {counted(len(new_groups), 'group')}"
    verb = "Would import" if dry_run else "Imported"
    print(f"{verb} {made}; {len(preview.already_there):,} there already.", file=sys.stderr)


def _described(draft: Draft) -> dict[str, Any]:
    entry = draft.entry
    read = {
        "description": entry.value("description"),
        "reference": entry.value("reference"),
        "owner": "" if draft.existing_id else draft.owner.name,
        "profile": draft.profile.name,
        "permissions": draft.permission_names,
        "schedules": list(map(written, draft.schedules)),
        "groups": [each.name for each in draft.groups],
        "dublin_core": dict(sorted(entry.dublin_core.items())),
        "seed_details": {url: seed.details for url, seed in entry.seeds.items() if seed.details},
    }
    return {
        "name": draft.name,
        "seeds": list(entry.seeds),
        "new": not draft.existing_id,
        **{name: value for name, value in read.items() if value},
    }
