"""Each access level against each way in, for each asker. Every way is also shown to work for somebody."""

import http.client
import re
import zlib
from collections.abc import Callable
from contextlib import ExitStack, closing
from copy import copy
from datetime import date
from ipaddress import ip_network
from types import SimpleNamespace
from typing import NamedTuple
from urllib.parse import quote

import pytest
import requests

from core_server.accounts.tokens import make_token
from core_server.authority import Privilege, Scope
from core_server.collections.adding import add_material
from core_server.collections.models import Extent
from core_server.collections.pieces import Choice
from core_server.collections.services import create_collection, publish, set_co_curators
from core_server.publishing.borrowing import borrow_material
from core_server.review.services import endorse
from core_server.rights.rules import create_rule
from core_server.rights.takedowns import take_down, undo_takedown
from digital_asset_store.access.app import PublicAccess
from digital_asset_store.granted import catalogue_finder
from digital_asset_store.replay.app import granted_replay
from digital_asset_store.viewers.app import GrantedViewers
from digital_asset_store.viewers.authority import Authority
from digital_asset_store.viewers.proxy import Proxy, proxying
from harvestry_common.serving import listening
from tests.core_server.collecting import add_harvests
from tests.curator import Curator
from tests.digital_asset_store.stores import SECRET
from tests.digital_asset_store.test_screenshots import parts, save
from tests.digital_asset_store.viewers.test_proxy import exchange, login
from tests.warcs import WHEN, digest, http_head, redirect, revisit
from tests.webapp.calling import serving_api
from tests.webapp.reviewing import SITE, Desk, page
from tests.webapp.test_public_access import CAMPUS, CAMPUS_6, ROOM, STREET, Archive
from wsdl.curator import CURATOR
from wsdl.rendering import Side
from wsdl.searching import SiteRecord

READERS = {STREET, CAMPUS, CAMPUS_6, ROOM}
INSIDE = {CAMPUS, CAMPUS_6, ROOM}
NOBODY = set()
GUEST = "a co-curator of another agency, after a takedown"


class Gets(NamedTuple):
    """The readers who get each thing. CAMPUS holds the one place that "limited" has."""

    capture: set
    extract: set
    mention: set


LEVELS = {
    "public": Gets(READERS, READERS, READERS),
    "limited": Gets({CAMPUS}, READERS, READERS),
    "institution": Gets(INSIDE, INSIDE, READERS),
    "reading_room": Gets({ROOM}, {ROOM}, READERS),
    "embargo": Gets(NOBODY, NOBODY, READERS),
    "curators": Gets(NOBODY, NOBODY, NOBODY),
    "taken_down": Gets(NOBODY, NOBODY, NOBODY),
    "unpublished": Gets(NOBODY, NOBODY, NOBODY),
}
SPELLINGS = [
    "https://example.org/{}/page",
    "http://WWW.Example.org:80/{}/PAGE/",
    "example.org./x/%2e%2e/{}//%70age",
    "https://user@example.org:443/{}/./page?PHPSESSID=" + "a" * 32,
    "https:/example.org/{}/%2570age",
]
WELL_FORMED = [SPELLINGS[0], SPELLINGS[1], "http://example.org./{}//%70age"]
LOCATIONS = [*WELL_FORMED[1:], SPELLINGS[3]]


class Page(NamedTuple):
    """One for each level. Its `word` is nowhere but in its text, and `secret` is in no question."""

    level: str
    harvest: int = 0
    result: str = ""
    item: str = ""
    collection: str = ""

    url = property(lambda it: f"{SITE}/{it.level}/page")
    word = property(lambda it: f"word{it.level.replace('_', '')}")
    secret = property(lambda it: f"secret{it.level.replace('_', '')}")

    def records(self):
        body = f"<title>A page</title><p>{self.word} {self.secret}</p>".encode()
        return [
            page(f"/{self.level}/page", body),
            revisit(f"{SITE}/copy-of-{self.level}", digest(body), head=http_head()),
            redirect(f"{SITE}/to-{self.level}/page", self.url),
            *(
                redirect(f"{SITE}/to-{self.level}/{number}", each.format(self.level))
                for number, each in enumerate(LOCATIONS)
            ),
        ]


