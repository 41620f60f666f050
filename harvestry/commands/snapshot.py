"""`harvestry snapshot`. It acts as the administrator, on the installation's database."""

import json
import sys
from collections.abc import Sequence
from typing import Any

from sqlalchemy.orm import Session

from core_server.authority import Actor
from core_server.core import Core
from core_server.profiles.choosing import profiles_to_offer
from core_server.snapshots import services
from core_server.snapshots.finding import get_snapshot, list_snapshots, permissions_for_snapshots
from core_server.snapshots.lifecycle import SnapshotAction, SnapshotState
from core_server.snapshots.limits import Limits
from core_server.snapshots.planning import plan_all
from core_server.snapshots.progress import Progress, progress_of
from core_server.snapshots.situation import situation
from core_server.snapshots.storage import storage_for
from harvestry.commands.as_admin import Place, core_at
from harvestry_common.errors import Conflict, Invalid
from harvestry_common.profile import parse_assignments
from harvestry_common.wording import counted


def _chosen(kind: str, typed: str, offered: Sequence[Any], names: Sequence[str]) -> int:
    """By number or name. With none typed, the only one on offer."""
    wanted = typed.strip().casefold()
    matches = [
        each
        for each, name in zip(offered, names, strict=True)
        if wanted in ("", str(each.id), name.casefold())
    ]
    if len(matches) != 1:
        choices = "; ".join(
            f"{each.id} ({name})" for each, name in list(zip(offered, names, strict=True))[:10]
        )
        raise Invalid(f"Give --{kind} with the number or name of one of these: {choices}.")
    return int(matches[0].id)


def _permission(session: Session, actor: Actor, typed: str) -> int:
    if typed.isdecimal() and len(typed) < 10:
        return int(typed)
    assert actor.agency_id
    if not (offered := permissions_for_snapshots(session, actor.agency_id)):
        raise Invalid(
            "A snapshot needs a legal-deposit permission. Under Authorisations in the pages, record an "
            "approved one on a broad pattern, such as *.nz."
        )
    return _chosen(
        "permission", typed, offered, [each.quick_pick or each.authorisation.title for each in offered]
    )


def create(
    place: Place,
    name: str,
    limits: Limits,
    permission: str,
    profile: str,
    assignments: Sequence[str],
    **options: Any,
) -> None:
    typed = parse_assignments(assignments)
    with core_at(place) as (core, actor):
        with core.database.writing() as session:
            profiles = profiles_to_offer(session, actor, actor.agency_id or 0)
            snapshot = services.create_snapshot(
                session,
                actor,
                name,
                _permission(session, actor, permission),
                limits,
                profile_id=_chosen("profile", profile, profiles, [it.name for it in profiles])
                if profile
                else None,
                overrides=typed.model_dump(mode="json", exclude_unset=True),
                **options,
            )
        _plan(core, actor, snapshot.id)
        print(snapshot.id)


def next_step(place: Place, number: int, limits: Limits) -> None:
    with core_at(place) as (core, actor):
        with core.database.writing() as session:
            services.plan_next_step(session, actor, number, limits)
        _plan(core, actor, number)


def _plan(core: Core, actor: Actor, number: int) -> None:
    """If this is interrupted, the core finishes it."""
    plan_all(core.database, number)
    for line in _described(core, actor, number)[0]:
        print(line, file=sys.stderr)


def start(place: Place, number: int, *, anyway: bool) -> None:
    with core_at(place) as (core, actor):
        plan_all(core.database, number)
        with core.database.reading() as session:
            snapshot = get_snapshot(session, actor, number)
            expected = progress_of(session, snapshot.step).bytes_left if snapshot.steps else 0
        if (storage := storage_for(core.store, expected)).is_short and not anyway:
            raise Conflict(f"{storage} Add space, or give --anyway.")
        with core.database.writing() as session:
            services.steer_snapshot(session, actor, number, SnapshotAction.START)
    print(f"Started snapshot {number}. It runs while the services do. {storage}", file=sys.stderr)


def steer(place: Place, number: int, order: str) -> None:
    with core_at(place) as (core, actor), core.database.writing() as session:
        if order == "resubmit":
            message = f"Resubmitted {counted(services.resubmit(session, actor, number), 'job')}."
        else:
            services.steer_snapshot(session, actor, number, SnapshotAction(order))
            message = services.ORDERS[SnapshotAction(order)]
    print(message, file=sys.stderr)


def status(place: Place, number: int | None, *, as_json: bool) -> None:
    with core_at(place) as (core, actor):
        with core.database.reading() as session:
            numbers = [number] if number else [each.id for each in list_snapshots(session, actor).rows]
        described = [_described(core, actor, each) for each in numbers]
    if as_json:
        records = [record for _, record in described]
        print(json.dumps(records[0] if number else records, indent=2))
    else:
        print("\n\n".join("\n".join(lines) for lines, _ in described) or "There are no snapshots yet.")


def _described(core: Core, actor: Actor, number: int) -> tuple[list[str], dict[str, Any]]:
    with core.database.reading() as session:
        snapshot = get_snapshot(session, actor, number)
        steps = [progress_of(session, step) for step in snapshot.steps]
        words = situation(session, snapshot, steps[-1] if steps else None, core.settings.silence)
        record = {"number": number, "name": snapshot.name, "state": snapshot.state, "situation": words}
        record["steps"] = list(map(_figures, steps))
    lines = [f"Snapshot {number}, {snapshot.name}: {snapshot.state}. {words}"]
    for each in steps:
        if reasons := "; ".join(
            f"{reason.label}: {count:,}" for reason, count in each.reasons.items() if count
        ):
            lines.append(f"Step {each.step.number}. {reasons}.")
    if snapshot.state is SnapshotState.PLANNED and steps[-1].domains:
        lines.append(str(storage_for(core.store, steps[-1].bytes_left)))
    return lines, record


def _figures(progress: Progress) -> dict[str, Any]:
    names = "domains domains_ended left_out jobs reasons documents bytes saved expected_bytes seconds_left"
    limits = {name: getattr(progress.step, name) for name in ("number", "max_documents", "max_bytes")}
    return limits | {name: getattr(progress, name) for name in names.split()}
