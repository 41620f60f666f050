"""A site on loopback with a members' area, behind a login form or HTTP Basic."""

import base64
import secrets
from http.cookies import SimpleCookie
from urllib.parse import parse_qsl

from harvestry_common.site_logins import make_login
from tests.sites import Site, response

USERNAME, PASSWORD = "archivist@library.test", "tūī & kea=swordfish"
BASIC = base64.b64encode(f"{USERNAME}:{PASSWORD}".encode()).decode()
MEMBERS_PAGES = ["/members/", "/members/1", "/members/2", "/members/3"]

FORM = """<form action="/search"><input name="q"></form>
<form method="post" action="{action}">
<input type="hidden" name="csrf" value="{token}"><input name="email" type="email">
<input name="pw" type="password"><input type="checkbox" name="remember">
<button name="go" value="1">Go</button>
</form>"""


class MemberSite(Site):
    def __init__(self, *, basic=False, session_length=1000, action="/session", **details):
        super().__init__(**details)
        self.basic, self.session_length, self.action = basic, session_length, action
        self.posts = []
        self.sessions = {}
        """Each cookie value given out, and how many more pages it opens."""
        self.token = secrets.token_hex(8)
        self.page("/", links=["/members/", "/public"])
        self.page("/public")
        for path, following in zip(MEMBERS_PAGES, [*MEMBERS_PAGES[1:], "/"], strict=True):
            self.page(path, body="For members. Log out", links=["/logout?next=/", following])

    def login(self, **changes):
        page = "" if self.basic else self.url("/login")
        return make_login(
            **{"site": self.url(), "page": page, "username": USERNAME, "password": PASSWORD} | changes
        )

    def secrets_in(self, content):
        words = [PASSWORD, "swordfish", USERNAME, "archivist%40", BASIC, *self.sessions]
        return [each for each in words if each.encode() in content]

    def _serve(self, request):
        if answer := self._guard(request):
            self.requests.append((request.path, request.headers))
            request.wfile.write(answer)
        else:
            super()._serve(request)

    def _guard(self, request):
        cookies = {name: each.value for name, each in SimpleCookie(request.headers["Cookie"] or "").items()}
        if request.command == "POST":
            return self._log_in(request, cookies)
        if request.path.startswith("/login") and "/login" not in self._answers:
            return self._form()
        if request.path.startswith("/logout"):
            self.sessions[cookies.get("sid")] = 0
        if not request.path.startswith("/members/"):
            return None
        if self.basic:
            accepted = request.headers["Authorization"] == f"Basic {BASIC}"
            return None if accepted else response(status=401, headers={"WWW-Authenticate": "Basic realm=x"})
        if not self.sessions.get(cookies.get("sid")):
            return response(status=302, headers={"Location": f"/login?next={request.path}"})
        self.sessions[cookies["sid"]] -= 1
        return None

    def _form(self):
        form = FORM.format(action=self.action, token=self.token)
        return response(form, headers={"Set-Cookie": f"csrf={self.token}"})

    def _log_in(self, request, cookies):
        self.posts.append(
            dict(parse_qsl(request.rfile.read(int(request.headers["Content-Length"])).decode()))
        )
        if self.posts[-1] != {"csrf": cookies.get("csrf"), "email": USERNAME, "pw": PASSWORD, "go": "1"}:
            return self._form()
        self.sessions[session := secrets.token_hex(16)] = self.session_length
        return response(
            status=303, headers={"Location": "/members/", "Set-Cookie": f"sid={session}; HttpOnly"}
        )
