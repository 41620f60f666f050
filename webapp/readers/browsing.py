"""Browsing by label, title, subject, creator and date."""

from dataclasses import replace
from typing import Any

from core_server.paging import page_from
from core_server.publishing.headings import DIGITS, OTHER, initial_of, key_of
from core_server.publishing.models import HeadingKind
from core_server.reading import browsing
from core_server.reading.browsing import Shelf, Value
from core_server.reading.models import Use
from core_server.reading.reader import Reader
from core_server.reading.remembering import remembered
from harvestry_common.errors import NotFound
from webapp.readers.frame import WAYS, count, page, reading
from webapp.replies import Reply
from webapp.routes import Routes
from webapp.visit import Fields, Visit

routes = Routes()

VALUES_A_PAGE = 120


@routes.get("/read/browse/{way}")
def browse(visit: Visit, way: str) -> Reply:
    if way not in WAYS:
        raise NotFound(f"Items can be browsed by {', '.join(WAYS[:-1])} or {WAYS[-1]}.")
    with reading(visit) as reader:
        uuid = visit.query.words("collection")
        collection = reader.collection(uuid) if uuid else None
        shelf = Shelf((collection.id,) if collection else ())
        show = {"title": _titles, "date": _dates}.get(way, _values)
        shown: dict[str, Any] = {"letters": [], "values": None, "years": {}, "items": None, "chosen": ""}
        shown |= show(reader, shelf, way, visit.query)
        count(visit, Use.VISIT, *shelf.collections)
        return page(visit, reader, "browse", collection=collection, way=way, **shown)


def _titles(reader: Reader, shelf: Shelf, way: str, query: Fields) -> dict[str, Any]:
    initials = browsing.values(reader.session, shelf.collections, HeadingKind.INITIAL)
    if letter := query.words("letter"):
        shelf = replace(shelf, kind=HeadingKind.INITIAL, value=letter)
    shelf = replace(shelf, words=query.words("words"))
    return {
        "letters": sorted((each.name for each in initials), key=_letter_order),
        "items": browsing.items(reader, shelf, query.number("page")),
        "chosen": shelf.words,
    }


def _dates(reader: Reader, shelf: Shelf, way: str, query: Fields) -> dict[str, Any]:
    kinds = (HeadingKind.ARCHIVED, HeadingKind.DATED)
    for kind in kinds:
        if year := query.words(kind):
            found = browsing.items(reader, replace(shelf, kind=kind, value=year), query.number("page"))
            return {"items": found, "chosen": f"{kind} {year}"}
    return {"years": {str(it): browsing.values(reader.session, shelf.collections, it)[::-1] for it in kinds}}


def _values(reader: Reader, shelf: Shelf, way: str, query: Fields) -> dict[str, Any]:
    session, kind = reader.session, None if way == "label" else HeadingKind(way)
    if value := query.words("value"):
        shelf = replace(shelf, kind=kind, value=value) if kind else replace(shelf, label=value)
        return {"items": browsing.items(reader, shelf, query.number("page")), "chosen": value}
    within = shelf.collections
    found = browsing.values(session, within, kind) if kind else browsing.labels(session, within)
    by_letter = remembered(session, ("letters", way, within), lambda: _by_letter(found))
    letters = sorted(by_letter, key=_letter_order) if len(found) > VALUES_A_PAGE // 4 else []
    wanted = by_letter.get(letter, []) if (letter := query.words("letter")) else found
    return {"letters": letters, "values": page_from(wanted, query.number("page"), VALUES_A_PAGE)}


def _by_letter(values: list[Value]) -> dict[str, list[Value]]:
    found: dict[str, list[Value]] = {}
    for each in values:
        found.setdefault(initial_of(key_of(each.name)), []).append(each)
    return found


def _letter_order(letter: str) -> tuple[bool, bool, str]:
    return letter == OTHER, letter == DIGITS, letter
