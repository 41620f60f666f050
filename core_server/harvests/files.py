"""A harvest's files and log, fetched for someone who may see it, from whichever service has them."""

from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from core_server.authority import Actor
from core_server.core import Core
from core_server.harvests.finding import get_harvest, result_numbered
from harvestry_common.errors import NotFound
from wsdl.asset_store import CRAWL_LOG, FileContent, StoredFile
from wsdl.transfers import all_files

LOG_BYTES_PER_LINE = 1000


@dataclass(frozen=True)
class LogLine:
    time: str
    status: str
    size: str
    url: str
    media_type: str
    notes: str


def _result_id(core: Core, actor: Actor, harvest_id: int, number: int) -> UUID:
    with core.database.reading() as session:
        return result_numbered(get_harvest(session, actor, harvest_id), number).id


def list_files(core: Core, actor: Actor, harvest_id: int, number: int) -> list[StoredFile]:
    return list(all_files(core.store, _result_id(core, actor, harvest_id, number)))


def open_file(core: Core, actor: Actor, harvest_id: int, number: int, name: str) -> FileContent:
    return core.store.fetch_file(_result_id(core, actor, harvest_id, number), name, 0, None)


def latest_log_lines(core: Core, actor: Actor, harvest_id: int, count: int) -> list[LogLine]:
    """Newest first."""
    with core.database.reading() as session:
        attempt = get_harvest(session, actor, harvest_id).attempt
        if attempt is None:
            return []
        attempt_id, result_id, agent = attempt.id, attempt.result.id, attempt.agent
        on_agent = not attempt.closed and attempt.result.files is None
        if on_agent and agent.is_silent(core.settings.silence):
            return []
    length = count * LOG_BYTES_PER_LINE
    tail = b""
    if on_agent:
        with suppress(NotFound):
            tail = b"".join(core.agent(agent.name, agent.url).tail_log(attempt_id, length).blocks)
    else:
        with suppress(NotFound):
            tail = b"".join(core.store.fetch_file(result_id, CRAWL_LOG, -length, None).content.blocks)
    # The first line may begin before the tail, and the last may still be being written.
    lines = tail.decode(errors="replace").split("\n")[len(tail) >= length : -1]
    rows = (line.split() for line in reversed(lines[-count:]))
    return [LogLine(row[0], row[1], row[2], row[3], row[6], row[11]) for row in rows if len(row) >= 12]
