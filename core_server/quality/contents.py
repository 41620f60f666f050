"""Indicators of what a result holds and lacks."""

import ipaddress
import mimetypes
from collections.abc import Callable
from functools import cache

from publicsuffixlist import PublicSuffixList

from core_server.quality.crawl import examples
from core_server.quality.indicator import Measurement
from core_server.quality.installed import indicator
from core_server.review.api import Review
from core_server.tallies.services import fetch_tallies
from harvestry_common.urls import host_of
from harvestry_common.wording import counted
from wsdl.asset_store import ResultTally, TalliedBy
from wsdl.exploring import Selection
from wsdl.inspecting import LONG_URL

_NAMED = 5
_TRAP = "If they are a trap, prune them, and exclude them in the target's settings."
_FAMILIES = ("image/", "audio/", "video/", "font/", "model/", "application/vnd.", "application/font-")
_ON_THE_WEB = """
    application/ecmascript application/epub+zip application/gzip application/javascript
    application/ogg application/rtf application/x-bzip2 application/x-font-ttf application/x-font-woff
    application/x-gzip application/x-javascript application/x-mpegurl application/x-zip-compressed
    application/xml text/calendar text/javascript text/markdown text/vcard warc/revisit unk
"""


@indicator("Missing requisites", "Files that pages need, and that the live site may have.", highest=0)
def missing_requisites(review: Review) -> Measurement:
    survey = review.survey()
    missing, excused = survey.missing, survey.excused
    words = f"The pages lack {counted(missing.count, 'file')} that they need."
    if not missing.count:
        words = "The pages lack nothing that could be fetched."
    if excused.count:
        words += f" Not counted: {excused.count:,} that the live site lacked too, or that a rule keeps out."
    remedy = "Patch the harvest to fetch them."
    if any(each.rule == "robots" for each in review.explain(missing.urls)):
        remedy += " A patch too obeys robots.txt: ask the owner to allow what it forbids, or import those."
    return Measurement(missing.count, words, missing.urls or excused.urls, remedy)


@indicator("Soft 404s", "Pages that say “not found” with a status of success.", highest=0)
def soft_404s(review: Review) -> Measurement:
    found = review.survey().soft_404s
    words = f"{counted(found.count, 'page')} said “not found” with a status of success."
    remedy = "If the live pages exist, fetch them again. If not, they can be pruned."
    return Measurement(found.count, words, found.urls, remedy)


@indicator("Block pages", "Challenges, refusals and login walls in place of pages.", highest=0)
def block_pages(review: Review) -> Measurement:
    found = review.survey().blocked
    words = f"{counted(found.count, 'page')} showed a challenge or a refusal."
    remedy = "Ask the site's owner to let the crawler in, or harvest more politely."
    return Measurement(found.count, words, found.urls, remedy)


@indicator("Long URLs", f"URLs of more than {LONG_URL} characters.", highest=1000)
def long_urls(review: Review) -> Measurement:
    found = review.survey().long_urls
    words = f"It has {counted(found.count, 'URL')} of more than {LONG_URL} characters."
    return Measurement(found.count, words, found.urls, _TRAP)


@indicator("Repeating URL patterns", "URLs in which a folder's name comes twice in a row.", highest=100)
def repeating_urls(review: Review) -> Measurement:
    found = review.survey().repeating_urls
    words = f"It has {counted(found.count, 'URL')} in which a folder's name comes twice in a row."
    return Measurement(found.count, words, found.urls, _TRAP)


@indicator("Robots.txt entries disallowed", "Disallow lines in the robots.txt files that were captured.")
def robots_disallowed(review: Review) -> Measurement:
    found = review.survey().disallowed
    words = f"The robots.txt files have {counted(found.count, 'Disallow line')}."
    return Measurement(found.count, words, found.urls, "See under Left out what they kept from the harvest.")


@indicator("Unknown MIME types", "Different media types that are not in common use.", highest=10)
def unknown_types(review: Review) -> Measurement:
    found = _tallies(review, TalliedBy.MEDIA_TYPE, _is_unknown)
    return Measurement(
        len(found),
        f"It has {counted(len(found), 'unknown media type')}{_named(found)}.",
        examples(review, *(Selection(media_type=each.name) for each in found[:_NAMED] if "/" in each.name)),
        "See whether the archive can preserve them.",
    )


@indicator("Off-scope URLs", "Captures from outside the seeds' domains, such as embedded files.")
def off_scope(review: Review) -> Measurement:
    domains = {_domain_of(host_of(seed)) for seed in review.seeds}
    found = _tallies(review, TalliedBy.HOST, lambda host: _domain_of(host) not in domains)
    count = sum(each.captures for each in found)
    return Measurement(
        count,
        f"{counted(count, 'capture')} came from outside the seeds' domains{_named(found)}.",
        _one_of_each(review, found),
        "Prune the hosts that are not wanted, and exclude them in the target's settings.",
    )


@indicator("Sub-domains", "Hosts in the seeds' domains, other than the seeds' own.")
def sub_domains(review: Review) -> Measurement:
    hosts = {host_of(seed).removeprefix("www.") for seed in review.seeds}
    domains = set(map(_domain_of, hosts))
    found = _tallies(
        review,
        TalliedBy.HOST,
        lambda host: host.removeprefix("www.") not in hosts and _domain_of(host) in domains,
    )
    return Measurement(
        len(found),
        f"It has {counted(len(found), 'other host')} in the seeds' domains{_named(found)}.",
        _one_of_each(review, found),
        "Narrow the target's scope, or set its limit on sub-domains.",
    )


def _tallies(review: Review, by: TalliedBy, wanted: Callable[[str], bool]) -> list[ResultTally]:
    every = fetch_tallies(review.core.store, review.result)
    found = (each for each in every if each.by is by and each.captures and wanted(each.name))
    return sorted(found, key=lambda each: -each.captures)


def _named(tallies: list[ResultTally]) -> str:
    names = ", ".join(each.name for each in tallies[:_NAMED])
    return f": {names}{' and more' if len(tallies) > _NAMED else ''}" if tallies else ""


def _one_of_each(review: Review, hosts: list[ResultTally]) -> list[str]:
    return [url for each in hosts[:_NAMED] for url in examples(review, Selection(host=each.name))[:1]]


def _is_unknown(media_type: str) -> bool:
    known = media_type.startswith(_FAMILIES) or media_type.endswith(("+xml", "+json"))
    return bool(media_type) and not known and media_type not in _known_types()


@cache
def _known_types() -> set[str]:
    # A new table holds Python's own list, and not the machine's.
    return {*_ON_THE_WEB.split(), *(name for each in mimetypes.MimeTypes().types_map_inv for name in each)}


_suffixes = cache(PublicSuffixList)


def _domain_of(host: str) -> str:
    try:
        return str(ipaddress.ip_address(host.strip("[]")))
    except ValueError:
        return _suffixes().privatesuffix(host) or host
