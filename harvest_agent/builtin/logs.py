"""crawl.log, in Heritrix's columns, and left-out.log. Lines reach the disk in batches."""

import os
import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path

from harvest_agent.builtin import certificates
from harvest_agent.builtin.fetch import Attempt
from harvest_agent.builtin.frontier import EMBED, FRAME, GUESSED, IMPORTED, Candidate
from harvest_agent.builtin.response import Response
from harvestry_common.files import replacing
from harvestry_common.warc.writer import timestamp17, warc_date

_HOPS_SHOWN = 50
_GUESS = re.compile(f"[{GUESSED}].")
_MEDIA_TYPE = re.compile(r"[!-~]{1,100}")
_TRUNCATION_NOTES = {"length": "lenTrunc", "time": "timeTrunc", "disconnect": "disconnectTrunc"}


class Log:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.lines: list[str] = []

    def sync(self) -> int:
        """Make the lines so far durable, and return the file's length."""
        if self.lines:
            self.append(self.lines)
            self.lines.clear()
        return self.path.stat().st_size

    def append(self, lines: Iterable[str]) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            file.writelines(lines)
            file.flush()
            os.fsync(file.fileno())

    def keep_only(self, wanted: Callable[[str], bool]) -> None:
        with self.path.open("rb") as old, replacing(self.path) as new:
            new.writelines(line for line in old if wanted(line.decode()))


def left_out_line(url: str, via: str, reason: object) -> str:
    return f"{url}\t{via or '-'}\t{reason}\n"


def crawl_line(
    candidate: Candidate,
    status: int,
    seed: str,
    attempt: Attempt | None = None,
    digest: str = "-",
    note: str = "",
) -> str:
    size, media_type, timing, notes = "-", "", "-", [note]
    if attempt:
        timing = timing_of(attempt.began, attempt.seconds)
        if isinstance(response := attempt.result, Response):
            size, media_type = str(response.size), response.media_type
            notes.append(_TRUNCATION_NOTES.get(response.exchange.truncated or "", ""))
            if fault := response.exchange.fields.get(certificates.FIELD):
                notes.append(f"cert={fault}")
    if candidate.tries > 1:
        notes.append(f"{candidate.tries}t")
    noted = ",".join(filter(None, notes))
    return in_columns(
        candidate, status, seed, size=size, media_type=media_type, timing=timing, digest=digest, notes=noted
    )


def timing_of(began: datetime, seconds: float) -> str:
    return f"{timestamp17(began)}+{seconds * 1000:.0f}"


def in_columns(
    candidate: Candidate,
    status: int,
    seed: str,
    *,
    size: str,
    media_type: str,
    timing: str,
    digest: str,
    notes: str,
    thread: int = 1,
) -> str:
    hops = _GUESS.sub("X", candidate.hops).replace(FRAME, EMBED).replace(IMPORTED, "")
    if len(hops) > _HOPS_SHOWN:
        hops = f"{len(hops) - _HOPS_SHOWN}+{hops[-_HOPS_SHOWN:]}"
    media_type = media_type if _MEDIA_TYPE.fullmatch(media_type) else "unknown"
    return (
        f"{warc_date(datetime.now(UTC))} {status:>5} {size:>10} {candidate.url} {hops or '-'} "
        f"{candidate.via or '-'} {media_type} #{thread:03} {timing} {digest} {seed} {notes or '-'}\n"
    )
