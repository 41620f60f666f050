"""A site that needs a browser, and reading what the browser harvester says of it."""

import json
from collections import Counter, namedtuple

from tests.sites import Site, response

Line = namedtuple("Line", "stage reason said")
BIRDS = ("tui", "kea", "weka")
PROSE = "<p>" + "The kererū is a large pigeon of the lowland forest. " * 10 + "</p>"

# No address stands in it whole, so guessing finds none of them.
_SCRIPT = """
const at = (...parts) => ["", ...parts].join("/");
const get = (...parts) => fetch(at("api", ...parts)).then(answer => answer.json());
const ask = bird => fetch(at("api", "query"), {method: "POST", body: JSON.stringify({bird}),
  headers: {"Content-Type": "application/json"}}).then(answer => answer.json());
const lazily = new IntersectionObserver(entries => entries.filter(each => each.isIntersecting)
  .forEach(({target}) => target.src = at("pictures", target.alt + ".svg")));
const root = document.getElementById("root");
async function show() {
  const [, kind, name] = (location.hash.slice(1) || location.pathname).split("/");
  if (kind == "birds") {
    const [bird, more] = await Promise.all([get("birds", name), ask(name)]);
    root.innerHTML = `<h1>${bird.title}</h1><p id=call>${more.call}</p>
      <div style="height: 4000px"></div><img alt="${name}" height=50 width=50>`;
    lazily.observe(root.querySelector("img"));
  } else if (kind == "notes") {
    root.innerHTML = `<h1>${(await get("notes", name)).title}</h1>`;
  } else {
    const links = (await get("birds")).map(name => `<a href="${at("birds", name)}">${name}</a>`);
    root.innerHTML = `<h1>Birds</h1>${links.join(" ")} <a href="#${at("notes", "first")}">notes</a>`;
  }
}
addEventListener("click", event => {
  if (!event.target.href || event.target.hash) return;
  event.preventDefault();
  history.pushState(null, "", event.target.href);
  show();
});
addEventListener("popstate", show);
show();
"""
_SHELL = '<!doctype html><title>Birds</title><div id="root"></div><script src="/app.js"></script>'


class Application(Site):
    def __init__(self, *arguments, **details):
        super().__init__(*arguments, **details)
        self.posts = []

    def json(self, path, value, **details):
        self.file(path, json.dumps(value), content_type="application/json", **details)

    def script(self, path, code, body="", **details):
        """A page that mixed mode renders."""
        self.page(path, body=f'<div id="app"></div>{body}<script>{code}</script>', **details)

    def birds(self, *, knows_routes=True):
        """Unless it `knows_routes`, the server has only the front page, as static hosts do."""
        self.file("/app.js", _SCRIPT)
        self.json("/api/birds", BIRDS)
        self.json("/api/notes/first", {"title": "First notes"})
        for path in ["/", *(f"/birds/{name}" for name in BIRDS if knows_routes)]:
            self.file(path, _SHELL, content_type="text/html")
        for name in BIRDS:
            self.json(f"/api/birds/{name}", {"title": f"The {name}"})
            self.file(f"/pictures/{name}.svg", '<svg xmlns="http://www.w3.org/2000/svg" width="7"/>')

    @property
    def repeated(self):
        """The paths that were asked for more than once in the same way."""
        asked = Counter(self.requested_paths) - Counter(path for path, _ in self.posts) + Counter(self.posts)
        return [each for each, times in asked.items() if times > 1]

    def _serve(self, request):
        if request.command != "POST":
            super()._serve(request)
            return
        body = request.rfile.read(int(request.headers["Content-Length"]))
        self.requests.append((request.path, request.headers))
        self.posts.append((request.path, body))
        answer = {"call": f"The call of the {json.loads(body)['bird']}"} if body.startswith(b"{") else {}
        request.wfile.write(response(json.dumps(answer), content_type="application/json"))


def rendered(folder):
    """browser.log, by URL."""
    lines = [line.split("\t") for line in (folder / "browser.log").read_text().splitlines()]
    by_url = {each[2]: Line(each[1], each[3].partition(":")[0], each[6]) for each in lines}
    assert len(by_url) == len(lines)
    return by_url
