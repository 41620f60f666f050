"""A service's latest warnings and errors, from all of its processes.

The file has a fixed size and is overwritten in place, so it takes warnings even when its disk is full.
Each line is JSON, padded to one length. The first says whether the service is running.
"""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from harvestry_common.log_file import taking_turns

FORMAT = 1
FILE_NAME = "warnings.jsonl"
MOST_KEPT = 100
MOST_OF_A_KIND = 20
"""From one line of code, so that a flood about harvested URLs leaves room for the rest."""
LINE_BYTES = 1024

_SIZE = (MOST_KEPT + 1) * LINE_BYTES
_FIELDS = {"key": str, "kind": str, "first": float, "last": float, "count": int, "message": str}


@dataclass(frozen=True, kw_only=True)
class RecentWarning:
    first_at: datetime
    last_at: datetime
    count: int
    is_error: bool
    message: str
    harvest: int | None = None


def mark_running(folder: Path, running: bool) -> bool:
    """Returns whether it was marked as running before. The file gets its full size here."""
    was_running = False
    with suppress(OSError), taking_turns(folder / FILE_NAME, os.O_RDWR | os.O_CREAT) as (file, _):
        content = os.pread(file, _SIZE, 0)
        was_running = _parsed(content[:LINE_BYTES]).get("running") is True
        os.pwrite(file, _padded({"format": FORMAT, "running": running}), 0)
        whole = max(len(content) // LINE_BYTES, 1)
        os.pwrite(file, _padded({}) * (MOST_KEPT + 1 - whole), whole * LINE_BYTES)
    return was_running


def keep_warning(folder: Path, key: str, kind: str, warning: RecentWarning) -> None:
    """One with the same `key` is counted again. Whatever goes wrong, only the warning is lost."""
    with suppress(OSError), taking_turns(folder / FILE_NAME, os.O_RDWR) as (file, _):
        kept = _entries(os.pread(file, _SIZE, 0))
        place = _place_for(kept, key, kind)
        earlier = kept[place] if place in kept and kept[place]["key"] == key else {}
        entry = {
            "last": warning.last_at.timestamp(),
            "first": earlier.get("first", warning.first_at.timestamp()),
            "count": earlier.get("count", 0) + warning.count,
            "error": warning.is_error,
            "harvest": warning.harvest,
            "key": key,
            "kind": kind,
            "message": warning.message[:LINE_BYTES],
        }
        while (excess := len(line := _padded(entry)) - LINE_BYTES) > 0:
            entry["message"] = entry["message"][: -max(excess // 6, 2)] + "…"
        os.pwrite(file, line, place * LINE_BYTES)


def read_warnings(folder: Path) -> list[RecentWarning]:
    """Newest first."""
    try:
        with taking_turns(folder / FILE_NAME, os.O_RDONLY) as (file, _):
            entries = _entries(os.pread(file, _SIZE, 0))
    except OSError:
        return []
    return [
        RecentWarning(
            first_at=datetime.fromtimestamp(each["first"], UTC),
            last_at=datetime.fromtimestamp(each["last"], UTC),
            count=each["count"],
            is_error=bool(each.get("error")),
            message=each["message"],
            harvest=each["harvest"] if isinstance(each.get("harvest"), int) else None,
        )
        for each in sorted(entries.values(), key=lambda each: -each["last"])
    ]


def _place_for(kept: dict[int, dict[str, Any]], key: str, kind: str) -> int:
    if same := [place for place, each in kept.items() if each["key"] == key]:
        return same[0]
    rivals = [place for place, each in kept.items() if each["kind"] == kind]
    if len(rivals) < MOST_OF_A_KIND:
        rivals = list(range(1, MOST_KEPT + 1))
    return min(rivals, key=lambda place: kept[place]["last"] if place in kept else 0)


def _entries(content: bytes) -> dict[int, dict[str, Any]]:
    """By place. One that a power cut has torn counts as free."""
    lines = {
        place: _parsed(content[place * LINE_BYTES : (place + 1) * LINE_BYTES])
        for place in range(1, MOST_KEPT + 1)
    }
    return {
        place: each
        for place, each in lines.items()
        if all(isinstance(each.get(name), kind) for name, kind in _FIELDS.items())
        and 0 < each["first"] < 2**35
        and 0 < each["last"] < 2**35
    }


def _parsed(line: bytes) -> dict[str, Any]:
    try:
        parsed = json.loads(line)
    except ValueError:
        return {}
    return parsed if isinstance(parsed, dict) else {}


def _padded(entry: dict[str, Any]) -> bytes:
    text = json.dumps(entry, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="replace").ljust(LINE_BYTES - 1) + b"\n"
