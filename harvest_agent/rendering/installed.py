"""Whether this machine has a browser for the agent, and if not, why."""

import os
import shutil
from dataclasses import dataclass
from importlib.util import find_spec

_NAMES = ("chromium", "chromium-browser", "google-chrome")


@dataclass(frozen=True)
class Installed:
    program: str = ""
    trouble: str = ""


def find_browser(setting: str) -> Installed:
    if setting == "off":
        return Installed(trouble="Its setting browser is off.")
    if not (find_spec("playwright") and find_spec("PIL")):
        return Installed(trouble="The extra harvestry[browser] is not installed there.")
    if setting != "auto":
        program = shutil.which(setting)
        return Installed(program) if program else Installed(trouble=f"Its browser, {setting}, cannot be run.")
    if program := next(filter(None, map(shutil.which, _NAMES)), None):
        return Installed(program)
    try:
        from playwright.sync_api import sync_playwright

        with sync_playwright() as playwright:
            program = playwright.chromium.executable_path
    except Exception as error:
        return Installed(trouble=f"Playwright does not start there: {error!r}."[:400])
    if os.access(program, os.X_OK):
        return Installed(program)
    return Installed(
        trouble="Chromium is missing. Install the system's, or run `playwright install chromium`."
    )
