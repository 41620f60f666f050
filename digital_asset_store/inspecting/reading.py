"""Following what a page needs through style sheets, frames and redirects, as replay would serve them."""

import logging
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from w3lib.encoding import html_to_unicode

from digital_asset_store.catalogue import PAGE_TYPES, Capture, Catalogue
from digital_asset_store.catalogue.records import SUCCESSES
from digital_asset_store.inspecting.requisites import MOST_NEEDS, Need, needs_of_page, needs_of_style
from digital_asset_store.inspecting.suspicions import Face, suspicion_of
from digital_asset_store.replay.selection import nearest
from harvestry_common.errors import HarvestryError
from wsdl.exploring import UrlOutcome, UrlRecord
from wsdl.inspecting import Suspicion

log = logging.getLogger(__name__)

MOST_READ = 8 * 1024 * 1024
GONE = (404, 410)

_DEEPEST = 8
_ON_PURPOSE = ("exclude", "offsite", "permission", "do_not_harvest", "trap_list", "domain_trap", "logout")


def is_lacking(record: UrlRecord) -> bool:
    """What was pruned is not wanted, and what had not changed is in an earlier harvest."""
    return record.outcome not in (*SUCCESSES, UrlOutcome.PRUNED) and record.rule != "unchanged"


def is_excused(record: UrlRecord) -> bool:
    """The live site lacks it too, or a curator's rule keeps it out: fetching it again would not help."""
    return record.status in GONE or record.rule in _ON_PURPOSE


def leads_on(record: UrlRecord) -> bool:
    """Whether it may need more in its turn."""
    readable = record.outcome is UrlOutcome.CAPTURED and record.media_type in (*PAGE_TYPES, "text/css")
    return readable or record.outcome is UrlOutcome.REDIRECTED


def fingerprint(record: UrlRecord) -> str:
    return f"{record.outcome} {record.status} {record.timestamp} {record.digest} {record.rule}"


class Document(NamedTuple):
    needs: list[Need]
    face: Face | None = None


@dataclass
class Reading:
    """What one page turned out to be."""

    title: str = ""
    suspicion: Suspicion = Suspicion.NONE
    evidence: str = ""
    is_seed: bool = False
    requisites: set[str] = field(default_factory=set)
    gaps: set[str] = field(default_factory=set)
    sources: set[str] = field(default_factory=set)
    """The other URLs that this reading rests on: if a repair changes one, the page is read again."""


class Reader:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self.explain = lru_cache(50_000)(catalogue.explain)
        self._needs_of = lru_cache(2000)(lambda url, timestamp: self._document(url, timestamp).needs)

    def read(self, page: Capture) -> Reading:
        record = self._catalogue.explain(page.url)
        hops = record.hops.strip("-")
        reading = Reading(is_seed=bool(record.seed) and not hops.strip("R") and not record.added)
        needs, face = self._document(page.url, page.timestamp)
        if face:
            face.is_seed, face.redirected_to = reading.is_seed, hops.endswith("R")
            reading.title = face.title
            # Nobody linked to a guess, so it is no loss if there is nothing there.
            if "X" not in hops.rstrip("R")[-2:] and not hops.rstrip("R").endswith("P"):
                reading.suspicion, reading.evidence = suspicion_of(face)
        if (page.status or 200) < 300 and reading.suspicion is not Suspicion.BLOCKED:
            self._follow(needs, reading, 0)
        return reading

    def _follow(self, needs: list[Need], reading: Reading, depth: int) -> None:
        for choices, conditional in needs:
            url = next((each for each in choices if not is_lacking(self.explain(each))), choices[0])
            if url in reading.requisites or len(reading.requisites) >= MOST_NEEDS:
                continue
            record = self.explain(url)
            if is_lacking(record):
                # Style sheets are full of dead rules, and these show nothing on the live site either.
                if conditional and record.status in GONE:
                    continue
                reading.gaps.add(url)
                reading.sources.update(choices[1:])
            elif leads_on(record):
                reading.sources.add(url)
            reading.requisites.add(url)
            if leads_on(record) and depth < _DEEPEST:
                further = self._needs_of(url, record.timestamp)
                if record.outcome is UrlOutcome.REDIRECTED:
                    further = [each._replace(conditional=conditional) for each in further]
                elif conditional:
                    continue
                self._follow(further, reading, depth + 1)

    def _document(self, url: str, timestamp: str) -> Document:
        try:
            with nearest(self._catalogue, timestamp, url) as archived:
                if target := archived.redirects_to:
                    return Document([Need((target,))])
                body = archived.opening(MOST_READ)
        except (HarvestryError, OSError) as error:
            # The check reports damage, and one bad record must not cost the other pages their inspection.
            log.warning("%s cannot be inspected: %s", url[:200], error)
            return Document([])
        content_type = archived.header("content-type")
        encoding, text = html_to_unicode(content_type, body, url=archived.capture.url)
        if "css" in content_type.lower():
            return Document(needs_of_style(text, archived.capture.url, encoding))
        face = Face(url, archived.status, archived.header, text)
        return Document(needs_of_page(text, archived.capture.url, encoding), face)
