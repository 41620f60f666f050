"""Making and editing a group."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from wtforms import RadioField, SelectField

from core_server.authority import Privilege
from core_server.selection.groups import change_group, create_group, get_group, group_to_fill, own_name
from core_server.targets.models import GROUP_TYPES, SUB_GROUP
from webapp.forms import Day, form_page, options, showing_errors
from webapp.pages.targets.forms import DetailsForm, note_field, trail_to
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

PACKAGING = {
    True: "One package: a single harvest of all the members' seeds, with the group's profile",
    False: "Many packages: a harvest of each member, with its own profile",
}


class GroupForm(DetailsForm):
    group_type = SelectField(
        "Type",
        choices=options({each: each for each in GROUP_TYPES if each != SUB_GROUP}),
        default=GROUP_TYPES[0],
    )
    one_package = RadioField(
        "When it is harvested", choices=options(PACKAGING), coerce=lambda it: str(it) == "True", default=True
    )
    starts_on = Day("First day", description="If empty, it has begun.")
    ends_on = Day("Last day", description="If empty, it goes on for good.")
    ownership = note_field(
        "Ownership information", "Who is responsible for it, such as a partner or a project."
    )

    sections: ClassVar[Mapping[str, Sequence[str]]] = {
        "General": ["name", "description", "group_type", "one_package", "starts_on", "ends_on"],
        "Administration": [
            "reference",
            "ownership",
            "note_to_archivists",
            "may_start_early",
            "repeat_prunes",
        ],
        **DetailsForm.SHARED_SECTIONS,
    }


@routes.form("/groups/new")
def new(visit: Visit) -> Reply:
    visit.actor.require(Privilege.CREATE_GROUP)
    form, parent_id = GroupForm(visit.submitted, None), visit.query.number("parent")
    trail = [("Groups", "/groups")]
    if parent_id:
        del form["group_type"]
        with visit.reading() as session:
            trail = trail_to(group_to_fill(session, visit.actor, parent_id))
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            group = create_group(session, visit.actor, parent_id=parent_id, **form.details())
            return Redirect(f"{group.path}/members", "The group is saved.")
    return form_page(visit, form, "New Sub-Group" if parent_id else "New group", trail)


@routes.form("/groups/{group_id:int}/edit")
def edit(visit: Visit, group_id: int) -> Reply:
    with visit.reading() as session:
        group = get_group(session, visit.actor, group_id, Privilege.MANAGE_GROUP)
        form = GroupForm(visit.submitted, group)
        if not visit.submitted:
            form.name.data = own_name(session, group)
    if group.group_type == SUB_GROUP:
        del form["group_type"]
    if visit.query.get("open"):
        form.unfolded = len(form.sections)
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            change_group(session, visit.actor, group_id, revision=form.edited, **form.details())
            return Redirect(group.path, "The group is saved.")
    return form_page(visit, form, "Edit the group", trail_to(group))
