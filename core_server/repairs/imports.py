"""Staging a file as the capture of a URL. It is in the database until its result is checked."""

import mimetypes
import re
from datetime import UTC, datetime, tzinfo
from urllib.parse import urlsplit

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from core_server import text
from core_server.authority import Actor
from core_server.columns import now
from core_server.database import Database
from core_server.harvests.models import Result, ResultState
from core_server.repairs.changes import fingerprint, web_address
from core_server.repairs.limits import MOST_IMPORT_BYTES
from core_server.repairs.models import Change, ChangeKind, IfPresent, ImportBlock, Repair
from core_server.repairs.staging import stage
from harvestry_common import wording
from harvestry_common.errors import Invalid, TooLarge

BLOCK_BYTES = 1_000_000
EARLIEST = datetime(1990, 1, 1, tzinfo=UTC)

_MEDIA_TYPE = re.compile(r"[\w!#$&^.+-]+/[\w!#$&^.+-]+( ?;[ -~]*)?", re.ASCII)
_UNKNOWN = "application/octet-stream"


def stage_import(
    session: Session,
    actor: Actor,
    harvest_id: int,
    number: int,
    url: str,
    filename: str,
    content: bytes,
    *,
    media_type: str = "",
    dated: datetime | None = None,
    if_present: IfPresent = IfPresent.REPLACE,
) -> None:
    """Without a type, the file's name or the URL gives it. Without a date, it is dated now."""
    url = web_address(url)
    filename = " ".join("".join(filter(str.isprintable, filename)).split())[-text.NAME_LENGTH :] or "unnamed"
    if not content:
        raise Invalid(f"{filename} is empty. Choose the file that belongs at this URL.", field="file")
    if len(content) > MOST_IMPORT_BYTES:
        most = wording.size(MOST_IMPORT_BYTES)
        raise TooLarge(f"{filename} is larger than the {most} that can be imported. Fetch it instead.")
    media_type = checked_type(media_type) or _guess(filename, url, content)
    _check_time(dated)
    change = Change(
        kind=ChangeKind.IMPORT,
        url=url,
        fingerprint=fingerprint(url),
        if_present=if_present,
        filename=filename,
        media_type=media_type,
        size=len(content),
        dated=dated or now(),
    )
    stage(session, actor, harvest_id, number, [change])
    for place, start in enumerate(range(0, len(content), BLOCK_BYTES)):
        block = content[start : start + BLOCK_BYTES]
        session.execute(insert(ImportBlock).values(change_id=change.id, number=place, content=block))


def drop_spent_imports(database: Database) -> None:
    """Not before their result is checked: until then the repair may be given up, and staged again."""
    held = select(ImportBlock.change_id).join(Change).join(Change.repair).join(Repair.result)
    with database.reading() as session:
        spent = session.scalars(held.where(Result.state != ResultState.RECEIVING).distinct().limit(100)).all()
    if spent:
        with database.writing() as session:
            session.execute(delete(ImportBlock).where(ImportBlock.change_id.in_(spent)))


def checked_type(typed: str) -> str:
    media_type = text.line(typed, field="media_type", called="the type")
    if media_type and not _MEDIA_TYPE.fullmatch(media_type):
        raise Invalid(
            f"{media_type[:80]!r} is not a type. Write one like application/pdf, or leave it empty.",
            field="media_type",
        )
    return media_type


def read_time(typed: str, zone: tzinfo) -> datetime | None:
    if not typed.strip():
        return None
    try:
        time = datetime.fromisoformat(typed.strip())
    except ValueError:
        raise Invalid(
            f"{typed[:80]!r} is not a date. Write year-month-day, such as 2024-05-01 or 2024-05-01 12:00.",
            field="dated",
        ) from None
    time = time if time.tzinfo else time.replace(tzinfo=zone)
    _check_time(time)
    return time


def _check_time(dated: datetime | None) -> None:
    if dated and not EARLIEST <= dated <= now():
        raise Invalid(
            f"Give a date between {EARLIEST.year} and now, or leave it empty for now.", field="dated"
        )


def _guess(filename: str, url: str, content: bytes) -> str:
    # The type of data.csv.gz is not that of what it unpacks to.
    guesses = (mimetypes.guess_type(f"/{name}") for name in (filename, urlsplit(url).path))
    kind, packing = next((each for each in guesses if any(each)), (None, None))
    if packing or not kind:
        return "application/gzip" if packing == "gzip" else _UNKNOWN
    if kind.startswith("text/") and not content.isascii() and _is_utf8(content):
        return f"{kind}; charset=utf-8"
    return kind


def _is_utf8(content: bytes) -> bool:
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    return True
