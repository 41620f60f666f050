"""Running the built-in crawler in a test, and reading what it wrote with warcio."""

import threading
from concurrent.futures import Future
from dataclasses import dataclass
from ipaddress import ip_network
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

from warcio.archiveiterator import ArchiveIterator
from warcio.checker import Checker

from harvest_agent.harvester import Crawl, Directions, Outcome, Wish, open_harvester
from harvestry_common.profile import make_profile

LISTED = (ip_network("127.0.0.1"),)
_UNASKED = {"sitemaps": False, "guess_links": False}
"""So that a test's site is asked only for what it links to."""


class Remote:
    """A crawl's control, in the test's hands."""

    def __init__(self, wanted=Wish.RUN):
        self.wanted = wanted
        self.directed = Directions()
        self.reports = []
        self._reported = threading.Condition()

    def directions(self):
        return self.directed

    def wish(self):
        return self.wanted

    def report(self, progress):
        with self._reported:
            self.reports.append(progress)
            self._reported.notify_all()

    def until(self, condition):
        with self._reported:
            assert self._reported.wait_for(lambda: any(map(condition, self.reports)), 90), self.reports[-1:]
            return next(filter(condition, self.reports))


@dataclass
class Record:
    type: str
    url: str
    fields: dict
    block: bytes


def records_in(folder):
    """Of WARC files that `warcio check` passes."""
    warcs = sorted(folder.glob("*.warc.gz"))
    assert Checker(SimpleNamespace(inputs=list(map(str, warcs)), verbose=False)).process_all() == 0
    records = []
    for warc in warcs:
        with warc.open("rb") as file:
            for record in ArchiveIterator(file, no_record_parse=True):
                fields = dict(record.rec_headers.headers)
                url = fields.get("WARC-Target-URI", "")
                records.append(Record(record.rec_type, url, fields, record.raw_stream.read()))
    return records


@dataclass
class Harvest:
    folder: Path
    outcome: Outcome | None = None

    @property
    def responses(self):
        return [record for record in records_in(self.folder) if record.type == "response"]

    def response(self, url):
        (record,) = [record for record in self.responses if record.url == url]
        return record

    @property
    def urls(self):
        """Sorted, with any repeats, robots.txt aside."""
        return sorted(record.url for record in self.responses if not record.url.endswith("/robots.txt"))

    @property
    def paths(self):
        return sorted(urlsplit(url)._replace(scheme="", netloc="").geturl() for url in self.urls)

    @property
    def log(self):
        return [line.split() for line in (self.folder / "crawl.log").read_text().splitlines()]

    def logged(self, url):
        (line,) = [line for line in self.log if line[3] == url]
        return line

    @property
    def left_out(self):
        """Each URL, and the rule that decided."""
        lines = [line.split("\t") for line in (self.folder / "left-out.log").read_text().splitlines()]
        rules = {url: reason.partition(":")[0] for url, _, reason in lines}
        assert len(rules) == len(lines)
        return rules


def harvest(folder, *seeds, control=None, **settings):
    """`settings` are those of Crawl and Profile. By default there are no pauses, and 127.0.0.1 is listed."""
    details = {name: settings.pop(name) for name in list(settings) if name in Crawl.__dataclass_fields__}
    profile = make_profile(
        {"politeness": "none", **(_UNASKED if settings.get("mode") != "feed" else {}), **settings}
    )
    crawl = Crawl(**{"name": "test", "allow_networks": LISTED, **details}, seeds=seeds, profile=profile)
    return Harvest(folder, open_harvester(profile.harvester).harvest(crawl, folder, control or Remote()))


def in_background(*arguments, **settings):
    future = Future()

    def run():
        try:
            future.set_result(harvest(*arguments, **settings))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def chain_of_pages(site, count):
    """Pages that can be found only one after another. Returns their paths, sorted."""
    paths = ["/", *(f"/{number}" for number in range(1, count))]
    for number, path in enumerate(paths):
        site.page(path, links=paths[number + 1 : number + 2])
    return sorted(paths)
