"""Bringing the core's own copy of the rule set, and the listings, into line with a new version."""

import hashlib
import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any
from uuid import UUID

from sqlalchemy import insert, select, update
from sqlalchemy.orm import Session

from core_server.collections.models import Material
from core_server.columns import now
from core_server.core import Core
from core_server.paging import batches
from core_server.publishing.describing import descriptions
from core_server.publishing.headings import replace_headings
from core_server.publishing.models import Edition, Listing
from core_server.publishing.news import News
from core_server.rights.takedowns import enforcement
from harvestry_common.places import host_of_place, places_of
from wsdl.access import RuleSet
from wsdl.deciding import Access

BATCH = 1000

Row = dict[str, Any]


@dataclass(frozen=True)
class Version:
    number: int
    rules: RuleSet
    content: bytes
    sha256: str


class Overtaken(Exception):
    """Another core is listing a later version. This one keeps what it had still to do, for its own next."""


class Lister:
    """It goes by results. What a kill leaves undone is done at the next start, which goes through all."""

    def __init__(self, core: Core) -> None:
        self._core, self._access, self._number = core, Access(RuleSet()), 0
        self._urgent: set[UUID] = set()
        self._later: set[UUID] = set()
        self._keys: dict[UUID, tuple[str, ...]] = {}
        """The URLs that each result's listings depend on, to find those that a site's rule concerns."""
        self._is_listed = True

    @property
    def has_work(self) -> bool:
        return bool(self._later) or not self._is_listed

    def begin(self, version: Version, news: News) -> None:
        """`news` is all that has changed since the last call."""
        results, before = set(news.results), self._access.rule_set
        if news.everything:
            with self._core.database.reading() as session:
                listed = select(Material.result_id).join(Listing, Listing.material_id == Material.id)
                results.update(session.scalars(listed.where(Listing.listed)))
            results.update(each.result for each in version.rules.publications)
        # At the start, it is not known what the listings are behind with.
        (self._later if self._number and len(results) > BATCH else self._urgent).update(results)
        for rule in set(before.rules) ^ set(version.rules.rules):
            for place in rule.places:
                self._urgent |= self._results_in(place)
        if version.rules is not before:
            self._access = Access(version.rules)
        self._number, self._is_listed = version.number, False
        with self._core.database.writing() as session:
            edition = _edition(session)
            if version.number < edition.version <= enforcement(session).issued:
                return
            edition.version = version.number
            if edition.sha256 != version.sha256:
                edition.sha256, edition.content = version.sha256, zlib.compress(version.content, 1)

    def work(self) -> None:
        """All that is urgent, or else one batch of the rest, so that a takedown waits for no more."""
        has_changed = not self._is_listed
        if self._is_listed:
            has_changed = self._relist(self._later)
        while self._urgent:
            self._relist(self._urgent)
        if has_changed:
            with self._core.database.writing() as session:
                edition = self._own_edition(session)
                # A time taken before its commit could be earlier than a harvest that did not see the change.
                settled = {"changed_at": now(), "settled": True}
                session.execute(update(Listing).filter_by(settled=False).values(settled))
                edition.listed_version, edition.renewed_at = self._number, now()
                edition.revision += 1
        self._is_listed = True

    def _results_in(self, place: str) -> set[UUID]:
        host = host_of_place(place)
        return {
            result
            for result, keys in self._keys.items()
            for key in keys
            if key.startswith(host) and place in places_of(key)
        }

    def _relist(self, waiting: set[UUID]) -> bool:
        results = list(islice(waiting, BATCH))
        with self._core.database.reading() as session:
            changed, new = self._differences(session, results)
        for statement, rows in ((update(Listing), changed), (insert(Listing), new)):
            for batch in batches(rows, BATCH):
                with self._core.database.writing() as session:
                    self._own_edition(session)
                    stamp = {"changed_at": now(), "settled": False}
                    session.execute(statement, [each | stamp for each in batch])
                    replace_headings(session, batch)
        if not (changed or new):
            # Finding no difference proves nothing while another core writes.
            with self._core.database.reading() as session:
                if session.scalar(select(Edition.version)) != self._number:
                    raise Overtaken
        waiting.difference_update(results)
        return bool(changed or new)

    def _own_edition(self, session: Session) -> Edition:
        edition = _edition(session)
        if edition.version != self._number:
            raise Overtaken
        return edition

    def _differences(self, session: Session, results: Sequence[UUID]) -> tuple[list[Row], list[Row]]:
        """The rows to change, with those that disappear first, and the rows to add."""
        query = select(Listing.material_id, Listing.digest).join(Material, Material.id == Listing.material_id)
        rows = session.execute(query.where(Material.result_id.in_(results)))
        held = {each.material_id: each.digest for each in rows}
        changed: list[Row] = []
        new: list[Row] = []
        keys: dict[UUID, set[str]] = {each: set() for each in results}
        for result, own, each in descriptions(session, self._access, results):
            keys[result].update(own)
            if each is None:
                continue
            digest = hashlib.sha256(json.dumps(each, sort_keys=True).encode()).hexdigest()[:32]
            was = held.pop(each.material_id, None)
            if was != digest:
                (new if was is None else changed).append(each._asdict() | {"listed": True, "digest": digest})
        self._keys.update((result, tuple(each)) for result, each in keys.items())
        gone: Row = {"listed": False, "described": False, "record": {}, "digest": ""}
        return [*(gone | {"material_id": number} for number, was in held.items() if was), *changed], new


def renew(core: Core, sha256: str) -> None:
    with core.database.writing() as session:
        edition = _edition(session)
        if edition.sha256 == sha256 and edition.listed_version == edition.version:
            edition.renewed_at = now()


def _edition(session: Session) -> Edition:
    # That row exists by now, so its lock also guards the making of this one.
    enforcement(session, lock=True)
    edition = session.get(Edition, 1)
    if edition is None:
        session.add(edition := Edition(id=1))
        session.flush()
    return edition
