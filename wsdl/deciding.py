"""The one decision that every way in asks for: may this viewer see this capture?"""

import ipaddress
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from functools import lru_cache
from itertools import product
from typing import NamedTuple
from uuid import UUID

from harvestry_common.places import places_of
from wsdl.access import Audience, Extent, Level, Publication, Rule, RuleSet, Viewer


class Verdict(StrEnum):
    OPEN = "open"
    METADATA = "metadata"
    """The viewer may know that it exists, and why it is closed."""
    HIDDEN = "hidden"
    """Answer as if it had never been captured."""


class Item(NamedTuple):
    """A capture, as far as rights go."""

    result: UUID
    key: str
    seed: str = ""
    """From which the crawl reached it."""
    original: str = ""
    """Of a revisit: the key of the capture that holds its payload, whose rules bind it too."""
    is_requisite: bool = False
    """Asked for in replay, and needed by a page that is published. It counts as within any extent."""


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    level: Level = Level.PUBLIC
    reason: str = ""
    audiences: tuple[Audience, ...] = ()
    """Where it can be read."""
    limits: tuple[Rule, ...] = ()
    """Whoever serves the capture itself must first find the viewer a seat under each."""


class Barrier(NamedTuple):
    """For a query: in these results, the captures that `rule` applies to get this verdict."""

    verdict: Verdict
    rule: Rule
    results: frozenset[UUID]


HIDDEN = Decision(Verdict.HIDDEN, Level.CURATORS)


_network = lru_cache(10_000)(ipaddress.ip_network)


def viewer_at(address: str, audiences: Iterable[Audience]) -> Viewer:
    try:
        found = ipaddress.ip_address(address.partition("%")[0])
    except ValueError:
        return Viewer()
    found = getattr(found, "ipv4_mapped", None) or found
    return Viewer(audiences=[it.id for it in audiences if any(found in _network(x) for x in it.networks)])


