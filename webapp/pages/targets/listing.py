from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.accounts.models import Agency, User
from core_server.accounts.services import colleagues
from core_server.authorisations.models import Permission
from core_server.authorisations.services import quick_picks
from core_server.authority import Actor, Privilege
from core_server.profiles.models import HarvestProfile
from core_server.targets.finding import TargetFilter, list_targets, target_query
from core_server.targets.lifecycle import LIFECYCLE
from core_server.targets.models import Target, TargetState
from webapp.replies import Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

GROUPS_OFFERED = 100
_STATES = [TargetState.PENDING, *dict.fromkeys(move.result for move in LIFECYCLE.values())]


@routes.get("/targets")
def targets(visit: Visit) -> Reply:
    wanted = TargetFilter.from_query(visit.query)
    with visit.reading() as session:
        page = list_targets(session, visit.actor, wanted, visit.query.number("page", 1))
        choices = shared_choices(session, visit.actor, wanted) | _own_choices(session, visit.actor, wanted)
        return visit.page("targets/list.html", page=page, choices=choices)


def shared_choices(session: Session, actor: Actor, wanted: TargetFilter) -> dict[str, dict[Any, str]]:
    """The filters that the lists of targets and of groups both have."""
    agency_id = _agency_in_view(actor, wanted)
    agencies = select(Agency).order_by(Agency.name)
    groups = target_query(actor, TargetFilter(is_group=True)).with_only_columns(Target.id, Target.name)
    newest = session.execute(groups.limit(GROUPS_OFFERED)).all()
    return {
        "owner": {"": "Anyone", "me": "Me"}
        | {each.id: each.username for each in colleagues(session, agency_id) if each.id != actor.user_id}
        | _chosen(session, actor, User, wanted.owner_id),
        "agency": {"": "Any"} | {each.id: each.name for each in session.scalars(agencies)}
        if actor.may_everywhere(Privilege.VIEW_RECORDS)
        else {},
        "group": {"": "Any"}
        | {each.id: each.name for each in sorted(newest, key=lambda each: each.name.casefold())}
        | _chosen(session, actor, Target, wanted.group_id),
        "hidden": {"": "Either", "no": "Displayed", "yes": "Hidden"},
        "sort": {"": "Newest first", "name": "By name"},
    }


def _own_choices(session: Session, actor: Actor, wanted: TargetFilter) -> dict[str, dict[Any, str]]:
    agency_id = _agency_in_view(actor, wanted)
    profiles = select(HarvestProfile.id, HarvestProfile.name).where(HarvestProfile.agency_id == agency_id)
    return {
        "state": {"": "Any state"} | {each.value: each.capitalize() for each in _STATES},
        "permission": {"": "Any", "none": "A seed has none"}
        | {each.id: str(each) for each in quick_picks(session, agency_id)}
        | _chosen(session, actor, Permission, wanted.permission_id),
        "profile": {"": "Any"}
        | {each.id: each.name for each in session.execute(profiles.order_by(HarvestProfile.name))}
        | _chosen(session, actor, HarvestProfile, wanted.profile_id),
    }


def _agency_in_view(actor: Actor, wanted: TargetFilter) -> int:
    asked = wanted.agency_id if actor.may_everywhere(Privilege.VIEW_RECORDS) else None
    return asked or actor.agency_id or 0


def _chosen(session: Session, actor: Actor, model: Any, key: int | None) -> dict[Any, str]:
    """A link from another page may filter by a record that is not on offer here."""
    if not key:
        return {}
    record = session.get(model, key)
    return {key: str(record) if record and actor.may(Privilege.VIEW_RECORDS, over=record) else f"No. {key}"}
