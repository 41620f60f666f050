"""The addresses under `/public/` on replay's port. They need no grant, and follow the rule set."""

import json
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NoReturn
from uuid import UUID
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from digital_asset_store.access import links, listing, memento
from digital_asset_store.access.dropping import index_in, last_noted
from digital_asset_store.access.index import PublicIndex
from digital_asset_store.access.replay import MOUNT, ReadersReplay
from digital_asset_store.access.rules import current_access
from digital_asset_store.access.seats import Seats
from digital_asset_store.access.shelf import OpenPart, Shelf
from digital_asset_store.access.timeline import Timelines
from digital_asset_store.granted import catalogue_opener, forget_catalogues
from digital_asset_store.replay.addresses import Address, Mode, printable
from digital_asset_store.replay.asking import body_of
from digital_asset_store.replay.policy import Policy
from digital_asset_store.viewers.app import forget_records, served
from digital_asset_store.viewers.ranges import Answer
from harvestry_common.errors import HarvestryError, NotFound, TooManyRequests
from harvestry_common.forwarding import Networks, entitling_address, source_of_request
from harvestry_common.limits import Rate, retry_headers
from wsdl.deciding import Access

WATCH_SECONDS = 5
LISTING_COUNTS_AS = 10

_FOR_PROGRAMS = re.compile(
    r"/cdx(?:\?(?P<query>.*))?"
    r"|/(?P<kind>timegate|timemap/link|timemap/resume/(?P<resume_key>[\w-]+))/(?P<url>.+)"
)
_FOR_THE_BANNER = re.compile(r"/(?:links/(?P<when>[0-9]{1,14})|timeline/(?P<around>[0-9]{1,14})/(?P<url>.+))")
_PUBLIC_PAGE = re.compile(rf"https?://[^/]*{MOUNT.pattern}")


class PublicAccess:
    """Every other request goes on to `granted`."""

    def __init__(
        self,
        granted: WSGIApplication,
        store: Path,
        frame_ancestors: Sequence[str] = (),
        trusted_proxies: Networks = (),
        min_free: int = 0,
        requests_per_minute: int = 0,
    ) -> None:
        self._granted, self._store, self._proxies = granted, store, trusted_proxies
        self._rate = Rate(requests_per_minute, "One address", "reader_requests_per_minute")
        self._policy = Policy(frame_ancestors)
        self._index, self._seats = PublicIndex(store, min_free), Seats()
        self._catalogue_of = catalogue_opener(store)
        self._timelines = Timelines(self._catalogue_of)
        self._noted = last_noted(store)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        target = printable(environ["REQUEST_URI"])
        mount = MOUNT.match(target)
        escaped = _PUBLIC_PAGE.match(environ.get("HTTP_REFERER", "")) and not target.startswith("/grant/")
        # With a referrer, it may be an archived page's own /public/ folder.
        if "HTTP_REFERER" not in environ and _is_mistyped(target, mount):
            return served(_refuse, environ, start_response)
        if not (mount or escaped):
            return self._granted(environ, start_response)
        is_listing = mount and target.startswith(("/cdx", "/timemap/"), mount.end())
        try:
            self._rate.spend(
                source_of_request(environ, self._proxies), LISTING_COUNTS_AS if is_listing else 1
            )
        except TooManyRequests as error:
            words = Answer.of(f"{error}\n".encode(), "text/plain; charset=utf-8", status=error.status)
            refusal = replace(words, headers=[*words.headers, *retry_headers(error).items()])
            return served(lambda files: refusal, environ, start_response, methods=[environ["REQUEST_METHOD"]])
        forwarded = environ.get("HTTP_X_FORWARDED_FOR", "")
        reader = entitling_address(environ.get("REMOTE_ADDR", ""), forwarded, self._proxies)
        if mount and (route := _FOR_PROGRAMS.fullmatch(target, mount.end())):
            answer = partial(self._answer, mount[0], route, reader, environ)
            return served(lambda files: answer(), environ, start_response)
        if mount and (route := _FOR_THE_BANNER.fullmatch(target, mount.end())):
            answer = partial(self._tell_banner, mount[0], route, reader, environ)
            methods = ("POST",) if route["when"] else ("GET", "HEAD")
            return served(lambda files: answer(), environ, start_response, methods=methods)

        def part_at(mount: str) -> OpenPart:
            return OpenPart(self._shelf(mount, reader), self._catalogue_of)

        return ReadersReplay(part_at, self._policy, self._seats, reader)(environ, start_response)

    @contextmanager
    def keeping_up(self) -> Iterator[None]:
        """Index what is published before the first reader asks for it."""
        stop = threading.Event()

        def watch() -> None:
            while not stop.wait(WATCH_SECONDS):
                self._forget_the_old()
                with suppress(HarvestryError):
                    if current_access(self._store).publications or index_in(self._store).exists():
                        self._access()

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            stop.set()

    def _forget_the_old(self) -> None:
        if (noted := last_noted(self._store)) != self._noted:
            self._noted = noted
            self._index.doubt()
            self._timelines.forget()
            forget_records()
            forget_catalogues()

    def _access(self) -> Access:
        self._forget_the_old()
        self._index.follow(current_access(self._store).publications)
        # Again, since a takedown may have come during the wait.
        return current_access(self._store)

    def _shelf(self, mount: str, reader: str) -> Shelf:
        access, name = self._access(), mount.rpartition("/")[2]
        if name != "all" and UUID(name) not in access.collections:
            raise NotFound("There is no such collection.")
        return Shelf(access, self._index, access.viewer_at(reader), None if name == "all" else (UUID(name),))

    def _tell_banner(self, mount: str, route: re.Match[str], reader: str, environ: WSGIEnvironment) -> Answer:
        shelf = self._shelf(mount, reader)
        told: object
        if route["when"]:
            told = links.leads_of(shelf, route["when"], body_of(environ, links.LONGEST_REQUEST))
        else:
            told = self._timelines.around(shelf, Address(mount, route["around"], Mode.FRAMED, route["url"]))
        return Answer.of(json.dumps(told).encode(), "application/json")

    def _answer(self, mount: str, route: re.Match[str], reader: str, environ: WSGIEnvironment) -> Answer:
        shelf = self._shelf(mount, reader)
        base = shelf.access.rule_set.replay_url + mount
        if not route["kind"]:
            return listing.answer_query(shelf, base, route["query"] or "")
        url = Address(mount, "", Mode.FRAMED, route["url"]).wanted
        if route["kind"] == "timegate":
            return memento.timegate(shelf, base, url, environ.get("HTTP_ACCEPT_DATETIME", ""))
        return memento.timemap(shelf, base, url, route["resume_key"] or "")


def _is_mistyped(target: str, mount: re.Match[str] | None) -> bool:
    if mount is None:
        return target.startswith("/public/")
    is_memento = target.startswith(("/timegate", "/timemap"), mount.end())
    return is_memento and not _FOR_PROGRAMS.fullmatch(target, mount.end())


def _refuse(_files: object) -> NoReturn:
    raise NotFound(
        "After /public/all/, or /public/ and a collection's UUID in lower case, ask for "
        "TIMESTAMP/URL, timegate/URL, timemap/link/URL or cdx?url=URL."
    )
