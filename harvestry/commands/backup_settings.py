"""The settings in a backup: the core's, those beside it and under hosts/, and their keys and certificates."""

import os
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from core_server.backups.places import DATABASE, STORE, Kept
from harvestry_common.errors import Malformed
from harvestry_common.files import make_folder, write_durably

CORE = "core.toml"
SETTINGS = (CORE, "store.toml", "agent.toml")

_PAPERS = ("tls_certificate", "tls_key", "tls_authority", "authority")


def settings_files(config: Path) -> dict[str, Path]:
    """By their paths from the folder of the core's settings. What lies outside it is left out."""
    folder = config.parent.resolve()
    others = [folder / name for name in SETTINGS[1:]]
    for name in SETTINGS:
        others += sorted(folder.glob(f"hosts/*/{name}"))
    papers = [each for path in (folder / config.name, *others) for each in _papers_of(path)]
    found = {
        each.relative_to(folder).as_posix(): each
        for each in (*others, *papers, folder / "hosts" / "authority.key")
        if each.is_relative_to(folder) and _may_exist(each)
    }
    if (hosts := folder / "hosts").is_dir() and not os.access(hosts, os.R_OK | os.X_OK):
        # So that the backup names it.
        found["hosts"] = hosts
    return found | {CORE: config}


def _may_exist(path: Path) -> bool:
    with suppress(PermissionError):
        return path.is_file()
    return True


def _papers_of(settings: Path) -> list[Path]:
    with suppress(OSError, ValueError):
        names = _named_in(tomllib.loads(settings.read_text("utf-8")))
        # A link counts by its own name, which is the one that the settings give.
        return [Path(os.path.normpath(settings.parent / each)) for each in names]
    return []


def _named_in(table: dict[str, Any]) -> Iterator[str]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _named_in(value)
        elif name in _PAPERS and isinstance(value, str):
            yield value


def settings_in(backup: Kept) -> list[str]:
    """The core's comes last, as in a new installation."""
    names = sorted(set(backup.manifest.parts) - {DATABASE, STORE}, key=lambda each: (each == CORE, each))
    if strays := [each for each in names if Path(each).is_absolute() or ".." in Path(each).parts]:
        raise Malformed(f"{backup.folder} lists {strays[0]}, which lies outside it. Name another backup.")
    return names


def put_back(backup: Kept, data: Path) -> list[Path]:
    """Returns what it wrote. What is there already stays, so that it can name another database or volumes."""
    make_folder(data)
    written = []
    for name in settings_in(backup):
        if not (path := data / name).exists():
            for folder in reversed(Path(name).parents[:-1]):
                (data / folder).mkdir(0o700, exist_ok=True)
            content = backup.part(name).read_bytes()
            is_public = path.suffix == ".pem" and b"PRIVATE KEY" not in content
            write_durably(path, content, mode=0o644 if is_public else 0o600)
            written.append(path)
    return written
