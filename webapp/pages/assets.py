from harvestry_common.errors import NotFound
from webapp.rendering import STATIC
from webapp.replies import Content
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

_TYPES = {"css": "text/css; charset=utf-8", "js": "text/javascript; charset=utf-8", "svg": "image/svg+xml"}


@routes.get("/static/{name}")
def static_file(visit: Visit, name: str) -> Content:
    if name not in STATIC:
        raise NotFound("There is no such file.")
    # Pages ask for these under a digest of their content.
    return Content(STATIC[name], _TYPES[name.rpartition(".")[2]], headers={"Cache-Control": "max-age=604800"})
