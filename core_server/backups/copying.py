"""The database's part of a backup."""

import json
from collections.abc import Iterator

from core_server.backups.dumping import FORMAT, Fingerprints, Heading, dump, schema_of, snapshot
from core_server.backups.places import DATABASE, Draft
from core_server.database import Database
from harvestry_common.files import check_format


def add_database(draft: Draft, database: Database) -> None:
    taken = Fingerprints()
    with snapshot(database) as connection:
        draft.manifest.schema_version = schema_of(connection) or ""
        draft.add(DATABASE, taken.taking(dump(connection)))
    draft.manifest.rows = taken.rows


def heading_of(lines: Iterator[bytes]) -> Heading:
    """Takes the first line."""
    content = json.loads(next(lines))
    check_format(content["format"], FORMAT, "The copy of the database")
    return Heading(**content)
