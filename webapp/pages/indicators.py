"""An agency's thresholds for automated QA."""

import re
from dataclasses import asdict

from pydantic import TypeAdapter
from wtforms import BooleanField, StringField

from core_server.authority import Privilege
from core_server.quality.indicator import Limits, Unit
from core_server.quality.installed import installed, installed_as
from core_server.quality.judging import LABELS
from core_server.quality.thresholds import limits_in, set_limits, thresholds_of
from harvestry_common.amounts import Seconds, Size
from harvestry_common.errors import Invalid
from webapp.agency_choice import choose_agency, in_agency
from webapp.forms import RecordForm, form_page, showing_errors
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

_NUMBER = re.compile(r"([0-9]{1,3}(?:,[0-9]{3}){1,5}|[0-9]{1,18})(\.[0-9]{1,18})?")
_EXAMPLES = {
    Unit.COUNT: "a number, such as 20",
    Unit.PERCENT: "a percentage, such as 25",
    Unit.BYTES: "a size, such as 500 MB",
    Unit.SECONDS: "a time, such as 90s, 30m or 7h",
}


class LimitsForm(RecordForm):
    enabled = BooleanField("Use this indicator")
    lowest = StringField("Lowest")
    highest = StringField("Highest")
    fall = StringField(
        "Fall from the reference harvest",
        description="In percent of that harvest's value. A greater fall gives the advice Investigate.",
    )
    rise = StringField("Rise from the reference harvest", description="The same, for a rise.")

    def limits(self, unit: Unit) -> Limits:
        units = {"lowest": unit, "highest": unit, "fall": Unit.PERCENT, "rise": Unit.PERCENT}
        numbers = {name: _read(self[name].data or "", its, name) for name, its in units.items()}
        return Limits(enabled=self.enabled.data, **numbers)


def _read(typed: str, unit: Unit, field: str) -> float | None:
    if not (typed := typed.strip()):
        return None
    if _NUMBER.fullmatch(number := typed.removesuffix("%").strip() if unit is Unit.PERCENT else typed):
        return float(number.replace(",", ""))
    try:
        if unit in (Unit.BYTES, Unit.SECONDS):
            return float(TypeAdapter(Size if unit is Unit.BYTES else Seconds).validate_python(typed[:100]))
    except ValueError:
        pass
    raise Invalid(f"Give {_EXAMPLES[unit]}, or leave it empty for no limit.", field=field)


def _typed(value: float | None) -> str:
    return "" if value is None else f"{value:,.6f}".rstrip("0").rstrip(".")


@routes.get("/indicators")
def listing(visit: Visit) -> Reply:
    indicators = installed()
    with visit.reading() as session:
        agency = choose_agency(visit, session, Privilege.MANAGE_INDICATORS)
        thresholds = thresholds_of(session, agency.id)
        rows = [(name, it, limits_in(thresholds.get(name), it.limits)) for name, it in indicators.items()]
        return visit.page("review/indicators.html", agency=agency, rows=rows)


@routes.form("/indicators/{name}")
def edit(visit: Visit, name: str) -> Reply:
    with visit.reading() as session:
        agency = choose_agency(visit, session, Privilege.MANAGE_INDICATORS)
        indicator, threshold = installed_as(name), thresholds_of(session, agency.id).get(name)
        limits = asdict(limits_in(threshold, indicator.limits))
        shown = {each: value if each == "enabled" else _typed(value) for each, value in limits.items()}
        form = LimitsForm(visit.submitted, data=shown, revision=threshold.revision if threshold else 1)
    form.lowest.description = f"Give {_EXAMPLES[indicator.unit]}. Below it, the advice is Reject."
    form.highest.description = f"Above it, the advice is {LABELS[indicator.when_high]}."
    home = in_agency(visit, "/indicators", agency.id)
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            set_limits(session, visit.actor, agency.id, name, form.limits(indicator.unit), form.edited)
            return Redirect(home, "The thresholds are saved. They apply from the next assessment on.")
    lead = f"{indicator.description} For {agency.name}. An empty field sets no limit."
    return form_page(visit, form, indicator.label, [("Indicators", home)], lead=lead)


@routes.post("/indicators/{name}/restore")
def restore(visit: Visit, name: str) -> Reply:
    with visit.writing() as session:
        agency = choose_agency(visit, session, Privilege.MANAGE_INDICATORS)
        set_limits(session, visit.actor, agency.id, name, None)
    return Redirect(in_agency(visit, "/indicators", agency.id), "The defaults are restored.")
