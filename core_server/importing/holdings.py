"""The targets that an agency has already, as far as they bear on a file."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server import text
from core_server.importing.addresses import gist, spellings
from core_server.importing.entries import Entry
from core_server.importing.sheets import name_key
from core_server.paging import batches
from core_server.targets.addresses import url_hash
from core_server.targets.models import Seed, Target


@dataclass
class Held:
    id: int
    name: str
    agency_id: int
    owner_id: int
    gists: set[str] = field(default_factory=set)
    """Of those of its seeds that the file has too."""


def targets_named(session: Session, agency_id: int, names: Iterable[str]) -> list[Held]:
    query = select(Target.id, Target.name, Target.agency_id, Target.owner_id).where(
        Target.agency_id == agency_id, ~Target.is_group, Target.snapshot_id.is_(None)
    )
    return [
        Held(*row) for batch in batches(names) for row in session.execute(query.where(Target.name.in_(batch)))
    ]


def _wish(entry: Entry) -> str:
    return next(iter(entry.seeds), "").partition("://")[2].removesuffix("/")[: text.NAME_LENGTH - 10]


class Holdings:
    def __init__(self, session: Session, agency_id: int, entries: Sequence[Entry]) -> None:
        self._session, self._agency_id = session, agency_id
        held = {
            each.id: each
            for each in targets_named(session, agency_id, {it.name or _wish(it) for it in entries})
        }
        self._with_seed: dict[str, list[Held]] = {}
        hashes = {url_hash(each) for entry in entries for url in entry.seeds for each in spellings(url)}
        # The agency is left to Python, lest SQLite begin with all the agency's targets.
        query = select(Seed.url, Target.id, Target.name, Target.agency_id, Target.owner_id).join(Seed.target)
        for batch in batches(sorted(hashes)):
            for url, key, name, its_agency, owner_id in session.execute(
                query.where(Seed.url_hash.in_(batch))
            ):
                if its_agency == agency_id:
                    found = held.setdefault(key, Held(key, name, agency_id, owner_id))
                    found.gists.add(gist(url))
                    self._with_seed.setdefault(gist(url), []).append(found)
        self._by_name = {each.name: each for each in held.values()}
        self._taken = {*self._by_name, *(entry.name for entry in entries)}
        self._numbers: dict[str, int] = {}

    def named(self, name: str) -> Held | None:
        return self._by_name.get(name)

    def with_seed(self, url: str) -> Sequence[Held]:
        return self._with_seed.get(gist(url), [])

    def same_as(self, entry: Entry) -> Held | None:
        """One with all the entry's seeds, and with its name, if it has one, in whatever letter case."""
        wanted = set(map(gist, entry.seeds))
        if (named := self.named(entry.name or _wish(entry))) and wanted <= named.gists:
            return named
        sharers: Collection[Held] = self.with_seed(next(iter(entry.seeds))) if entry.seeds else ()
        alike = [
            each
            for each in sharers
            if wanted <= each.gists and name_key(entry.name) in ("", name_key(each.name))
        ]
        return None if named and entry.name else min(alike, key=lambda each: each.id, default=None)

    def free_name(self, entry: Entry) -> str:
        """After its first seed."""
        name = wish = _wish(entry)
        while name in self._taken or (name != wish and targets_named(self._session, self._agency_id, [name])):
            self._numbers[wish] = self._numbers.get(wish, 1) + 1
            name = f"{wish} ({self._numbers[wish]})"
        self._taken.add(name)
        return name
