"""Writing a preview's targets.

The service functions take a score of queries for a target with a schedule and a group, and nobody else can
write meanwhile. So the preview makes their checks, and here each table gets all its rows at once.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from core_server.audit.models import AuditEntry
from core_server.audit.services import audit
from core_server.authority import Actor
from core_server.groups.models import Membership
from core_server.importing.holdings import targets_named
from core_server.importing.previews import Draft
from core_server.importing.references import GroupChoice
from core_server.intray.telling import notify
from core_server.paging import batches
from core_server.schedules.models import Schedule
from core_server.selection.consequences import follow_through
from core_server.selection.groups import create_group, group_to_fill
from core_server.targets.addresses import url_hash
from core_server.targets.details import hold_names, index_for_search
from core_server.targets.models import Seed, Target, seed_permissions
from harvestry_common.wording import counted

Values = dict[str, Any]

_PLAIN_SEED = {"is_primary": False, "active": True, "title": "", "notes": ""}


class Overtaken(Exception):
    """Somebody has taken a name since the preview was made, perhaps by importing the same file."""


@dataclass(frozen=True)
class Unsaved:
    """A target's rows, made ready before the transaction begins."""

    draft: Draft
    target: Values
    seeds: list[Values]
    schedules: list[Values]
    changes: Values

    @classmethod
    def of(cls, draft: Draft) -> Self:
        entry = draft.entry
        seeds: list[Values] = [
            {**_PLAIN_SEED, **seed.details, "url": url, "url_hash": url_hash(url)}
            for url, seed in entry.seeds.items()
        ]
        seeds[0]["is_primary"] |= not any(each["is_primary"] for each in seeds)
        prefilled = {"title": draft.name} | ({"type": draft.default_type} if draft.default_type else {})
        details = {
            "name": draft.name,
            "description": entry.value("description"),
            "reference": entry.value("reference"),
            "dublin_core": prefilled | entry.dublin_core,
        }
        indexed = Target(**details, seeds=[Seed(url=url) for url in entry.seeds])
        index_for_search(indexed)
        keys = {"agency_id": draft.agency_id, "owner_id": draft.owner.id, "profile_id": draft.profile.id}
        given = {
            **details,
            "owner": draft.owner.name,
            "profile": draft.profile.name,
            "schedules": draft.schedule_words,
            "groups": [each.name for each in draft.groups],
            **{url: ["a seed", *(each.name for each in linked)] for url, linked in draft.permissions.items()},
        }
        return cls(
            draft,
            {**details, **keys, "search_text": indexed.search_text},
            seeds,
            [asdict(each) for each in draft.schedules],
            {name: [None, value] for name, value in given.items() if value},
        )


def save(session: Session, actor: Actor, unsaved: Sequence[Unsaved], source: str) -> list[int]:
    """Returns the new targets' numbers."""
    saved: dict[int, Unsaved] = {}
    for agency_id in sorted({each.draft.agency_id for each in unsaved}):
        by_name = {each.draft.name: each for each in unsaved if each.draft.agency_id == agency_id}
        hold_names(session, agency_id)
        if targets_named(session, agency_id, by_name):
            raise Overtaken
        _insert(session, Target, [each.target for each in by_name.values()])
        saved |= {each.id: by_name[each.name] for each in targets_named(session, agency_id, by_name)}
    saved = dict(sorted(saved.items()))
    _save_seeds(session, saved)
    schedules = [
        {**schedule, "target_id": key, "owner_id": _owner_at_home(actor, each.draft)}
        for key, each in saved.items()
        for schedule in each.schedules
    ]
    _insert(session, Schedule, schedules)
    _insert(session, AuditEntry, [_creation(actor, key, each, source) for key, each in saved.items()])
    members: dict[GroupChoice, dict[int, Draft]] = {}
    for key, each in saved.items():
        for group in each.draft.groups:
            members.setdefault(group, {})[key] = each.draft
    for group, its_members in members.items():
        _fill_group(session, actor, group, its_members, source)
    return list(saved)


def _insert(session: Session, table: Any, rows: Sequence[Values]) -> None:
    if rows:
        session.execute(insert(getattr(table, "__table__", table)), rows)


def _save_seeds(session: Session, saved: Mapping[int, Unsaved]) -> None:
    _insert(session, Seed, [seed | {"target_id": key} for key, each in saved.items() for seed in each.seeds])
    query = select(Seed.id, Seed.target_id, Seed.url)
    links = [
        {"seed_id": seed_id, "permission_id": permission.id}
        for batch in batches(saved)
        for seed_id, key, url in session.execute(query.where(Seed.target_id.in_(batch)))
        for permission in saved[key].draft.permissions[url]
    ]
    _insert(session, seed_permissions, links)


def _owner_at_home(actor: Actor, draft: Draft) -> int | None:
    """A schedule or a new group belongs to the target's agency, so its owner must too."""
    return actor.user_id if actor.agency_id == draft.agency_id else draft.owner.id


def _creation(actor: Actor, target_id: int, unsaved: Unsaved, source: str) -> Values:
    return {
        "user_id": actor.user_id,
        "actor": actor.name,
        "agency_id": unsaved.draft.agency_id,
        "action": "create",
        "subject_type": Target.__tablename__,
        "subject_id": target_id,
        "message": f"Imported the target from row {unsaved.draft.entry.rows[0]} of {source}.",
        "changes": unsaved.changes,
    }


def _fill_group(
    session: Session, actor: Actor, choice: GroupChoice, members: Mapping[int, Draft], source: str
) -> None:
    drafts = list(members.values())
    if choice.id:
        group = group_to_fill(session, actor, choice.id, lock=True)
    else:
        group = create_group(session, actor, name=choice.name, owner_id=_owner_at_home(actor, drafts[0]))
    _insert(session, Membership, [{"group_id": group.id, "member_id": key} for key in members])
    message = f"Added {counted(len(members), 'member')} from {source}."
    audit(session, actor, "add_member", group, message, {"members": (None, [each.name for each in drafts])})
    title = f"{actor.name} changed the members of “{group}”"
    notify(session, [group.owner], title, message, group.path, by=actor)
    follow_through(session, group)
