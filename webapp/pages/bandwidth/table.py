"""The bandwidth table, and a harvest's part of it."""

from calendar import day_abbr, day_name
from zoneinfo import ZoneInfo

from wtforms import BooleanField, SelectField, StringField

from core_server.administration.agencies import time_zones
from core_server.authority import Privilege
from core_server.bandwidth import editing
from core_server.bandwidth.table import all_windows, current_table
from core_server.columns import now
from core_server.harvests.finding import get_harvest
from core_server.scheduling import sharing
from harvestry_common.bandwidth.week import DAY, second_of_week
from webapp.forms import Checkboxes, RecordForm, form_page, options, showing_errors
from webapp.pages.bandwidth.week import blocks_of
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

HOME = "/bandwidth"
TRAIL = [("Bandwidth", HOME)]


class WindowForm(RecordForm):
    days = Checkboxes("Days", choices=options(dict(enumerate(day_name))), coerce=int, default=range(5))
    starts = StringField("From", default="08:00", description="On the 24-hour clock.")
    ends = StringField(
        "Until",
        default="18:00",
        description="24:00 is the end of the day. An earlier time than the start is on the next day.",
    )
    limit = StringField("Limit", description="For all harvests together, such as 5 MB/s or 100 Mbit/s.")
    early_starts = BooleanField(
        "Allow early starts",
        default=True,
        description="In these hours an idle agent may start a scheduled harvest before its time.",
    )


class RulesForm(RecordForm):
    time_zone = SelectField("Time zone", description="The windows follow its clocks, summer time included.")
    minimum = StringField(
        "Minimum for a harvest", description="A harvest waits in the queue until it can have this much."
    )
    max_percent = StringField(
        "Joint share of harvests with a percentage",
        description="When two or more running harvests have been given a percentage, they share this many "
        "per cent of the limit. The other harvests share the rest.",
        render_kw={"inputmode": "numeric"},
    )


class PercentForm(RecordForm):
    percent = StringField(
        "Percentage of the bandwidth",
        description="From 1 to 100. If empty, it shares equally with the other harvests that have none.",
        render_kw={"inputmode": "numeric"},
    )


def _typed(rate: int) -> str:
    """Exactly, so that saving a form changes nothing that was not edited."""
    units = ((10**9, "GB"), (10**6, "MB"), (1000, "kB"))
    exact = (
        f"{rate / unit:.10g} {name}/s" for unit, name in units if rate >= unit and not rate % (unit // 100)
    )
    return next(exact, f"{rate} bytes/s")


@routes.get(HOME)
def week(visit: Visit) -> Reply:
    with visit.reading() as session:
        rules = editing.get_rules(session, visit.actor)
        windows, moment = all_windows(session), now()
        today, second = divmod(second_of_week(moment, rules.time_zone), DAY)
        attempts = sharing.running_attempts(session)
        return visit.page(
            "bandwidth/week.html",
            rules=rules,
            windows=windows,
            blocks=blocks_of(windows),
            day_names=list(day_abbr),
            today=today,
            hand=100 * second / DAY,
            clock=moment.astimezone(ZoneInfo(rules.time_zone)),
            limit=current_table(session).limit_at(moment),
            running=len(attempts),
            use=sum(each.bytes_per_second for each in attempts),
            attempts=[each for each in attempts if visit.actor.may(Privilege.VIEW_RECORDS, each.harvest)],
        )


@routes.form(f"{HOME}/windows/new")
def new_window(visit: Visit) -> Reply:
    with visit.reading() as session:
        zone = editing.get_rules(session, visit.actor).time_zone
    form = WindowForm(visit.submitted)
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            editing.add_window(session, visit.actor, **form.values())
            return Redirect(HOME, "The window is added.")
    return form_page(visit, form, "New window", TRAIL, lead=f"Times are in the zone {zone}.")


@routes.form(f"{HOME}/windows/{{window_id:int}}")
def edit_window(visit: Visit, window_id: int) -> Reply:
    with visit.reading() as session:
        zone = editing.get_rules(session, visit.actor).time_zone
        window = editing.get_window(session, visit.actor, window_id)
    form = WindowForm(visit.submitted, obj=window, limit=_typed(window.bytes_per_second))
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            editing.change_window(session, visit.actor, window_id, **form.values(), revision=form.edited)
            return Redirect(HOME, "The window is saved.")
    return form_page(visit, form, "Edit the window", TRAIL, lead=f"Times are in the zone {zone}.")


@routes.post(f"{HOME}/windows/{{window_id:int}}/delete")
def delete_window(visit: Visit, window_id: int) -> Reply:
    with visit.writing() as session:
        editing.delete_window(session, visit.actor, window_id)
    return Redirect(HOME, "The window is deleted.")


@routes.form(f"{HOME}/rules")
def edit_rules(visit: Visit) -> Reply:
    with visit.reading() as session:
        rules = editing.get_rules(session, visit.actor)
    shown = {"minimum": _typed(rules.minimum), "max_percent": str(rules.max_percent)}
    form = RulesForm(visit.submitted, data=shown, time_zone=rules.time_zone, revision=rules.revision)
    form.time_zone.choices = options({zone: zone.replace("_", " ") for zone in time_zones()})
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            editing.set_rules(session, visit.actor, **form.values(), revision=form.edited)
            return Redirect(HOME, "The rules are saved.")
    return form_page(visit, form, "Time zone and sharing", TRAIL, help="bandwidth#shares")


@routes.get(f"{HOME}/history")
def history(visit: Visit) -> Reply:
    with visit.reading() as session:
        return visit.page("bandwidth/history.html", history=editing.history(session, visit.actor))


@routes.form("/harvests/{harvest_id:int}/bandwidth")
def edit_percent(visit: Visit, harvest_id: int) -> Reply:
    visit.actor.require_everywhere(Privilege.MANAGE_AGENTS)
    with visit.reading() as session:
        harvest = get_harvest(session, visit.actor, harvest_id)
        name, percent = harvest.target.name, harvest.bandwidth_percent
    form, home = PercentForm(visit.submitted, percent=str(percent or "")), f"/harvests/{harvest_id}"
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            sharing.set_percent(session, visit.actor, harvest_id, form.percent.data or "")
            return Redirect(home, "Its share of the bandwidth is saved.")
    trail = [("Harvests", "/harvests"), (f"No. {harvest_id}", home)]
    return form_page(visit, form, "Share of the bandwidth", trail, lead=name, help="bandwidth#shares")
