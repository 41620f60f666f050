"""Counts by host, media type and status. They are of crawl.log's lines, and are committed with them."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from harvestry_common.crawl_reports import write_report
from harvestry_common.crawl_views import CountedBy
from harvestry_common.urls import host_of

# By triggers, each host's `queued` is right whatever puts a URL in the queue or takes it out.
SCHEMA = """
CREATE TABLE counts (
    kind TEXT, name TEXT, urls INTEGER DEFAULT 0, bytes INTEGER DEFAULT 0, robots INTEGER DEFAULT 0,
    queued INTEGER DEFAULT 0, PRIMARY KEY (kind, name)
) WITHOUT ROWID;
CREATE TRIGGER count_queued AFTER INSERT ON queue BEGIN
    INSERT INTO counts (kind, name, queued) VALUES ('host', new.host, 1)
    ON CONFLICT (kind, name) DO UPDATE SET queued = queued + 1;
END;
CREATE TRIGGER count_unqueued AFTER DELETE ON queue BEGIN
    UPDATE counts SET queued = queued - 1 WHERE kind = 'host' AND name = old.host;
END;
"""
_ADD = """
INSERT INTO counts (kind, name, urls, bytes, robots) VALUES (?, ?, ?, ?, ?)
ON CONFLICT (kind, name) DO UPDATE
SET urls = urls + excluded.urls, bytes = bytes + excluded.bytes, robots = robots + excluded.robots
"""
_FORBIDDEN_BY_ROBOTS = "-9998"


def count_lines(db: sqlite3.Connection, lines: Iterable[str]) -> None:
    """Call with the lines that the next commit makes part of crawl.log."""
    alike: defaultdict[tuple[str, str, str], list[int]] = defaultdict(list)
    for line in lines:
        _, status, size, url, _, _, media_type, _ = line.split(None, 7)
        alike[host_of(url), media_type, status].append(0 if size == "-" else int(size))
    for (host, media_type, status), sizes in alike.items():
        figures = (len(sizes), sum(sizes), len(sizes) * (status == _FORBIDDEN_BY_ROBOTS))
        db.execute(_ADD, (CountedBy.HOST, host, *figures))
        db.execute(_ADD, (CountedBy.STATUS, status, *figures))
        if not status.startswith("-"):
            db.execute(_ADD, (CountedBy.MEDIA_TYPE, media_type, *figures))


def write_reports(db: sqlite3.Connection, folder: Path) -> None:
    for by in CountedBy:
        rows = db.execute(
            "SELECT urls, bytes, name, robots, queued FROM counts WHERE kind = ? AND urls + queued > 0 "
            "ORDER BY urls DESC, name",
            (by,),
        )
        write_report(folder, by, rows)
