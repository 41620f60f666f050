"""What the audit trail says has changed in what is published."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from core_server.audit.models import AuditEntry
from core_server.authorisations.models import Permission
from core_server.collections.models import Collection, Material
from core_server.harvests.models import Harvest, Reliance
from core_server.paging import batches
from core_server.rights.models import Clearance
from core_server.targets.models import AccessZone, Target

AT_ONCE = 1000
MOST_ENTRIES = 20_000
"""With more than this to go through, everything is read again."""
LONGEST_TRANSACTION = timedelta(minutes=10)

_ONCE_PUBLISHED = Collection.published_at.is_not(None)
_IDLE_ACTIONS = {"set_image", "remove_image", "follow", "unfollow", "dismiss_candidate", "change_owner"}
_STAMPED_WITHIN = timedelta(minutes=1)
"""Material is stamped just before its entry is written."""


@dataclass
class News:
    everything: bool = False
    results: set[UUID] = field(default_factory=set)
    rules: bool = False
    """The sites' rules or the collections' names, which every version reads afresh."""

    def __bool__(self) -> bool:
        return self.everything or self.rules or bool(self.results)


class Trail:
    """Entries may be committed in another order than they were numbered, so it waits for those it passed."""

    def __init__(self) -> None:
        self._last: int | None = None
        self._awaited: dict[int, float] = {}

    def read(self, session: Session, news: News) -> None:
        """Adds to `news`. If it fails, the next call finds the same entries."""
        newest, last, moment = (
            session.scalar(select(func.max(AuditEntry.id))) or 0,
            self._last,
            time.monotonic(),
        )
        if last is None or not 0 <= newest - last <= MOST_ENTRIES:
            news.everything, last = True, max(newest - AT_ONCE, 0)
        awaited = {number: until for number, until in self._awaited.items() if until > moment}
        awaited |= dict.fromkeys(range(last + 1, newest + 1), moment + LONGEST_TRANSACTION.total_seconds())
        numbers = sorted(awaited)
        for batch in batches(numbers, AT_ONCE):
            wanted = AuditEntry.id.in_(batch)
            entries = session.scalars(select(AuditEntry).where(wanted)).all()
            if not news.everything:
                _note(session, entries, news)
            for each in entries:
                del awaited[each.id]
        self._last, self._awaited = newest, awaited


def _note(session: Session, entries: Sequence[AuditEntry], news: News) -> None:
    about: dict[str, list[AuditEntry]] = defaultdict(list)
    for each in entries:
        if not (each.subject_type == "collections" and each.action in _IDLE_ACTIONS):
            about[each.subject_type].append(each)
    news.everything = bool(about["agencies"] or about["venues"])
    news.rules |= bool(about["access_rules"] or about["takedowns"])
    if about["collections"]:
        known = select(Collection.id).where(Collection.id.in_(_ids(about["collections"])), _ONCE_PUBLISHED)
        news.rules |= session.scalar(known.limit(1)) is not None
    material = select(Material.result_id).join(Material.collection).where(_ONCE_PUBLISHED)
    for condition in _concerned(session, about):
        news.results.update(session.scalars(material.where(condition)))


def _concerned(session: Session, about: dict[str, list[AuditEntry]]) -> Iterator[ColumnElement[bool]]:
    """Conditions on material."""
    if entries := about["harvests"]:
        yield Material.harvest_id.in_(_ids(entries))
    if entries := [each for each in about["collections"] if each.action.endswith("_material")]:
        since = min(each.made_at for each in entries) - _STAMPED_WITHIN
        yield Material.id.in_(select(Material.id).where(Material.changed_at >= since).correlate(None))
    if entries := [each for each in about["collections"] if not each.action.endswith("_material")]:
        yield Material.collection_id.in_(_ids(entries))
    if entries := about["targets"]:
        yield _harvested(_ids(entries))
        if _bind_groups(session, entries):
            yield _harvested(select(Target.id).where(Target.is_group))
    for kind, column in (("permissions", Permission.id), ("authorisations", Permission.authorisation_id)):
        if entries := about[kind]:
            named = select(Permission.id).where(column.in_(_ids(entries)))
            yield Material.harvest_id.in_(
                select(Reliance.harvest_id).where(Reliance.permission_id.in_(named))
            )
            yield Material.result_id.in_(
                select(Clearance.result_id).where(Clearance.permission_id.in_(named))
            )


def _bind_groups(session: Session, entries: Sequence[AuditEntry]) -> bool:
    """A target that is closed, or was, has a say over its seeds in every group's harvests."""
    if any(it.action != "create" and it.changes.keys() & {"access_zone", "displayed"} for it in entries):
        return True
    closed = select(Target.id).where((Target.access_zone != AccessZone.PUBLIC) | ~Target.displayed)
    return session.scalar(closed.where(Target.id.in_(_ids(entries))).limit(1)) is not None


def _harvested(targets: Any) -> ColumnElement[bool]:
    return Material.harvest_id.in_(select(Harvest.id).where(Harvest.target_id.in_(targets)))


def _ids(entries: Sequence[AuditEntry]) -> list[int]:
    return sorted({each.subject_id for each in entries})
