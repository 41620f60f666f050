"""The archive adapter plug-in point."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from digital_asset_store.packaging import Package
from harvestry_common.plugins import load_plugin

ARCHIVES = "harvestry.archives"


class Archive(Protocol):
    """Made from the `[archive]` settings and the store's folder. It is pickled for a job's process."""

    def __init__(self, options: Mapping[str, Any], store: Path) -> None:
        """Raise BadSetting for options that cannot work."""

    def deposit(self, package: Package, destination: str | None) -> str:
        """Return the archive's identifier for the package. Called again for it, make no second copy.

        Raise Unavailable to wait and be called again, or another HarvestryError to fail.
        """


def open_archive(name: str, options: Mapping[str, Any], store: Path) -> Archive:
    archive: Archive = load_plugin(ARCHIVES, name, setting="archive.adapter")(options, store)
    return archive
