"""The pages as a CherryPy application: finding the route, guarding it, and turning errors into pages."""

import hmac
import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from typing import Any
from urllib.parse import urlencode, urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import cherrypy
from cherrypy._cprequest import Request

from core_server.accounts import logins
from core_server.accounts.authenticators import open_authenticator
from core_server.core import Core
from core_server.system.parameters import parameters
from harvestry_common.errors import Forbidden, HarvestryError, NotFound, Unavailable
from harvestry_common.limits import retry_headers
from webapp.cookies import LOGIN, Cookies
from webapp.limits import limits_of
from webapp.open_routes import OPEN_ROUTES
from webapp.pages import ROUTES
from webapp.readers import frame as readers
from webapp.reading_forms import read_form
from webapp.rendering import TEMPLATES
from webapp.replies import Content, Redirect, Reply, see_other
from webapp.routes import Route
from webapp.visit import Fields, Visit

# What is left to someone who must choose a new password.
_BEFORE_A_NEW_PASSWORD = ("/account/password", "/logout", "/help/{chapter}")
_FOR_THE_PUBLIC = ("/about/", "/ark:")
_READERS_ROUTES = [each for each in ROUTES if readers.is_readers(each.path) and str(each) in OPEN_ROUTES]

log = logging.getLogger(__name__)


def pages(core: Core, *, readers_only: bool = False) -> WSGIApplication:
    # Bad settings should stop the start, not the first login.
    open_authenticator(core.settings)

    class PageRequest(Request):  # type: ignore[misc]
        show_tracebacks = False
        # A form is read only once its sender is known.
        process_request_body = False

        def get_resource(self, path: str) -> None:
            self.config: dict[str, Any] = {}
            self.handler = lambda: _answer(core, self, readers_only)

    # For a request too garbled to reach a page.
    PageRequest.error_page = {"default": lambda status, **_: f"{status}. Check the address, and try again."}
    # Every login needs these, and a crowd of them would each compile its own.
    for template in ("base.html", "kit.html", "login.html", "dashboard.html", "harvests/tables.html"):
        TEMPLATES.get_template(template)
    application = cherrypy.Application(None)
    application.request_class = PageRequest
    cherrypy.log.screen = False
    cherrypy.log.access_log.propagate = False

    def app(environ: WSGIEnvironment, start_response: StartResponse) -> Iterator[bytes]:
        # CherryPy refuses a request with an odd cookie, and any archived page can set one.
        environ["harvestry.cookies"] = environ.pop("HTTP_COOKIE", "")
        with ExitStack() as held:
            environ["harvestry.held"] = held
            yield from held.enter_context(closing(application(environ, start_response)))

    return app


def _answer(core: Core, request: Any, readers_only: bool) -> bytes | Iterable[bytes]:
    visit = Visit(
        core=core,
        path=request.path_info,
        query=Fields(request.params),
        cookies=Cookies(request.wsgi_environ["harvestry.cookies"], core.settings.url),
        by_hand="X-Refresh" not in request.headers,
        head_only=request.method == "HEAD",
    )
    answer, refusal = _guarded, _refusal
    if readers_only or readers.is_readers(visit.path):
        answer, refusal = _for_readers, readers.refusal
        if readers_only or not core.settings.readers_port:
            visit.site = core.settings.readers_address
    try:
        if answer is _for_readers or visit.path.startswith(_FOR_THE_PUBLIC):
            limits_of(core).count_reader(request.wsgi_environ)
        reply = answer(visit, request)
        if _is_download(reply):
            request.wsgi_environ["harvestry.held"].enter_context(limits_of(core).downloads.place())
    except HarvestryError as error:
        page = refusal(visit, error)
        reply = replace(page, headers={**page.headers, **retry_headers(error)})
    except Exception:
        log.exception("The page %r failed.", visit.path)
        reply = refusal(visit, HarvestryError("The core's log has the details, for its operator."))
    return _send(visit, reply)


def _is_download(reply: Reply) -> bool:
    if isinstance(reply, Redirect) or isinstance(reply.body, bytes):
        return False
    return "Content-Disposition" in reply.headers


