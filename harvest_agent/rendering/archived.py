"""The source of an archived page's requests: replay under one grant, which notes what it lacks."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import requests
from urllib3.exceptions import HTTPError

from harvest_agent.builtin.codings import decoded
from harvest_agent.rendering.bridge import MOST_FILE_BYTES, Answer, Refusal, Request
from harvestry_common.errors import Unavailable
from harvestry_common.tls_faults import tls_fault
from harvestry_common.urls import origin_of, resolve

PATIENCE = 20
CONNECTIONS = 6

# Chromium adds Sec-Fetch-Dest only on the way to the network. Replay tells a requisite from a page by it.
_DESTINATIONS = {
    "Document": "iframe",
    "Stylesheet": "style",
    "Image": "image",
    "Media": "video",
    "Font": "font",
    "Script": "script",
    "TextTrack": "track",
    "Manifest": "manifest",
}
_PASSED_ON = ("accept", "range", "service-worker")
_ORIGIN = re.compile(r"[^/]*//[^/]*/")


class Archived:
    def __init__(self, grant: str, authority: Path | None) -> None:
        # As the browser will write it: without a default port, say.
        self._grant = resolve(grant, grant) or grant
        self._origin = f"{origin_of(self._grant)}/"
        self._page = ""
        self._authority = authority
        self._pool = ThreadPoolExecutor(CONNECTIONS)
        self._session = requests.Session()
        self._session.trust_env = False
        self._session.verify = str(authority) if authority else True

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        self._session.close()

    async def answer(self, request: Request) -> Answer | Refusal:
        if request.method not in ("GET", "HEAD", "POST") or request.kind in ("Ping", "CSPViolationReport"):
            return Refusal("replay has no answer to such a request.")
        granted = request.url.startswith(self._grant)
        if granted and request.is_page:
            self._page = request.url
        referer = request.headers.get("referer", "")
        referer = referer if referer.startswith(self._grant) else self._page
        if not referer.startswith(self._grant):
            return Refusal("it lies outside the archive.")
        if granted:
            return await self._fetch(request, request.url, referer)
        prefix, _, original = referer.removeprefix(self._grant).partition("/")
        prefix = f"{self._grant}{prefix}/"
        if request.url.startswith(self._origin) and (site := _ORIGIN.match(original)):
            # As replay would send it back. The request itself is not made, as it might name anything there.
            return Answer(307, [("Location", prefix + site[0] + request.url[len(self._origin) :])], b"")
        # A reviewer's browser would block it, so this one does too. But replay is asked, and notes a miss.
        await self._fetch(request, prefix + request.url, referer)
        return Refusal(f"it leads out of the archive, to {request.url[:200]}.")

    async def _fetch(self, request: Request, url: str, referer: str) -> Answer | Refusal:
        headers = {name: request.headers[name] for name in _PASSED_ON if name in request.headers}
        headers["Sec-Fetch-Dest"] = (
            "document" if request.is_page else _DESTINATIONS.get(request.kind, "empty")
        )
        headers["Accept-Encoding"] = "gzip, deflate, br"
        if referer != url:
            headers["Referer"] = referer
        return await asyncio.get_running_loop().run_in_executor(
            self._pool, self._get, request.method, url, headers, request.body
        )

    def _get(self, method: str, url: str, headers: dict[str, str], posted: bytes) -> Answer | Refusal:
        prepared = requests.Request(method, self._grant, headers, data=posted).prepare()
        # Exactly as the browser wrote it.
        prepared.url = url
        try:
            response = self._session.send(prepared, stream=True, allow_redirects=False, timeout=PATIENCE)
        except requests.ConnectionError as error:
            cause = tls_fault(error, self._authority) or "it does not answer."
            raise Unavailable(f"It cannot reach replay at {self._origin}: {cause}") from None
        except requests.RequestException:
            return Refusal("replay gave no answer in time.")
        body = bytearray()
        with response:
            blocks = response.raw.stream(2**17, decode_content=False)
            try:
                for block in decoded(blocks, response.headers.get("content-encoding", "")):
                    body += block
                    if len(body) >= MOST_FILE_BYTES:
                        break
            except HTTPError:
                return Refusal("replay broke off.")
        fields = [_without_bars(name, value) for name, value in response.raw.headers.items()]
        return Answer(response.status_code, fields, bytes(body[:MOST_FILE_BYTES]))


def _without_bars(name: str, value: str) -> tuple[str, str]:
    """Replay's policy would stop an escaped request before it could be noted. Here it can go nowhere."""
    if name.lower() != "content-security-policy":
        return name, value
    return name, "; ".join(part for part in map(str.strip, value.split(";")) if part.startswith("sandbox"))