class Asker:
    """Staff ask from inside the reading room, whose address must open nothing more to them."""

    def __init__(self, world, at=ROOM, actor=None, name=""):
        self.world, self.at, library = world, at, world.library
        self.http = Curator(library.settings.url, name).http if actor else requests.Session()
        self.http.trust_env, self._grants = False, {}
        self.http.headers["X-Forwarded-For"] = at
        self.login = actor and (name, library.do(make_token, "Test", by=actor))

    def core(self, path, **query):
        return self.http.get(self.world.library.settings.url + path, params=query, auth=self.login)

    def replay(self, path, it, scope):
        mounts = {"all": "all", "own": it.collection, "borrowed": self.world.borrowed}
        return self.world.archive.get(path, self.at, mounts[scope]).text

    def soap(self, operation, inside):
        envelope = (
            '<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>'
            f'<{operation} xmlns="{CURATOR.namespace}">{inside}</{operation}></s:Body></s:Envelope>'
        )
        url = self.world.library.settings.url + CURATOR.path
        return self.http.post(url, envelope, auth=self.login, headers={"Content-Type": "text/xml"})

    def grants(self, it):
        """All that the pages give them, with their token for a guess."""
        if it.harvest not in self._grants:
            paths = [f"/harvests/{it.harvest}/files", f"/harvests/{it.harvest}/review", *self.world.previews]
            found = {x for path in paths for x in re.findall(r"/grant/([\w.~-]+)", self.core(path).text)}
            self._grants[it.harvest] = found | {self.login[1] if self.login else "none"}
        return self._grants[it.harvest]

    def proxy(self, url, grant):
        with closing(http.client.HTTPConnection("127.0.0.1", self.world.proxy_port, timeout=30)) as proxy:
            return exchange(proxy, url, X_Forwarded_For=self.at, **login(grant)).body.decode()


def unzipped(reply):
    """With whatever gzip members it holds, as a file or inside MTOM, opened."""
    found = [reply.content]
    for start in re.finditer(b"\x1f\x8b\x08", reply.content):
        found.append(zlib.decompressobj(31).decompress(reply.content[start.start() :]))
    return b"".join(found).decode(errors="replace")


class Way(NamedTuple):
    gives: str
    ask: Callable
    """Given an asker, a page and one spelling of its URL: whether they got it."""
    spellings: list = SPELLINGS[:1]


def replay(path, spellings=SPELLINGS[:1], scope="all"):
    def ask(who, it, url):
        return it.secret in who.replay(path.format(url, it.level), it, scope)

    return Way("capture", ask, spellings)


def index(path, sign, spellings=SPELLINGS[:1], scope="all"):
    def ask(who, it, url):
        reply = who.replay(path.format(url, quote(url), it.level), it, scope)
        return bool(re.search(sign.format(it.level), reply))

    return Way("extract", ask, spellings)


def oai(**query):
    def ask(who, it, url):
        text = who.core("/oai", **{name: each.format(it.item) for name, each in query.items()}).text
        # The header of a deletion has a status.
        return it.url in text or f"<header><identifier>urn:uuid:{it.item}" in text

    return Way("mention", ask)


def readers_page(gives, sign, path, **query):
    """`sign` is a regular expression. It, the path and the query may name the page's attributes."""

    def ask(who, it, url):
        filled = {name: each.format(it=it, url=url) for name, each in query.items()}
        return bool(re.search(sign.format(it=it), who.core(path.format(it=it), **filled).text))

    return Way(gives, ask, WELL_FORMED if "{url}" in query.values() else SPELLINGS[:1])


def link_mark(who, it, url):
    marks = who.http.post(f"{who.world.archive.url}/public/all/links/{WHEN}", json=[url]).json()
    return marks != ["outside"]


def staff(ask, spellings=SPELLINGS[:1]):
    return Way("staff", lambda who, it, url: it.secret in ask(who, it, url), spellings)


def of_result(who, it, what, **query):
    return unzipped(who.core(f"/harvests/{it.harvest}/results/1/{what}", **query))


def by_grant(who, it, url):
    def text(grant):
        request = who.http.prepare_request(requests.Request("GET", who.world.archive.url))
        # Set afterwards, or requests would tidy the spelling.
        request.url = f"{who.world.archive.url}/grant/{grant}/{WHEN}id_/{url}"
        return who.http.send(request, timeout=30).text

    return "".join(map(text, who.grants(it)))


