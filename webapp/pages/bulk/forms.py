"""What each bulk action asks before it begins."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy.orm import Session
from wtforms import BooleanField, Form, SearchField, SelectField, StringField

from core_server.accounts.services import user_of
from core_server.authorisations.services import quick_picks, search_permissions
from core_server.authority import Actor, Privilege
from core_server.bulk.actions import as_details
from core_server.bulk.models import BulkAction
from core_server.bulk.services import record_covering_permission
from core_server.selection.groups import create_group, group_to_fill
from core_server.targets.finding import TargetFilter, list_targets
from harvestry_common.errors import Invalid
from webapp.forms import options
from webapp.pages.authorisations.forms import ConsentFields
from webapp.timetable_form import TimetableForm
from webapp.visit import Fields

NEW, COVERING = "new", "covering"


class Question(Form):
    """For an action that needs nothing but a yes."""

    def offer(self, session: Session, actor: Actor) -> None:
        pass

    def details(self, session: Session, actor: Actor, ids: Sequence[int]) -> dict[str, Any]:
        """It may make the record that they name, in the transaction that begins the run."""
        return {}


class LinkQuestion(ConsentFields, Question):
    find = SearchField("Find a permission", description="By its title, its authorising agent or a host.")
    choice = SelectField(
        "Permission", description="A permission that you choose need not match the seeds' hosts."
    )
    only_unlinked = BooleanField("Leave out the seeds that have a permission already")

    def offer(self, session: Session, actor: Actor) -> None:
        agency_id, words = user_of(session, actor).agency_id, self.find.data or ""
        found = [
            *(() if words else quick_picks(session, agency_id)),
            *search_permissions(session, actor, agency_id, words),
        ]
        recorded = {str(each.id): f"{each} ({each.status})" for each in found}
        others = {COVERING: "Whichever recorded permissions cover each seed"}
        if actor.may(Privilege.CONFIRM_PERMISSION):
            others = {NEW: "Record a new permission that covers their hosts"} | others
        self.choice.choices = options(recorded | others if words else others | recorded)

    def details(self, session: Session, actor: Actor, ids: Sequence[int]) -> dict[str, Any]:
        only_unlinked = self.only_unlinked.data
        if self.choice.data == NEW:
            consent = self.consent()
            number = record_covering_permission(session, actor, consent, ids, only_unlinked=only_unlinked)
        else:
            number = 0 if self.choice.data == COVERING else int(self.choice.data)
        return {"permission_id": number, "only_unlinked": only_unlinked}


class GroupQuestion(Question):
    find = SearchField("Find a group", description="By words of its name or description.")
    choice = SelectField("Group")
    name = StringField("Name of the new group")

    def offer(self, session: Session, actor: Actor) -> None:
        words = self.find.data or ""
        found = {
            str(each.id): each.name
            for each in list_targets(session, actor, TargetFilter(is_group=True, words=words)).rows
            if actor.may(Privilege.ADD_TO_GROUP, each) or actor.may(Privilege.MANAGE_GROUP, each)
        }
        new = {NEW: "Make a new group"} if actor.may(Privilege.CREATE_GROUP) else {}
        self.choice.choices = options(
            (found | new if words else new | found) or {"": "There is none to choose"}
        )

    def details(self, session: Session, actor: Actor, ids: Sequence[int]) -> dict[str, Any]:
        if not self.choice.data:
            raise Invalid("Find a group that you may add to, or ask somebody to make one.", field="choice")
        is_new = self.choice.data == NEW
        number = (
            create_group(session, actor, name=self.name.data or "").id if is_new else int(self.choice.data)
        )
        return {"group_id": group_to_fill(session, actor, number).id}


class ScheduleQuestion(TimetableForm, Question):
    def details(self, session: Session, actor: Actor, ids: Sequence[int]) -> dict[str, Any]:
        return as_details(self.timetable())


def question_for(action: BulkAction, answers: Fields | None, zone: str) -> Question:
    if action is BulkAction.SCHEDULE:
        return ScheduleQuestion(answers, zone=zone)
    return {BulkAction.LINK: LinkQuestion, BulkAction.GROUP: GroupQuestion}.get(action, Question)(answers)
