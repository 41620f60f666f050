"""Reviewers' notes on a harvest's pages."""

import hashlib
from collections.abc import Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session, joinedload

from core_server import text
from core_server.accounts.services import user_of
from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.database import fetch
from core_server.harvests.finding import get_harvest
from core_server.harvests.models import Harvest
from core_server.review.models import PageNote
from harvestry_common.errors import Conflict, Forbidden, Invalid, NotFound
from harvestry_common.url_keys import url_key

LONGEST_URL = 8000
MOST_NOTES = 100
"""On one page."""


def page_address(url: str) -> str:
    url = url.strip()
    if not url.lower().startswith(("http://", "https://", "ftp://")) or not url.isprintable():
        raise Invalid("Give the page's whole address, such as https://example.org/about.", field="url")
    if len(url) > LONGEST_URL:
        raise Invalid(f"An address may have at most {LONGEST_URL:,} characters.", field="url")
    return url


def _page(url: str) -> str:
    return hashlib.sha256(url_key(url).encode(errors="replace")).hexdigest()


def notes_on(session: Session, actor: Actor, harvest_id: int, url: str) -> Sequence[PageNote]:
    """Oldest first."""
    get_harvest(session, actor, harvest_id)
    query = select(PageNote).where(PageNote.harvest_id == harvest_id, PageNote.page == _page(url))
    return session.scalars(query.options(joinedload(PageNote.author)).order_by(PageNote.id)).all()


def noted_pages(session: Session, actor: Actor, harvest_id: int) -> list[str]:
    """In the order of their first notes."""
    get_harvest(session, actor, harvest_id)
    firsts = select(func.min(PageNote.id)).where(PageNote.harvest_id == harvest_id).group_by(PageNote.page)
    return list(session.scalars(select(PageNote.url).where(PageNote.id.in_(firsts)).order_by(PageNote.id)))


def add_note(session: Session, actor: Actor, harvest_id: int, url: str, note: str) -> None:
    harvest = _to_annotate(session, actor, harvest_id)
    url, note = page_address(url), text.note(note, field="note", called="the note", required=True)
    if not harvest.attempts:
        raise Conflict(f"Harvest {harvest_id} has not run, so it has no pages. Add an annotation instead.")
    others = notes_on(session, actor, harvest_id, url)
    if any((each.author_id, each.note) == (actor.user_id, note) for each in others):
        return
    if len(others) >= MOST_NOTES:
        raise Conflict(f"A page may have {MOST_NOTES} notes. Delete some of this one's first.")
    author = user_of(session, actor)
    session.add(PageNote(harvest_id=harvest_id, page=_page(url), url=url, author=author, note=note))
    audit(session, actor, "note_page", harvest, f"Added a note on {url}", {"note": (None, note)})


def delete_note(session: Session, actor: Actor, harvest_id: int, note_id: int) -> None:
    harvest = _to_annotate(session, actor, harvest_id)
    note = session.get(PageNote, note_id)
    if note is None:
        return
    if note.harvest_id != harvest_id:
        raise NotFound(f"Harvest {harvest_id} has no note {note_id}.")
    if note.author_id != actor.user_id:
        raise Forbidden(f"Only its author, {note.author.username}, may delete this note.")
    session.delete(note)
    message = f"Deleted a note on {note.url}"
    audit(session, actor, "delete_page_note", harvest, message, {"note": (note.note, None)})


def _to_annotate(session: Session, actor: Actor, harvest_id: int) -> Harvest:
    harvest = fetch(session, Harvest, harvest_id, lock=True)
    actor.require(Privilege.ANNOTATE, over=harvest)
    return harvest
