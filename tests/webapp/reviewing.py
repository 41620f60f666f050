"""The pages over a real store, whose results are made of given records. tests/system crawls for them."""

from contextlib import closing, contextmanager

from selectolax.lexbor import LexborHTMLParser

from core_server.database import fetch
from core_server.harvests.models import Result
from core_server.harvests.starting import harvest_now
from harvestry_common.serving import listening
from tests.core_server.library import Library
from tests.curator import Curator, text_of
from tests.digital_asset_store.stores import SECRET, RunningStore
from tests.ports import free_ports
from tests.warcs import response, write_warc
from webapp.app import pages

SITE = "https://example.org"


def page(path, body="<p>Hello</p>", **details):
    return response(SITE + path, body, **details)


def texts(reply, selector):
    assert reply.ok, text_of(reply)
    return [" ".join(each.text(separator=" ").split()) for each in LexborHTMLParser(reply.text).css(selector)]


def link(reply, selector):
    return LexborHTMLParser(reply.text).css_first(selector).attributes["href"]


class Desk:
    def __init__(self, library, store, folder):
        self.library, self.store, self.folder = library, store, folder
        self.curator = Curator(library.settings.url)
        self.get, self.post, self.press = self.curator.get, self.curator.post, self.curator.press

    def harvest(self, *records, seeds=(SITE + "/",), logs=None, queued=None, inspected=False):
        """The first makes target 1, and later ones harvest it again."""
        library = self.library
        first = not (self.folder / "a.warc.gz").exists()
        queued = queued or (library.queue(*seeds) if first else library.do(harvest_now, 1).id)
        harvest, report = library.start(queued)
        write_warc(self.folder / "a.warc.gz", *records)
        files = {"warcs/a.warc.gz": (self.folder / "a.warc.gz").read_bytes()}
        files |= {f"logs/{name}": text.encode() for name, text in (logs or {}).items()}
        self.store.core.seal_result(
            report.result, [self.store.put(report.result, *each) for each in files.items()]
        )
        self.store.job("start_indexing", report.result)
        library.deliver(harvest, report)
        if inspected:
            self.inspect(harvest)
        return harvest

    def submit(self, reply, label, **typed):
        """Press the first button with this label, as a browser would."""
        button = next(x for x in LexborHTMLParser(reply.text).css("button") if x.text(strip=True) == label)
        form = button
        while form.tag != "form":
            form = form.parent
        sent = [button, *form.css("input[type=hidden], input[checked]")]
        fields = [(x.attributes["name"], x.attributes["value"]) for x in sent if "name" in x.attributes]
        action = button.attributes.get("formaction") or form.attributes["action"]
        answer = self.curator.http.post(self.curator.url + action, [*fields, *typed.items()], timeout=60)
        assert answer.ok, text_of(answer)
        return answer

    def result(self, harvest):
        return self.library.look(harvest, lambda it: it.results[0].id)

    def inspect(self, harvest):
        self.store.job("start_inspecting", self.result(harvest))

    def purge(self, harvest):
        self.store.core.purge_result(self.result(harvest), False)
        with self.library.database.writing() as session:
            result = fetch(session, Result, self.result(harvest))
            result.purged = result.harvest.purging = True


@contextmanager
def open_desk(folder):
    port = free_ports()
    with (
        closing(RunningStore(folder / "store")) as store,
        closing(Library(folder, port=port, store_url=store.base_url, store_secret=SECRET)) as library,
        listening(pages(library.core), "127.0.0.1", port),
    ):
        yield Desk(library, store, folder)