FACET = r"example\.org</a> <small>[1-9]"
FILE = "warcs/a.warc.gz"
WAYS = {
    "replay": replay(WHEN + "mp_/{}", SPELLINGS),
    "unaltered capture": replay(WHEN + "id_/{}", SPELLINGS),
    "replay in its collection": replay(WHEN + "mp_/{}", scope="own"),
    "replay in a borrower's": replay(WHEN + "id_/{}", scope="borrowed"),
    "fuzzy match": replay("2020mp_/{}", [x + ("&" if "?" in x else "?") + "_=123" for x in SPELLINGS]),
    "redirect": replay("2020mp_/{}", [each.format("to-{}") for each in SPELLINGS]),
    "redirect's target": replay("2020mp_/{}", [f"{SITE}/to-{{}}/{n}" for n in range(len(LOCATIONS))]),
    "revisit": replay("2020id_/{}", [SITE + "/copy-of-{}", "http://WWW.Example.org.:80//%63opy-of-{}/"]),
    "Memento TimeGate": replay("timegate/{}", SPELLINGS),
    "Memento TimeMap": index("timemap/link/{}", 'rel="[a-z ]*memento"', SPELLINGS),
    "CDX": index("cdx?url={1}", f"/{{}}/page {WHEN}", WELL_FORMED),
    "CDX of a domain": index("cdx?url=*.example.org", f"/{{}}/page {WHEN}"),
    "CDX in a borrower's": index("cdx?url=*.example.org", f"/{{}}/page {WHEN}", scope="borrowed"),
    "CDX of a revisit": index("cdx?url=" + SITE + "/copy-of-{2}", f"copy-of-{{}} {WHEN}"),
    "timeline": index("timeline/2020/{}", WHEN, SPELLINGS),
    "link mark": Way("mention", link_mark, WELL_FORMED),
    "snippet": readers_page("extract", "{it.secret}", "/read/search", q="{it.word}"),
    "snippet, by address": readers_page("extract", "{it.secret}", "/read/search", url="{url}"),
    "facet count": readers_page("extract", FACET, "/read/search", q="{it.word}"),
    "facet count, by address": readers_page("mention", FACET, "/read/search", url="{url}"),
    "item record": readers_page("mention", "/{it.level}/page", "/read/items/{it.item}"),
    "browsing": readers_page("mention", "/{it.level}/page", "/read/browse/title"),
    "search of the records": readers_page("mention", "{it.item}", "/read/search", q="{it.level} page"),
    "OAI-PMH records": oai(verb="ListRecords", metadataPrefix="oai_dc"),
    "OAI-PMH identifiers": oai(verb="ListIdentifiers", metadataPrefix="oai_dc"),
    "OAI-PMH record": oai(verb="GetRecord", metadataPrefix="oai_dc", identifier="urn:uuid:{}"),
    "proxy": staff(lambda who, it, url: "".join(who.proxy(url, x) for x in who.grants(it)), WELL_FORMED[1:]),
    "reviewer's replay": staff(by_grant, SPELLINGS),
    "screenshot": staff(lambda who, it, url: of_result(who, it, "screenshot", url=url), SPELLINGS),
    "download of a capture": staff(lambda who, it, url: of_result(who, it, "payload", url=url), WELL_FORMED),
    "download of a file": staff(lambda who, it, url: of_result(who, it, FILE)),
    "curator's search": staff(lambda who, it, url: who.core("/search", q=it.word).text),
    "WASAPI": Way(
        "staff", lambda who, it, url: "a.warc.gz" in who.core("/wasapi/v1/webdata", crawl=it.harvest).text
    ),
    "JSON": staff(lambda who, it, url: unzipped(who.core(f"/api/v1/objects/{it.result}/files/{FILE}"))),
    "SOAP": staff(
        lambda who, it, url: unzipped(
            who.soap("fetch_result_file", f"<result>{it.result}</result><name>{FILE}</name>")
        )
    ),
}


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("name", WAYS)
def test_only_those_entitled_get_it(world, name, level):
    way, it = WAYS[name], world.pages[level]
    if way.gives == "staff":
        askers, entitled = world.staff, {"the holder's curator"}
    else:
        askers, entitled = world.readers, getattr(LEVELS[level], way.gives)

    for spelling in way.spellings:
        got = {who for who, asker in askers.items() if way.ask(asker, it, spelling.format(level))}
        assert got == entitled, spelling


