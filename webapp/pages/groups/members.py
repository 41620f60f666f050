"""A group's Members tab, and adding to it by search."""

from dataclasses import replace

from sqlalchemy import select

from core_server.authority import Privilege
from core_server.groups.members import list_members, why_left_out
from core_server.groups.models import Membership
from core_server.restrictions.editions import current_rulebook
from core_server.selection.groups import add_members, get_group, group_to_fill, remove_members
from core_server.targets.finding import TargetFilter, list_targets
from harvestry_common import wording
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


@routes.get("/groups/{group_id:int}/members")
def members(visit: Visit, group_id: int) -> Reply:
    with visit.reading() as session:
        group = get_group(session, visit.actor, group_id)
        page = list_members(session, visit.actor, group, visit.query.number("page", 1))
        rulebook = current_rulebook(session)
        reasons = {each.id: why_left_out(each, group.agency_id, rulebook) for each in page.rows}
        return visit.page("groups/members.html", target=group, page=page, reasons=reasons)


@routes.get("/groups/{group_id:int}/members/new")
def search(visit: Visit, group_id: int) -> Reply:
    with visit.reading() as session:
        group = group_to_fill(session, visit.actor, group_id)
        agency_id = None if visit.actor.may_everywhere(Privilege.ADD_TO_GROUP) else group.agency_id
        wanted = replace(
            TargetFilter.from_query(visit.query),
            is_group=visit.query.get("kind") == "groups",
            agency_id=agency_id,
        )
        page = list_targets(session, visit.actor, wanted, visit.query.number("page", 1))
        inside = select(Membership.member_id).where(
            Membership.group_id == group_id, Membership.member_id.in_([each.id for each in page.rows])
        )
        return visit.page("groups/search.html", group=group, page=page, inside=set(session.scalars(inside)))


@routes.post("/groups/{group_id:int}/members")
def add(visit: Visit, group_id: int) -> Reply:
    with visit.writing() as session:
        count = add_members(session, visit.actor, group_id, visit.form.numbers("selected"))
    return _back(visit, group_id, "Added", count)


@routes.post("/groups/{group_id:int}/members/remove")
def remove(visit: Visit, group_id: int) -> Reply:
    with visit.writing() as session:
        count = remove_members(session, visit.actor, group_id, visit.form.numbers("selected"))
    return _back(visit, group_id, "Removed", count)


def _back(visit: Visit, group_id: int, verb: str, count: int) -> Redirect:
    """To the Member of tab, if that is where the button was."""
    member_id = visit.form.number("member")
    path = f"/targets/{member_id}/groups" if member_id else f"/groups/{group_id}/members"
    if not visit.form.numbers("selected"):
        return Redirect(path, "Nothing has changed. Tick the members first.")
    return Redirect(path, f"{verb} {wording.counted(count, 'member')}.")
