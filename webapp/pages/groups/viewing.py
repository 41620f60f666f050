"""The list of groups, and a group's overview."""

from dataclasses import replace

from core_server.groups.members import count_members, members_to_harvest
from core_server.selection.group_states import judge
from core_server.selection.groups import get_group
from core_server.targets.finding import TargetFilter, list_targets
from core_server.targets.models import GROUP_TYPES, PARENT_TYPES
from webapp.pages.targets.listing import shared_choices
from webapp.pages.targets.record import overview_of
from webapp.replies import Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

# Judging every member of a larger group would slow each visit, so that waits to be asked for.
MEMBERS_JUDGED_UNASKED = 200


@routes.get("/groups")
def groups(visit: Visit) -> Reply:
    wanted = replace(TargetFilter.from_query(visit.query), is_group=True)
    with visit.reading() as session:
        page = list_targets(session, visit.actor, wanted, visit.query.number("page", 1))
        choices = shared_choices(session, visit.actor, wanted) | {
            "state": {"": "Any state", "active": "Active", "pending": "Pending", "inactive": "Inactive"},
            "type": {"": "Any type"} | {each: each for each in GROUP_TYPES},
        }
        sizes = count_members(session, [each.id for each in page.rows])
        return visit.page("groups/list.html", page=page, choices=choices, sizes=sizes)


@routes.get("/groups/{group_id:int}")
def overview(visit: Visit, group_id: int) -> Reply:
    with visit.reading() as session:
        group = get_group(session, visit.actor, group_id)
        size = count_members(session, [group_id]).get(group_id, 0)
        judged = size <= MEMBERS_JUDGED_UNASKED or visit.query.get("judge")
        return visit.page(
            "groups/overview.html",
            **overview_of(session, visit.actor, group),
            size=size,
            why=judge(session, group)[1],
            selection=members_to_harvest(session, group, group.agency_id) if judged else None,
            may_be_parent=group.group_type in PARENT_TYPES,
        )
