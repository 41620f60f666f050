"""Heritrix's own folders inside a crawl's, and handing over what it writes there."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from harvest_agent.builtin.state import PRIVATE
from harvest_agent.heritrix.configuring import WRITTEN, Configuration
from harvestry_common.crawler_beans.masking import without_secrets
from harvestry_common.errors import Invalid
from harvestry_common.files import make_folder, rename_durably, replacing, sync_file, write_durably
from harvestry_common.warc.writer import OPEN, end_of_whole_records, finish

_LOGS = ("alerts", "nonfatal-errors", "runtime-errors", "uri-errors")
_REPORTS = ("crawl", "processors", "frontier-summary")


class Workplace:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        self.root = self._folder / PRIVATE / "heritrix"

    def job(self, tag: str) -> Path:
        """Its name is the job's, which must be unique in a Heritrix that runs several."""
        return self.root / f"harvestry-{tag}"

    def has_checkpoint(self, tag: str, name: str) -> bool:
        return bool(name) and (self.job(tag) / "checkpoints" / name / "valid").exists()

    def newest_checkpoint(self, tag: str) -> str:
        return max((path.parent.name for path in self.job(tag).glob("checkpoints/*/valid")), default="")

    def prepare(self, tag: str, made: Configuration, *, afresh: bool) -> None:
        job = self.job(tag)
        for stale in ("state", "checkpoints") if afresh else ():
            shutil.rmtree(job / stale, ignore_errors=True)
        make_folder(job / "state")
        # Its database would otherwise refuse to work with under 5 GB free. The agent has its own floor.
        (job / "state" / "je.properties").write_text("je.freeDisk=0\n")
        (job / "crawler-beans.cxml").write_text(made.beans, encoding="utf-8")
        (job / "seeds.txt").write_text(made.seeds, encoding="utf-8")

    def _warcs(self, ending: str = "") -> list[Path]:
        return sorted(self.root.glob(f"harvestry-*/{WRITTEN}/warcs/*.warc.gz{ending}"))

    def sync_warcs(self) -> None:
        """Before their URLs are committed as done. Those that have been closed are handed over."""
        for path in self._warcs(OPEN):
            with suppress(FileNotFoundError):
                sync_file(path)
        for path in self._warcs():
            sync_file(path)
            rename_durably(path, self._folder / path.name)

    def mend_warcs(self) -> None:
        """Only while Heritrix is not writing. It calls a file invalid after any failure to write to it."""
        # What it was downloading may be the very thing that fills the disk.
        for scratch in self.root.glob("harvestry-*/scratch"):
            shutil.rmtree(scratch, ignore_errors=True)
        for path in self._warcs(".invalid"):
            path.rename(path.with_suffix(OPEN))
        for path in self._warcs(OPEN):
            finish(path, end_of_whole_records(path))
        self.sync_warcs()

    def keep_papers(self) -> None:
        """Heritrix's configuration, reports and logs of errors, beside the crawl's own."""
        job = max(self.root.glob("harvestry-*"), key=os.path.getmtime, default=self.root)
        with suppress(FileNotFoundError, Invalid):
            beans = (job / "crawler-beans.cxml").read_text(encoding="utf-8", errors="replace")
            write_durably(self._folder / "crawler-beans.cxml", without_secrets(beans).encode())
        for name in _REPORTS:
            if path := max(job.glob(f"[0-9]*/reports/{name}-report.txt"), default=None):
                write_durably(self._folder / f"heritrix-{name}-report.txt", path.read_bytes())
        for name in _LOGS:
            # Each launch and each checkpoint begins another.
            parts = [path for path in job.glob(f"**/logs/{name}.log*") if path.stat().st_size]
            if parts:
                with replacing(self._folder / f"heritrix-{name}.log") as whole:
                    for path in sorted({each.resolve() for each in parts}, key=os.path.getmtime):
                        with path.open("rb") as part:
                            shutil.copyfileobj(part, whole)

    def clear(self) -> None:
        """Once the crawl cannot go on. A file that Heritrix may still be writing keeps its folder."""
        if not self._warcs("*"):
            shutil.rmtree(self.root, ignore_errors=True)