@pytest.mark.parametrize("name", ["proxy", "reviewer's replay"])
def test_a_co_curator_of_another_agency_passes_every_rule_but_a_takedown(world, name):
    library, way, agency = world.library, WAYS[name], world.archive.agency

    def levels():
        guest = copy(world.staff[GUEST])
        guest._grants = {}
        url = way.spellings[0].format
        return {level for level, it in world.pages.items() if way.ask(guest, it, url(level))}

    assert levels() == set()

    library.do(undo_takedown, world.takedown.id, "To see what it held back")
    try:
        assert levels() == set(LEVELS) - {"unpublished"}
    finally:
        world.takedown = library.do(take_down, agency, site="example.org/taken_down", reason="A complaint")


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder, proxies = tmp_path_factory.mktemp("leaks"), [ip_network("127.0.0.1/32")]
    with ExitStack() as running:
        library = running.enter_context(serving_api(folder))
        store = library.store.folder
        finder, authority = catalogue_finder(store, SECRET), Authority.kept_in(store)
        public = PublicAccess(granted_replay(finder, []), store, [], proxies)
        app = GrantedViewers(public, store, SECRET, finder, authority)
        url = f"http://127.0.0.1:{running.enter_context(listening(app, '127.0.0.1', 0))}"
        library.settings.replay_url, library.settings.trusted_proxies = url, proxies
        world = SimpleNamespace(library=library, archive=Archive(Desk(library, library.store, folder), url))
        world.proxy_port = running.enter_context(
            proxying(Proxy(finder, authority, lambda *_: None), "127.0.0.1", 0)
        )
        fill(world)
        yield world


def fill(world):
    """The whole result and each page are published, and another agency publishes them again."""
    library, archive = world.library, world.archive
    draft = library.do(create_collection, {"name": "Draft"})
    world.pages = harvested(world, list(LEVELS)[:-1], archive.collection)
    world.pages |= harvested(world, ["unpublished"], draft)
    library.do(publish, archive.collection.id)
    archive.push()

    borrower = library.user("borrower", Scope.AGENCY, agency="Museum")
    theirs = library.do(create_collection, {"name": "Borrowed"}, by=borrower)
    library.queue(by=borrower)
    lent = library.do(borrow_material, theirs.id, range(1, len(LEVELS) + 1), by=borrower)
    library.do(publish, theirs.id, by=borrower)
    world.borrowed = theirs.uuid
    guest = library.user("guest", Scope.AGENCY, agency="Gallery")
    library.do(set_co_curators, archive.collection.id, ["guest"])
    world.previews = [f"{theirs.path}/material/{lent[0].id}", f"{theirs.path}/material"]
    world.previews.append(f"{archive.collection.path}/material/1")

    for level in list(LEVELS)[:6]:
        terms = {"level": level, "opens_on": date(2999, 1, 1), "readers": 1}
        library.do(create_rule, archive.agency, site=f"example.org/{level}", **terms)
    world.takedown = library.do(
        take_down, archive.agency, site="example.org/taken_down", reason="A complaint"
    )
    archive.push()
    assert archive.status("/limited/page", CAMPUS) == 200

    def member(name, privileges=tuple(Privilege), **home):
        return Asker(world, actor=library.user(name, Scope.AGENCY, privileges, **home), name=name)

    world.readers = {at: Asker(world, at) for at in READERS}
    world.staff = {
        "nobody": world.readers[STREET],
        "a reader inside": world.readers[ROOM],
        "another agency's curator": member("stranger", agency="University"),
        "the borrower's curator": Asker(world, actor=borrower, name="borrower"),
        GUEST: Asker(world, actor=guest, name="guest"),
        "a colleague without the privilege": member("clerk", [Privilege.WORK_STEPS]),
        "the holder's curator": member("curator", [Privilege.VIEW_RECORDS]),
    }


def harvested(world, levels, collection):
    library, desk, pages = world.library, world.archive.desk, list(map(Page, levels))
    records = [page("/"), *(record for it in pages for record in it.records())]
    harvest = desk.harvest(*records, logs={"crawl.log": "", "left-out.log": ""})
    result = desk.result(harvest)
    library.store.job("start_extracting", result, SiteRecord())
    for it in pages:
        # A screenshot is filed under its URL as it was spelled.
        for each in SPELLINGS:
            save(library.store.core, result, Side.ARCHIVED, parts(it.secret), each.format(it.level))
    library.do(endorse, harvest, 1, "")
    library.do(add_harvests, collection.id, [harvest])
    choices = [Choice(harvest, Extent.PAGE, it.url) for it in pages]
    items = {
        each.url: each.uuid for each in add_material(library.core, library.admin, collection.id, choices)
    }
    return {it.level: Page(it.level, harvest, result, items[it.url], collection.uuid) for it in pages}
