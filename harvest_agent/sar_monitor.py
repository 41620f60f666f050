"""A machine monitor that reads `df` and `sar`, so that its figures are those an operator sees."""

import os
import shutil
import subprocess

from harvest_agent.settings import AgentSettings
from harvestry_common.errors import BadSetting
from wsdl.jobs import MachineState

LONGEST_SECONDS = 30
_PATIENCE_SECONDS = 15


class SarMonitor:
    def __init__(self, settings: AgentSettings) -> None:
        options = dict(settings.monitor_options)
        self._seconds = options.pop("seconds", 1)
        if options or type(self._seconds) is not int or not 1 <= self._seconds <= LONGEST_SECONDS:
            raise BadSetting(
                "The only one of monitor_options for the monitor sar is seconds: "
                f"a whole number from 1 to {LONGEST_SECONDS}."
            )
        for program in ("df", "sar"):
            if not shutil.which(program):
                raise BadSetting(
                    f"The monitor sar needs the program {program}, which is not on the PATH. "
                    'Install it (sar comes with sysstat), or set monitor = "psutil".'
                )
        self._folder = settings.folder.absolute()

    def read(self) -> MachineState:
        means = averages(self._run("sar", "-u", "-r", str(self._seconds), "1"))
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        return MachineState(
            disk_percent=capacity(self._run("df", "-P", str(self._folder))),
            memory_percent=100 * (1 - float(means["kbavail"]) * 1024 / memory),
            memory_bytes=memory,
            processor_percent=100 - float(means["%idle"]) - float(means["%iowait"]),
        )

    def _run(self, *command: str) -> str:
        # Other locales translate the headings, and write decimal commas.
        plain = os.environ | {"LC_ALL": "C", "S_COLORS": "never"}
        limit = self._seconds + _PATIENCE_SECONDS
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", env=plain, timeout=limit, check=False
        )
        if done.returncode:
            raise OSError(f"{command[0]} ended with status {done.returncode}: {done.stderr.strip()}")
        return done.stdout


def averages(report: str) -> dict[str, str]:
    """By heading. The report ends with a line of headings and a line of figures for each subject."""
    lines = [line.split()[1:] for line in report.splitlines() if line.startswith("Average:")]
    return {
        heading: figure
        for headings, figures in zip(lines[::2], lines[1::2], strict=True)
        for heading, figure in zip(headings, figures, strict=True)
    }


def capacity(report: str) -> float | None:
    """The names on either side of it may hold spaces."""
    words = report.splitlines()[-1].split()
    return next((float(word[:-1]) for word in words if word.endswith("%") and word[:-1].isdecimal()), None)
