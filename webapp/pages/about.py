"""The public page that a harvest's user agent names."""

from http import HTTPStatus

from core_server.harvests.introducing import notice_at
from harvestry_common.identity import PRODUCT
from webapp.replies import Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


@routes.get("/about/{key}")
def about(visit: Visit, key: str) -> Reply:
    with visit.reading() as session:
        about = notice_at(session, key)
    return visit.page(
        "about.html", HTTPStatus.OK if about else HTTPStatus.NOT_FOUND, about=about, token=PRODUCT
    )
