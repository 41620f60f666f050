"""What became of one URL in a harvest."""

import time
from dataclasses import dataclass, field, replace

from core_server.harvests.watching import Whereabouts
from harvestry_common.crawl_views import QueuedUrl, QueueQuery
from harvestry_common.log_search import LogLine, LogName, LogQuery
from harvestry_common.url_search import spellings_of
from harvestry_common.urls import host_of

PATIENCE_SECONDS = 10


@dataclass
class Answer:
    """Of the URL and its near spellings. Each is in one list at most."""

    tried: list[LogLine] = field(default_factory=list)
    queued: list[QueuedUrl] = field(default_factory=list)
    left_out: list[LogLine] = field(default_factory=list)
    is_complete: bool = True
    """Otherwise the time ran out before all was searched."""


def ask_about(where: Whereabouts, url: str, *, has_queue: bool) -> Answer:
    """`url` is as `parse_seed` gives it."""
    answer, deadline = Answer(), time.monotonic() + PATIENCE_SECONDS

    def lines_in(log: LogName) -> dict[str, LogLine]:
        query = LogQuery(log=log, text=url, is_address=True)
        newest: dict[str, LogLine] = {}
        while True:
            page = where.search_log(query)
            newest = {line.url: line for line in reversed(page.lines)} | newest
            if not page.older or time.monotonic() > deadline:
                answer.is_complete &= not page.older
                return newest
            query = replace(query, before=page.older)

    # In the order in which a URL moves on, so that it cannot slip between two searches.
    left_out = lines_in(LogName.LEFT_OUT)
    for host in sorted({host_of(each) for each in spellings_of(url)}) if has_queue else ():
        query = QueueQuery(text=url, is_address=True, host=host)
        while True:
            page = where.queue(query)
            answer.queued += page.urls
            if not page.more or time.monotonic() > deadline:
                answer.is_complete &= not page.more
                break
            query = replace(query, after=page.more)
    # A refusal is in both logs, and left-out.log has it in words.
    logged = lines_in(LogName.CRAWL).values()
    answer.tried = [each for each in logged if not (each.url in left_out and _is_refusal(each))]
    answer.queued = [each for each in answer.queued if each.url not in {line.url for line in answer.tried}]
    taken = {each.url for each in answer.tried} | {each.url for each in answer.queued}
    answer.left_out = [line for line in left_out.values() if line.url not in taken]
    return answer


def _is_refusal(line: LogLine) -> bool:
    """Heritrix's codes for what a rule decided are those below -1000."""
    return line.status.startswith("-") and len(line.status) > len("-999")
