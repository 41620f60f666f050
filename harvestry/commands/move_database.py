"""`harvestry move-database`."""

import json
import os
import re
import sys
import tomllib
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from core_server.backups.dumping import Fingerprints, dump, snapshot
from core_server.database import Database, sole_core
from core_server.migrations import current_schema, filling, latest_schema
from core_server.migrations.turns import taking_turns
from core_server.settings import CoreSettings
from harvestry.first_run import prepare_database
from harvestry_common import wording
from harvestry_common.errors import BadSetting, Conflict, Invalid, NotFound
from harvestry_common.files import lock, write_durably

VARIABLE = "HARVESTRY_CORE_DATABASE"


def run(url: str, config: Path) -> None:
    settings, config = CoreSettings.load(config), config.resolve()
    if VARIABLE in map(str.upper, os.environ):
        raise BadSetting(f"{VARIABLE} would override the settings file. Put its value there, and unset it.")
    if not settings.folder.is_dir():
        raise NotFound(f"There is no {settings.folder}, so nothing to move. Just set `database` in {config}.")
    if not os.access(config.parent, os.W_OK):
        raise Conflict(f"The settings cannot be changed in {config.parent}. Run this as that folder's owner.")
    edited = _with_database(config, url)
    # Or they would go on with the old database.
    others = {each: _with_database(each, url) for each in sorted(config.parent.glob("hosts/*/core.toml"))}
    running = "The core is running. Stop it first, so that nothing changes during the move."
    with ExitStack() as held:
        if (config.parent / "up.lock").exists():
            held.enter_context(lock(config.parent / "up.lock", running))
        held.enter_context(lock(settings.folder / "core.lock", running))
        held.enter_context(sole_core(settings.database_url))
        old, new = (held.enter_context(closing(Database(it))) for it in (settings.database_url, url))
        if old.engine.url == new.engine.url:
            raise Invalid("The core uses that database already.")
        if not current_schema(old):
            raise NotFound(
                f"The database has no tables, so nothing to move. Just set `database` in {config}."
            )
        prepare_database(settings)
        with taking_turns(new):
            moved = _move(old, new)
        for path, text in (*others.items(), (config, edited)):
            _save(path, text)
    print(
        f"Moved {wording.counted(moved.rows, 'row')} in {len(moved.by_table)} tables, and compared each. "
        f"{config} now names the new database. Start the core.\n"
        f"The old one, {old.engine.url.database}, is as it was. To go back to it, and lose what is done from "
        "now on, undo the change to `database` there.",
        file=sys.stderr,
    )
    for path in others:
        print(f"Copy {path} to its machine before you start that core.", file=sys.stderr)


def _move(old: Database, new: Database) -> Fingerprints:
    # An earlier run may have been cut short just before it changed the settings.
    if filling.has_rows(new) and _fingerprints(new).by_table == (moved := _fingerprints(old)).by_table:
        return moved
    filling.require_empty(new, latest_schema())
    with snapshot(old) as connection:
        moved = filling.fill(new, dump(connection))
    if changed := _fingerprints(old).differing(moved):
        raise Conflict(
            f"The table {changed[0]} changed during the move, so the settings are as they were. Stop every "
            "core and command, and move to an empty database again."
        )
    return moved


def _fingerprints(database: Database) -> Fingerprints:
    with snapshot(database) as connection:
        return Fingerprints.of(dump(connection))


def _with_database(config: Path, url: str) -> str:
    """The file's text, with its comments and all else as they were."""
    before, line = config.read_bytes().decode(), f"database = {json.dumps(url, ensure_ascii=False)}"
    wanted = tomllib.loads(before) | {"database": url}
    replaced = re.sub(r"(?m)^[ \t]*[\"']?database[\"']?[ \t]*=[^\r\n]*", lambda _: line, before, count=1)
    for text in (replaced, f"{line}\n{before}"):
        with suppress(ValueError):
            if tomllib.loads(text) == wanted:
                return text
    raise BadSetting(f"Cannot change `database` in {config}. Write it on one line, and try again.")


def _save(config: Path, text: str) -> None:
    """It may now hold a password, so only its owner and group can read it."""
    before = config.stat()
    write_durably(config, text.encode(), mode=before.st_mode & 0o660)
    with suppress(PermissionError):
        os.chown(config, before.st_uid, before.st_gid)