class Access:
    """A rule set, ready to be asked. With an empty one, nothing is public."""

    def __init__(self, rules: RuleSet) -> None:
        self.rule_set = rules
        self.publications = {each.result: each for each in rules.publications}
        self.collections: dict[UUID, set[UUID]] = {}
        """The results of each."""
        for publication in rules.publications:
            for extent in publication.extents:
                self.collections.setdefault(extent.collection, set()).add(publication.result)
        self.credits = {each.collection: each for each in rules.credits}
        self.notices = {each.id: each for each in rules.notices}
        self._audiences = {each.id: each for each in rules.audiences}
        self._by_part: dict[UUID, dict[tuple[str, str], list[Extent]]] = {}
        self._by_place: dict[str, list[Rule]] = {}
        for rule in rules.rules:
            for place in rule.places:
                self._by_place.setdefault(place, []).append(rule)

    def viewer_at(self, address: str) -> Viewer:
        return viewer_at(address, self.rule_set.audiences)

    def decide(self, item: Item, viewer: Viewer, collections: Collection[UUID] | None = None) -> Decision:
        """Every rule that applies must let the viewer pass. The strictest that does not gives the reason."""
        publication = self.publications.get(item.result)
        if not publication or not self.holding(item, collections):
            return HIDDEN
        places = {*places_of(item.key), *(places_of(item.original) if item.original else ())}
        rules = [
            *(it for place in places for it in self._by_place.get(place, ())),
            *(it for it in publication.rules if _applies(it, places, item.seed)),
        ]
        if rules:
            binding = _binding(publication, collections)
            rules = [each for each in rules if each.agency in binding]
        if closed := [each for each in rules if _stops(each, viewer)]:
            return self._refusal(max(closed, key=lambda it: (it.level.strictness, it.until or _NEVER)))
        limits = tuple(each for each in rules if each.level is Level.LIMITED and _in_force(each))
        return Decision(Verdict.OPEN, Level.LIMITED if limits else Level.PUBLIC, limits=limits)

    def holding(self, item: Item, collections: Collection[UUID] | None = None) -> list[Extent]:
        """The extents that publish it, whatever the rules say."""
        publication = self.publications.get(item.result)
        extents: Sequence[Extent] = publication.extents if publication else ()
        # Thousands of one result's pages may be published singly.
        if len(extents) > _FEW_EXTENTS and not item.is_requisite:
            if (parts := self._by_part.get(item.result)) is None:
                parts = {}
                for each in extents:
                    parts.setdefault((each.seed, each.page), []).append(each)
                self._by_part[item.result] = parts
            names = product({"", item.seed}, {"", item.key})
            extents = [each for name in sorted(names) for each in parts.get(name, ())]
        return [
            x for x in extents if (collections is None or x.collection in collections) and _holds(x, item)
        ]

    def extents(self, collections: Collection[UUID] | None = None) -> Iterator[tuple[UUID, Extent]]:
        """For a query: what these collections publish, or all do."""
        wanted = self.collections if collections is None else collections
        for result in {each for it in wanted for each in self.collections.get(it, ())}:
            for extent in _among(self.publications[result], collections):
                yield result, extent

    def barriers(
        self, viewer: Viewer, results: Iterable[UUID], collections: Collection[UUID] | None = None
    ) -> list[Barrier]:
        """For a query: what `decide` closes to the viewer within the extents of these published results."""
        own: dict[Rule, set[UUID]] = {}
        by_agency: dict[int | None, set[UUID]] = {}
        for result in results:
            publication = self.publications[result]
            binding = _binding(publication, collections)
            for rule in publication.rules:
                if rule.agency in binding:
                    own.setdefault(rule, set()).add(result)
            for agency in binding:
                by_agency.setdefault(agency, set()).add(result)
        bound = {agency: frozenset(each) for agency, each in by_agency.items()}
        found = [(rule, frozenset(each)) for rule, each in own.items()]
        found += [(rule, bound[rule.agency]) for rule in self.rule_set.rules if rule.agency in bound]
        return [Barrier(_verdict(rule), rule, each) for rule, each in found if _stops(rule, viewer)]

    def _refusal(self, rule: Rule) -> Decision:
        if _verdict(rule) is Verdict.HIDDEN:
            return HIDDEN
        audiences = tuple(self._audiences[each] for each in rule.audiences if each in self._audiences)
        names = " or ".join(each.name for each in audiences)
        day = rule.until and f"{rule.until.day} {rule.until:%B %Y}"
        it = f"Until {day}, this material" if day else "This material"
        if rule.level is Level.EMBARGO:
            reason = f"This material is under embargo until {day}." if day else f"{it} is under embargo."
        elif not audiences:
            where = "within the institution" if rule.level is Level.INSTITUTION else "on site"
            reason = (
                f"{it} can be read only {where}, and no place has been set up for that yet. "
                "To see it, ask the institution that is named on the collection's page."
            )
        elif rule.level is Level.INSTITUTION:
            reason = f"{it} can be read only from the network of {names}."
        else:
            reason = f"{it} can be read only on site, in {names}."
        return Decision(Verdict.METADATA, rule.level, reason, audiences)


_FEW_EXTENTS = 16
_NEVER = datetime.max.replace(tzinfo=UTC)


def _among(publication: Publication, collections: Collection[UUID] | None) -> list[Extent]:
    return [each for each in publication.extents if collections is None or each.collection in collections]


def _holds(extent: Extent, item: Item) -> bool:
    return item.is_requisite or (extent.seed in ("", item.seed) and extent.page in ("", item.key))


def _binding(publication: Publication, collections: Collection[UUID] | None) -> set[int | None]:
    """Whose rules count. A borrower's do not where the holder publishes as much itself."""
    extents = _among(publication, collections)
    binding: set[int | None] = {None, *publication.agencies}
    if borrowed := [each for each in extents if each.borrower is not None]:
        own = {(each.seed, each.page) for each in extents if each.borrower is None}
        binding.update(it.borrower for it in borrowed if own.isdisjoint({("", ""), (it.seed, it.page)}))
    return binding


def _applies(rule: Rule, places: set[str], seed: str) -> bool:
    return not (rule.places or rule.seeds) or seed in rule.seeds or not places.isdisjoint(rule.places)


def _in_force(rule: Rule) -> bool:
    return rule.until is None or datetime.now(UTC) < rule.until


def _stops(rule: Rule, viewer: Viewer) -> bool:
    if rule.level in (Level.PUBLIC, Level.LIMITED) or not _in_force(rule):
        return False
    by_address = rule.level in (Level.INSTITUTION, Level.READING_ROOM)
    return not (by_address and any(each in viewer.audiences for each in rule.audiences))


def _verdict(rule: Rule) -> Verdict:
    return Verdict.HIDDEN if rule.level in (Level.CURATORS, Level.TAKEN_DOWN) else Verdict.METADATA
