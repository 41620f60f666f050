"""A members' site whose login only a script can make: two screens, a token from a cookie, and a JSON call."""

import json
import secrets
from http.cookies import SimpleCookie

from harvestry_common.site_logins import make_login
from tests.member_site import FORM, PASSWORD, USERNAME, MemberSite
from tests.sites import response

PIN = "4711-kākā"
STEPS = f"""type the user name into Email
click Next
type the password into #secret
type "{PIN}" into Card PIN
click Log in
wait for For members"""

SHELL = """<title>Door</title><div id="app"></div><script src="/door.js"></script>"""
SCRIPT = """
app.innerHTML = '<h1>Log in</h1><label>Email <input id="email"></label><button>Next</button>';
app.querySelector("button").onclick = () => {
  const name = email.value;
  app.innerHTML = `<input id="secret" type="password"><input id="pin" placeholder="Card PIN">
    <button>Log in</button><p id="news"></p>`;
  app.querySelector("button").onclick = async () => {
    const answer = await fetch("ACTION", {
      method: "PUT",
      headers: {"Content-Type": "application/json", "X-Token": document.cookie.match(/csrf=(\\w+)/)[1]},
      body: JSON.stringify([name, secret.value, pin.value]),
    });
    if (answer.ok) location = "/members/"; else news.textContent = "No such password: " + secret.value;
  };
};"""
TURNINGS = {
    "redirect": response(status=302, headers={"Location": "/login"}),
    "401": response("Keep out", status=401),
    "403": response("Keep out", status=403),
    "script": response(SHELL),
    "form": response("Keep out" + FORM),
    "teaser": None,
}


class ScriptSite(MemberSite):
    def __init__(self, *, turning="redirect", **details):
        super().__init__(**details)
        self.turning, self.password = turning, PASSWORD
        self.lapse_at = ""
        """Asking for this path ends every session, and changes the password."""

    def by_steps(self, steps=STEPS, **changes):
        return self.login(steps=steps, **changes)

    def new_session(self):
        self.sessions[session := secrets.token_hex(16)] = self.session_length
        return session

    def cookies_txt(self):
        return f"#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t4102444800\tsid\t{self.new_session()}\n"

    def by_cookies(self, **changes):
        given = {"site": self.url(), "page": self.url("/members/"), "cookies": self.cookies_txt().encode()}
        return make_login(**given | changes)

    def secrets_in(self, content):
        return super().secrets_in(content) + [PIN] * (b"4711-k" in content)

    def _guard(self, request):
        cookies = {name: each.value for name, each in SimpleCookie(request.headers["Cookie"] or "").items()}
        if request.path == self.lapse_at:
            self.lapse_at, self.password = "", "a new password"
            self.sessions = dict.fromkeys(self.sessions, 0)
        if request.command == "PUT":
            self.posts.append(json.loads(request.rfile.read(int(request.headers["Content-Length"]))))
            tokens = {request.headers["X-Token"], cookies.get("csrf"), self.token}
            if self.posts[-1] != [USERNAME, self.password, PIN] or len(tokens) > 1:
                return response(status=401)
            return response(headers={"Set-Cookie": f"sid={self.new_session()}; HttpOnly; Path=/"})
        if request.path == "/door.js":
            return response(
                SCRIPT.replace("ACTION", self.action), headers={"Content-Type": "text/javascript"}
            )
        if request.path.startswith("/login") and "/login" not in self._answers:
            return response(SHELL, headers={"Set-Cookie": f"csrf={self.token}; Path=/"})
        if request.path.startswith("/members/") and not self.sessions.get(cookies.get("sid")):
            return TURNINGS[self.turning] or response(f"Keep out of the rest of {secrets.token_hex(4)}")
        return super()._guard(request)
