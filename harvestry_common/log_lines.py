"""What is logged, as text or JSON. Nothing in a message can begin a line."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime

FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class Entry:
    time: float
    level: str
    service: str
    process: int
    logger: str
    line_number: int
    harvest: int | None
    message: str
    cause: str = ""
    """The error, without its traceback."""
    traceback: str = ""
    repeats: int = 0
    """If any, it stands for so many that were left out."""
    since: float = 0.0
    """When it was last written."""


def printable(text: str) -> str:
    """Line breaks, a terminal's escapes and marks that turn text round are spelt out."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def as_text(entry: Entry) -> str:
    about = f" harvest={entry.harvest}" if entry.harvest else ""
    start = f"{_local(entry.time)} {entry.level.upper()} {entry.service}{about}:"
    more = ""
    if entry.repeats:
        more = f" ({entry.repeats:,} more time{'s' if entry.repeats > 1 else ''} since {_local(entry.since)})"
    traceback = entry.traceback.split("\n") if entry.traceback else []
    lines = [entry.message + more, *(f"| {line}" for line in traceback)]
    return "".join(f"{start} {printable(line)}\n" for line in lines)


def as_json(entry: Entry) -> str:
    fields = {
        "time": _utc(entry.time),
        "level": entry.level,
        "service": entry.service,
        "harvest": entry.harvest,
        "message": entry.message,
        "repeats": entry.repeats,
        "since": entry.repeats and _utc(entry.since),
        "traceback": entry.traceback,
        "logger": entry.logger,
        "process": entry.process,
        "format": FORMAT,
    }
    return json.dumps({name: value for name, value in fields.items() if value}, separators=(",", ":")) + "\n"


def _local(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).astimezone().isoformat(timespec="seconds")


def _utc(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds")