def _for_readers(visit: Visit, request: Any) -> Reply:
    """No login is looked at, and no form is read."""
    if visit.path == "/":
        return Redirect("/read/")
    if request.method in ("GET", "HEAD"):
        for route in _READERS_ROUTES:
            if (arguments := route.arguments(visit.path)) is not None:
                return route.handler(visit, **arguments)
    raise NotFound("There is no page at this address.")


def _guarded(visit: Visit, request: Any) -> Reply:
    method = "GET" if request.method == "HEAD" else request.method
    route, arguments = _route_for(method, visit.path)
    is_open = str(route) in OPEN_ROUTES
    if not is_open:
        visit.login = logins.resume(visit.core.database, visit.cookies.values(LOGIN), by_hand=visit.by_hand)
        if visit.login is None:
            return _to_login(visit, request)
        if visit.login.must_change_password and not (route and route.path in _BEFORE_A_NEW_PASSWORD):
            return Redirect("/account/password")
    if route is None:
        raise NotFound("There is no page at this address.")
    if method == "POST":
        _check_origin(visit, request)
        visit.form = visit.submitted = read_form(request, route)
        token = visit.form.get("token", "").encode()
        if not is_open and not hmac.compare_digest(token, visit.logged_in.form_token.encode()):
            raise Forbidden("This form is from an earlier login. Go back, reload the page and send it again.")
    return route.handler(visit, **arguments)


def _to_login(visit: Visit, request: Any) -> Redirect:
    if request.method != "POST":
        wanted = visit.path_with_query(visit.path)
        return Redirect("/login" if wanted == "/" else f"/login?{urlencode({'next': wanted})}")
    if visit.path == "/logout":
        return Redirect("/login")
    # Back to the page that the form was on.
    page = request.headers.get("Referer", "").partition("//")[2].partition("/")
    wanted = f"/{page[2]}".removeprefix(visit.url(""))[:2000]
    return Redirect(f"/login?{urlencode({'next': wanted, 'unsent': 1})}")


def _route_for(method: str, path: str) -> tuple[Route | None, dict[str, Any]]:
    for route in ROUTES:
        if route.method == method and (arguments := route.arguments(path)) is not None:
            return route, arguments
    return None, {}


def _check_origin(visit: Visit, request: Any) -> None:
    """Replay may differ from the core by its port alone, which SameSite cookies disregard."""
    site = urlsplit(visit.core.settings.url)
    ours = (f"{site.scheme}://{site.netloc}", f"{request.scheme}://{request.headers.get('Host')}")
    if request.headers.get("Origin", ours[0]) not in ours:
        raise Forbidden(
            f"This form was not sent from Harvestry's own pages, at {visit.core.settings.url}. If that is "
            "not the address that people use, the operator must set public_url."
        )


def _refusal(visit: Visit, error: HarvestryError) -> Content:
    if isinstance(error, Forbidden) and visit.login and not visit.actor.scopes:
        with suppress(Unavailable), visit.reading() as session:
            return visit.page("people/no_role.html", error.status, contact=parameters(session).login_contact)
    return visit.page("refusal.html", error.status, error=error)


def _send(visit: Visit, reply: Reply) -> bytes | Iterable[bytes]:
    if isinstance(reply, Redirect):
        if reply.saying:
            visit.cookies.leave_notice(reply.saying, visit.logged_in.form_token)
        reply = see_other(visit.url(reply.path))
    replay = urlsplit(visit.core.settings.replay_url)
    response = cherrypy.serving.response
    response.status = reply.status.value
    response.stream = not isinstance(reply.body, bytes)
    response.headers.update(
        {
            "Server": "Harvestry",
            "Content-Type": reply.content_type,
            "Cache-Control": "no-store",
            "Content-Security-Policy": f"default-src 'self'; frame-src {replay.scheme}://{replay.netloc}; "
            "frame-ancestors 'none'; form-action 'self'; base-uri 'none'",
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
            **reply.headers,
        }
    )
    for name, attributes in visit.cookies.outgoing.items():
        response.cookie[name] = attributes.pop("value")
        response.cookie[name].update(attributes)
    return reply.body
