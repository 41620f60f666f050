"""A real store with a crawl, its repair and a deduplicated second crawl, served to every kind of viewer."""

import gzip
import io
import json
import time
from contextlib import ExitStack, closing
from uuid import uuid4

import requests
from warcio import ArchiveIterator

from digital_asset_store.granted import Reviewers, catalogue_finder
from digital_asset_store.replay.app import granted_replay
from digital_asset_store.viewers.app import GrantedViewers
from digital_asset_store.viewers.authority import Authority
from digital_asset_store.viewers.proxy import Proxy, proxying
from harvestry_common.grants import make_grant
from harvestry_common.serving import listening
from tests.digital_asset_store.stores import SECRET, RunningStore
from tests.waiting import eventually
from tests.warcs import WHEN, chunked, digest, http_head, iso, record, redirect, response, revisit, write_warc
from wsdl.asset_store import EarlierResult, JobStatus
from wsdl.deriving import Derivation
from wsdl.exploring import Selection
from wsdl.exporting import ExportDescription, ExportState

SITE = "http://a.test/"
SHOP = "https://shop.a.test/M%C4%81ori?b=2&a=1"
LATER = "20210101000000"
HOME = b'<a href="http://a.test/news/1">Caf\xe9</a><img src="/crest.png"><script>location.host</script>'
CONFIDENTIAL = b"Confidential minutes"
FORM = b"A form that two URLs have"
STYLE = gzip.compress(b"p { background: url(/crest.png) }", mtime=0)
FILM = bytes(range(256)) * 40


def again(url, payload, of, when=LATER, **head):
    refers = {"Refers_To_Target_URI": of, "Refers_To_Date": iso(WHEN)}
    return revisit(url, digest(payload), when=when, head=http_head(**head), **refers)


def answer_to_post(query):
    block = f"POST /search HTTP/1.1\r\n\r\n{query}".encode()
    return (
        response(f"{SITE}search", f"Found for {query}"),
        record("request", f"{SITE}search", block, content_type="application/http; msgtype=request"),
    )


def first_crawl():
    lasting = ["Set-Cookie: s=1", "Strict-Transport-Security: max-age=9", "X-Site: kept"]
    packed = ["Content-Encoding: gzip", "Transfer-Encoding: chunked"]
    return [
        response(SITE, HOME, headers=lasting),
        response(f"{SITE}private/minutes", CONFIDENTIAL),
        response(f"{SITE}private/form", FORM, headers=["X-Private: yes"]),
        again(f"{SITE}form", FORM, f"{SITE}private/form", when=WHEN),
        response(f"{SITE}news/1", "Old news", when="20200601110000"),
        response(f"{SITE}news/1", "News"),
        response(f"{SITE}newsletter", "Letter"),
        response(
            f"{SITE}a.css", chunked(STYLE, 9), mime="text/css", headers=packed, Payload_Digest=digest(STYLE)
        ),
        response(f"{SITE}film.mp4", FILM, mime="video/mp4"),
        response(f"{SITE}crest.png", "Try later", status=503),
        response(f"{SITE}gone", "Gone", status=404),
        redirect(f"{SITE}moved", f"{SITE}news/1"),
        *answer_to_post("q=1"),
        *answer_to_post("q=2"),
        response(SHOP, "Shop"),
        response("http://aa.test/", "A neighbour"),
    ]


class Shelf:
    def __init__(self, folder):
        self.folder, self._running = folder, ExitStack()
        self.store = self._running.enter_context(closing(RunningStore(folder / "store")))
        self.asked = []
        """The path and Range of each request to replay's port."""
        self._serve()
        self.crawl = self.indexed(self.sealed("a.warc.gz", *first_crawl()))
        self.repair = self._repaired()
        self.second = self._crawled_again()

    def close(self):
        self._running.close()

    def _serve(self):
        folder = self.store.folder
        finder, reviewers = catalogue_finder(folder, SECRET), Reviewers(folder, SECRET, [])
        self.authority = Authority.kept_in(folder)
        self.viewers = GrantedViewers(
            granted_replay(finder, [], reviewers), folder, SECRET, finder, self.authority
        )

        def app(environ, start_response):
            self.asked.append((environ["PATH_INFO"], environ.get("HTTP_RANGE")))
            return self.viewers(environ, start_response)

        self.url = f"http://127.0.0.1:{self._running.enter_context(listening(app, '127.0.0.1', 0))}"
        self.proxy = Proxy(finder, self.authority, reviewers.note)
        self.proxy_port = self._running.enter_context(proxying(self.proxy, "127.0.0.1", 0))
        self.http = self._running.enter_context(requests.Session())
        self.http.trust_env = False

    def _repaired(self):
        patch = self.sealed(
            "patch.warc.gz", response(f"{SITE}crest.png", "Crest", mime="image/png", when=LATER)
        )
        return self.derived(self.crawl, Selection(subtree=f"{SITE}private/"), fetched=patch)

    def derived(self, parent, prune, **more):
        self.store.core.derive_result(result := uuid4(), Derivation(parent=parent, prunes=[prune], **more))
        return self.indexed(result)

    def _crawled_again(self):
        result = uuid4()
        self.store.job("start_pinning", result, [EarlierResult(result=self.crawl, originals=True)])
        records = [
            response(SITE, "A new home", when=LATER),
            again(f"{SITE}film.mp4", FILM, f"{SITE}film.mp4", mime="video/mp4", headers=["X-Crawl: second"]),
            again(f"{SITE}a.css", STYLE, f"{SITE}a.css", mime="text/css", headers=["Content-Encoding: gzip"]),
        ]
        return self.indexed(self.sealed("b.warc.gz", *records, result=result))

    def sealed(self, name, *records, result=None):
        result = result or uuid4()
        write_warc(self.folder / name, *records)
        file = self.store.put(result, f"warcs/{name}", (self.folder / name).read_bytes())
        self.store.core.seal_result(result, [file])
        return result

    def indexed(self, result):
        job = self.store.job("start_indexing", result)
        assert job.status is JobStatus.DONE, job.message
        return result

    def grant(self, result, seconds=3600):
        return make_grant(SECRET, result, int(time.time()) + seconds)

    def base(self, result, seconds=3600):
        return f"{self.url}/grant/{self.grant(result, seconds)}"

    def ask(self, result, query):
        return self.http.get(f"{self.base(result)}/cdx?{query}")

    def lines(self, result, query):
        answer = self.ask(result, f"{query}&output=json")
        assert answer.ok, answer.text
        return [json.loads(line) for line in answer.text.splitlines()]

    def part(self, result, name, first, last=""):
        return self.http.get(f"{self.base(result)}/warcs/{name}", headers={"Range": f"bytes={first}-{last}"})

    def record_of(self, result, line):
        offset = int(line["offset"])
        return self.part(result, line["filename"], offset, offset + int(line["length"]) - 1)

    def exported(self, result, *seeds):
        """Its state, once the job has ended."""
        self.store.core.start_export(result, ExportDescription("A title", list(seeds)))
        eventually(lambda: self.store.core.describe_export(result).state is not ExportState.MAKING)
        return self.store.core.describe_export(result)

    def wacz(self, result, *seeds):
        assert (export := self.exported(result, *seeds)).state is ExportState.READY, export.message
        return b"".join(self.store.core.fetch_export(result).content.blocks)


def records_in(content):
    """The type, URL and decoded payload of each."""
    return [
        (each.rec_type, each.rec_headers["WARC-Target-URI"], each.content_stream().read())
        for each in ArchiveIterator(io.BytesIO(content))
    ]
