"""Writing a preview's targets.

The service functions take about 10 ms for a target with a schedule and a group, and nobody else can write
meanwhile. So the preview makes their checks, and here each table gets all its rows at once.
"""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import insert
from sqlalchemy.orm import Session

from core_server.audit.models import AuditEntry
from core_server.audit.services import audit
from core_server.authority import Actor
from core_server.groups.models import Membership
from core_server.importing.holdings import targets_named
from core_server.importing.previews import Draft, Preview
from core_server.importing.references import GroupChoice
from core_server.intray.telling import notify
from core_server.schedules.models import Schedule
from core_server.selection.consequences import follow_through
from core_server.selection.groups import create_group, group_to_fill
from core_server.targets.addresses import url_hash
from core_server.targets.details import hold_names, index_for_search
from core_server.targets.models import Seed, Target, seed_permissions
from harvestry_common.wording import counted


class Overtaken(Exception):
    """Somebody has taken a name since the preview was made, perhaps by importing the same file."""


def unsaved_target(draft: Draft) -> Target:
    seeds = [
        Seed(url=url, url_hash=url_hash(url), **{"is_primary": False} | seed.details)
        for url, seed in draft.entry.seeds.items()
    ]
    seeds[0].is_primary |= not any(each.is_primary for each in seeds)
    prefilled = {"title": draft.name} | ({"type": draft.default_type} if draft.default_type else {})
    target = Target(
        agency_id=draft.agency_id,
        owner_id=draft.owner.id,
        profile_id=draft.profile.id,
        name=draft.name,
        description=draft.entry.value("description"),
        reference=draft.entry.value("reference"),
        dublin_core=prefilled | draft.entry.dublin_core,
        seeds=seeds,
    )
    index_for_search(target)
    return target


def save(session: Session, actor: Actor, preview: Preview, targets: Sequence[Target], source: str) -> None:
    """`targets` are the unsaved ones of `preview.new`."""
    pairs = list(zip(preview.new, targets, strict=True))
    for agency_id in sorted({each.agency_id for each in targets}):
        hold_names(session, agency_id)
        if targets_named(session, agency_id, (each.name for each in targets if each.agency_id == agency_id)):
            raise Overtaken
    session.add_all(targets)
    session.flush()
    links = [
        {"seed_id": seed.id, "permission_id": each.id}
        for draft, target in pairs
        for seed in target.seeds
        for each in draft.permissions[seed.url]
    ]
    # A schedule's harvests belong to the target's agency, so their owner must too.
    schedules = [
        asdict(each)
        | {
            "target_id": target.id,
            "owner_id": actor.user_id if actor.agency_id == draft.agency_id else draft.owner.id,
        }
        for draft, target in pairs
        for each in draft.schedules
    ]
    history = [_creation(actor, draft, target, source) for draft, target in pairs]
    for table, rows in ((seed_permissions, links), (Schedule, schedules), (AuditEntry, history)):
        if rows:
            session.execute(insert(table), rows)
    members: dict[GroupChoice, list[Target]] = {}
    for draft, target in pairs:
        for group in draft.groups:
            members.setdefault(group, []).append(target)
    for group, its_members in members.items():
        _fill_group(session, actor, group, its_members, source)


def _creation(actor: Actor, draft: Draft, target: Target, source: str) -> dict[str, Any]:
    given = {
        **{name: getattr(target, name) for name in ("name", "description", "reference", "dublin_core")},
        "owner": draft.owner.name,
        "profile": draft.profile.name,
        "schedules": draft.schedule_words,
        "groups": [each.name for each in draft.groups],
        **{url: ["a seed", *(each.name for each in linked)] for url, linked in draft.permissions.items()},
    }
    return {
        "user_id": actor.user_id,
        "actor": actor.name,
        "agency_id": target.agency_id,
        "action": "create",
        "subject_type": Target.__tablename__,
        "subject_id": target.id,
        "message": f"Imported the target from row {draft.entry.rows[0]} of {source}.",
        "changes": {name: [None, value] for name, value in given.items() if value},
    }


def _fill_group(
    session: Session, actor: Actor, choice: GroupChoice, members: Sequence[Target], source: str
) -> None:
    if choice.id:
        group = group_to_fill(session, actor, choice.id, lock=True)
    else:
        owner_id = actor.user_id if actor.agency_id == choice.agency_id else members[0].owner_id
        group = create_group(session, actor, name=choice.name, owner_id=owner_id)
    session.execute(insert(Membership), [{"group_id": group.id, "member_id": each.id} for each in members])
    message = f"Added {counted(len(members), 'member')} from {source}."
    audit(session, actor, "add_member", group, message, {"members": (None, [each.name for each in members])})
    notify(
        session,
        [group.owner],
        f"{actor.name} changed the members of “{group}”",
        message,
        group.path,
        by=actor,
    )
    follow_through(session, group)
