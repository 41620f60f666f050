"""What became of one URL, and downloading its payload."""

import mimetypes
import re
from pathlib import PurePosixPath
from urllib.parse import unquote

from anyascii import anyascii

from core_server.copies.services import list_copies
from core_server.review.api import open_review
from webapp.pages.harvests.frame import from_afar
from webapp.pages.review.explore.views import OUTCOMES
from webapp.pages.review.frame import address_in, may_repair, review_asked_for, tool_page
from webapp.pages.search import moment_of
from webapp.replies import Reply, attached
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


@routes.get("/harvests/{harvest_id:int}/explore/url")
def one_url(visit: Visit, harvest_id: int) -> Reply:
    if not (review := review_asked_for(visit, harvest_id)):
        return tool_page(visit, harvest_id, "explore", "review/explore/frame.html", None)
    url = address_in(visit.query, "url") or review.seeds[0]
    details, trouble = from_afar(lambda: review.describe(url), None)
    values: dict[str, object] = {
        "details": details,
        "trouble": trouble,
        "outcomes": OUTCOMES,
        "time_of": moment_of,
    }
    values["copies"], values["copies_trouble"] = from_afar(
        lambda: list_copies(visit.core, visit.actor, harvest_id, review.number, url), None
    )
    template = "review/explore/url.html"
    return tool_page(
        visit, harvest_id, "explore", template, review, may_repair=may_repair(visit, review), **values
    )


@routes.get("/harvests/{harvest_id:int}/results/{number:int}/payload")
def payload(visit: Visit, harvest_id: int, number: int) -> Reply:
    review = open_review(visit.core, visit.actor, harvest_id, number)
    url = address_in(visit.query, "url") or review.seeds[0]
    found = review.payload(url, visit.query.words("time") or None)
    return attached(_file_name(url, found.media_type), found.size, found.content.blocks)


def _file_name(url: str, media_type: str) -> str:
    path = re.split("[?#]", url.partition("://")[2], maxsplit=1)[0].partition("/")[2]
    name = re.sub(r"[^A-Za-z0-9._-]+", "_", anyascii(unquote(path.rpartition("/")[2])))[-100:]
    name = name.strip("._") or "index"
    return name if PurePosixPath(name).suffix else name + (mimetypes.guess_extension(media_type) or "")
