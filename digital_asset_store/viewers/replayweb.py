"""ReplayWeb.page, from the two files that the operator has installed.

It keeps its source's address, grant and all, in its origin's storage, where archived scripts can read it. So
each result gets an origin to itself: a host name that starts with the result's id.
"""

import json
import re
from html import escape
from pathlib import Path
from urllib.parse import parse_qs
from uuid import UUID

from digital_asset_store.viewers.ranges import Answer
from harvestry_common.errors import BadSetting, Forbidden, NotFound

FILES = ("ui.js", "sw.js")

_OWN_HOST = re.compile(r"([0-9a-f]{32})\.", re.IGNORECASE)
_SOURCES = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"
# ReplayWeb.page's own policy for archived pages would let WebSockets out.
_CONFIG = json.dumps({"csp": f"{_SOURCES}; form-action 'self'; object-src 'none'"})
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>ReplayWeb.page · Harvestry</title>
<link rel="icon" href="data:,">
<style>html, body {{ height: 100%; margin: 0 }}</style>
<script src="app/ui.js"></script>
<noscript>ReplayWeb.page needs scripts.</noscript>
<template>
  <replay-web-page source="result.wacz" replayBase="./app/" url="{url}" view="pages" config="{config}"
    deepLink noCache sandbox></replay-web-page>
</template>
<script>
// The viewer opens its frame without waiting for its worker to start, and on a slow machine stays blank.
async function workerStarted() {{
  const found = await navigator.serviceWorker.register("app/sw.js?serveIndex=1");
  const worker = found.active ?? found.waiting ?? found.installing;
  while (!["activated", "redundant"].includes(worker.state)) {{
    await new Promise((changed) => (worker.onstatechange = changed));
  }}
}}
// If there can be no worker, the viewer says why.
workerStarted().finally(() => document.body.append(document.querySelector("template").content));
</script>
</html>
"""


def check_installed(folder: Path) -> None:
    for name in FILES:
        if not (folder / name).is_file():
            raise BadSetting(
                f"replayweb_folder has no {name}. Put ui.js and sw.js from the npm package replaywebpage "
                f"in {folder}, or remove the setting."
            )


def result_hosted_at(host: str) -> UUID | None:
    own = _OWN_HOST.match(host)
    return UUID(own[1]) if own else None


def answer_path(folder: Path, path: str, query: str, *, installing: bool) -> Answer:
    """`path` is what follows `replayweb/`. A worker's scope cannot reach above its script's folder."""
    # The worker takes options from its query, among them live addresses to let through.
    if installing and (path, query) != ("app/sw.js", "serveIndex=1"):
        raise Forbidden("An archived page may not install a service worker.")
    if not path:
        page = _PAGE.format(url=escape(parse_qs(query).get("url", [""])[0]), config=escape(_CONFIG))
        policy = f"{_SOURCES}; form-action 'none'; frame-ancestors 'none'"
        return Answer.of(page.encode(), "text/html; charset=utf-8", ("Content-Security-Policy", policy))
    if path in (f"app/{name}" for name in FILES):
        # A worker's requests obey the policy that its script came with.
        script = (folder / path.removeprefix("app/")).read_bytes()
        return Answer.of(script, "text/javascript; charset=utf-8", ("Content-Security-Policy", _SOURCES))
    raise NotFound("There is nothing at this address. Open ReplayWeb.page from the harvest's Files tab.")
