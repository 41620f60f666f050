"""A target's or a group's schedules, and the form for one."""

from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from core_server.columns import now
from core_server.planning import services
from core_server.schedules.models import Frequency
from core_server.schedules.presets import LAST_DAY
from core_server.schedules.timetables import Timetable, describe
from core_server.system.parameters import parameters
from core_server.targets.finding import get_target
from core_server.targets.models import SCHEDULABLE, Target, TargetState
from webapp.forms import showing_errors, status_of
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.timetable_form import TimetableForm
from webapp.visit import Visit

routes = Routes()

PREVIEWED = 10


@dataclass(frozen=True)
class Preview:
    timetable: Timetable
    firings: list[datetime]
    """In the schedule's own zone."""

    @classmethod
    def of(cls, timetable: Timetable, target: Target, count: int = PREVIEWED) -> "Preview":
        coming = timetable.within(target.starts_on, target.ends_on).firings(now())
        return cls(timetable, [each.astimezone(timetable.zone) for each in islice(coming, count)])

    @property
    def words(self) -> str:
        return describe(self.timetable)

    @property
    def is_custom(self) -> bool:
        return self.timetable.frequency is Frequency.CUSTOM


@routes.get("/targets/{target_id:int}/schedules")
def schedules(visit: Visit, target_id: int) -> Reply:
    with visit.reading() as session:
        target = get_target(session, visit.actor, target_id)
        return visit.page(
            "schedules/list.html",
            target=target,
            schedules=[
                (each, Preview.of(Timetable.of(each), target, 1))
                for each in services.schedules_of(session, visit.actor, target)
            ],
            inherited=services.group_schedules_of(session, visit.actor, target),
            describe=describe,
            is_schedulable=target.state in SCHEDULABLE,
            days_ahead=parameters(session).days_to_schedule,
        )


@routes.form("/targets/{target_id:int}/schedules/new")
def add(visit: Visit, target_id: int) -> Reply:
    with visit.reading() as session:
        zone = services.target_to_schedule(session, visit.actor, target_id).agency.zone
    form = TimetableForm(visit.submitted, zone=zone)
    timetable = _read(visit, form)
    if timetable and _is_saving(visit):
        with showing_errors(form), visit.writing() as session:
            target = services.add_schedule(session, visit.actor, target_id, timetable).target
            return Redirect(_home(target), f"The schedule is added.{_state_note(target)}")
    return _form_page(visit, form, "New schedule", target_id, timetable)


@routes.form("/schedules/{schedule_id:int}")
def change(visit: Visit, schedule_id: int) -> Reply:
    with visit.reading() as session:
        schedule = services.schedule_to_change(session, visit.actor, schedule_id)
        form, target_id = TimetableForm.of(visit.submitted, schedule), schedule.target_id
    timetable = _read(visit, form, may_be_over=True)
    if timetable and _is_saving(visit):
        with showing_errors(form), visit.writing() as session:
            target = services.change_schedule(
                session, visit.actor, schedule_id, timetable, revision=form.edited
            ).target
            return Redirect(_home(target), "The schedule is saved.")
    return _form_page(visit, form, "Edit the schedule", target_id, timetable)


@routes.post("/schedules/{schedule_id:int}/delete")
def delete(visit: Visit, schedule_id: int) -> Reply:
    with visit.writing() as session:
        target = services.delete_schedule(session, visit.actor, schedule_id)
        return Redirect(_home(target), "The schedule is deleted, with the harvests that it had scheduled.")


def _home(target: Target) -> str:
    return f"/targets/{target.id}/schedules"


def _state_note(target: Target) -> str:
    if target.state is TargetState.COMPLETED:
        return " The target stays Completed, since reopening it takes an approver, but it will be harvested."
    return ""


def _is_saving(visit: Visit) -> bool:
    return visit.submitted is not None and "preview" not in visit.form


def _read(visit: Visit, form: TimetableForm, *, may_be_over: bool = False) -> Timetable | None:
    if (visit.submitted or visit.query).get("preview") == "last-day":
        form.day.data = LAST_DAY
    if visit.submitted is None or form.validate():
        with showing_errors(form):
            return form.timetable(may_be_over=may_be_over)
    return None


def _form_page(
    visit: Visit, form: TimetableForm, title: str, target_id: int, timetable: Timetable | None
) -> Reply:
    with visit.reading() as session:
        target = services.target_to_schedule(session, visit.actor, target_id)
        return visit.page(
            "schedules/form.html",
            status_of(form),
            form=form,
            title=title,
            target=target,
            preview=timetable and Preview.of(timetable, target),
        )
