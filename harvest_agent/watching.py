"""Answering the core's questions about a job, in the agent's process, from the job's folder."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from harvest_agent.harvester import Watch, Watchable, open_harvester
from harvest_agent.job import Job
from harvestry_common.crawl_views import NotWatchable
from harvestry_common.errors import Busy
from harvestry_common.files import BLOCK
from harvestry_common.profile import Profile
from wsdl.mtom import Attachment

SEARCHES_AT_ONCE = 4

_searches = threading.Semaphore(SEARCHES_AT_ONCE)


def watch_of(job: Job) -> Watch:
    named = (each.value for each in job.record.plan.settings if each.name == "harvester")
    name = next(named, Profile.model_fields["harvester"].default)
    if not isinstance(harvester := open_harvester(name), Watchable):
        raise NotWatchable(
            f"The harvester “{name}” cannot show its queue and counts, or be amended, while it runs. "
            "Its log shows what it has fetched."
        )
    return harvester.watch(job.folder.out)


@contextmanager
def searching() -> Iterator[None]:
    """Searches share Python's lock with the heartbeat and the uploads, so only a few run at once."""
    if not _searches.acquire(timeout=1):
        raise Busy("The agent is busy with other searches. Try again in a moment.")
    try:
        yield
    finally:
        _searches.release()


def log_so_far(path: Path) -> Attachment:
    """From the open file, which stays whole if the crawl replaces the log or the job is cleared away."""
    try:
        file = path.open("rb")
    except FileNotFoundError:
        return Attachment.of_bytes(b"")
    size = os.fstat(file.fileno()).st_size
    return Attachment(_blocks(file, size), size)


def _blocks(file: IO[bytes], left: int) -> Iterator[bytes]:
    with file:
        while left and (block := file.read(min(BLOCK, left))):
            left -= len(block)
            yield block
