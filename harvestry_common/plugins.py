"""Plug-ins are chosen by name in the settings and found through entry points."""

from importlib.metadata import entry_points
from typing import Any

from harvestry_common.errors import BadSetting


def plugin_names(group: str) -> list[str]:
    return sorted(entry_points(group=group).names)


def load_plugin(group: str, name: str, *, setting: str) -> Any:
    installed = entry_points(group=group)
    if name not in installed.names:
        choices = ", ".join(sorted(installed.names))
        raise BadSetting(
            f"The setting {setting} cannot be {name!r}: no such plug-in is installed. "
            f"Choose from: {choices}.",
            field=setting,
        )
    return installed[name].load()
