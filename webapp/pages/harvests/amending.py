"""Adding an exclusion to a running harvest, or changing a limit: first a preview, then the amendment."""

from collections.abc import Callable
from functools import partial
from typing import Any

from sqlalchemy.orm import Session
from wtforms import Form, HiddenField, RadioField, StringField

from core_server.authority import Privilege
from core_server.harvests import amending
from core_server.harvests.exclusion_words import Exclusion, Reach, read_exclusion
from core_server.harvests.finding import get_harvest
from core_server.harvests.limits import LIMITS, Limit, outlook_of
from core_server.harvests.models import Amendment, Attempt, Harvest
from core_server.harvests.watching import whereabouts
from core_server.selection import keeping
from harvestry_common.crawl_views import NotWatchable, QueuePage, QueueQuery
from harvestry_common.errors import Invalid, NotFound
from harvestry_common.log_search import SAMPLES
from webapp.forms import options, showing_errors, status_of
from webapp.pages.harvests.frame import from_afar, harvest_tab
from webapp.profile_words import as_typed
from webapp.replies import Content, Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

_REACHES = {
    Reach.HOST: "This host, such as ads.example.org",
    Reach.FOLDER: "This folder and all under it, such as example.org/calendar/",
    Reach.CONTAINING: "Addresses containing this text, such as ?sort=",
    Reach.EXPRESSION: r"Addresses that match this regular expression in full, such as .*\.(zip|iso)",
}
_EXAMPLES = {"documents": "200,000", "bytes": "500 MB or 25 GB", "time": "12 hours or 3 days"}


class ExclusionForm(Form):
    reach = RadioField("What to exclude", choices=options(_REACHES), default=Reach.CONTAINING.value)
    text = StringField("Host, folder, text or expression", render_kw={"spellcheck": "false"})

    def exclusion(self) -> Exclusion:
        if self.reach.data not in _REACHES:
            raise Invalid("Choose what to exclude.", field="reach")
        return read_exclusion(Reach(self.reach.data), self.text.data or "")


class LimitForm(Form):
    setting = HiddenField(default="max_documents")
    value = StringField("New value")

    def limit(self) -> Limit:
        if not (limit := LIMITS.get(self.setting.data or "")):
            raise NotFound("There is no such limit. Choose one under Limits and exclusions.")
        example = _EXAMPLES.get(limit.setting.rpartition("_")[2], "50")
        self.value.description = f"Such as {example}. 0 means no limit."
        return limit


def _to_amend(visit: Visit, session: Session, harvest_id: int) -> tuple[Harvest, Attempt | None]:
    harvest = get_harvest(session, visit.actor, harvest_id)
    visit.actor.require(Privilege.MANAGE_HARVESTS, over=harvest)
    return harvest, harvest.attempt if harvest.state in amending.AMENDABLE else None


def _amend(visit: Visit, harvest_id: int, make: Callable[..., Amendment], *arguments: Any) -> Redirect:
    with visit.writing() as session:
        amend = partial(make, session, visit.actor, harvest_id, *arguments)
        keep = bool(visit.form.get("keep"))
        amendment = keeping.amend_and_keep(session, visit.actor, harvest_id, amend) if keep else amend()
        kept = " The target's later harvests will do likewise." if keep else ""
        return Redirect(f"/harvests/{harvest_id}/amendments", f"{str(amendment)[:300]}.{kept}")


def _page(visit: Visit, harvest: Harvest, template: str, form: Form, **values: Any) -> Content:
    return visit.page(
        f"harvests/{template}.html",
        status_of(form),
        harvest=harvest,
        form=form,
        amendable=harvest.state in amending.AMENDABLE,
        help="watching#amend-it",
        **_keeping(visit, harvest),
        **values,
    )


def _keeping(visit: Visit, harvest: Harvest) -> dict[str, Any]:
    return {
        "may_keep": keeping.may_keep(visit.actor, harvest.target),
        "needs_approval": keeping.needs_approval_again(visit.actor, harvest.target),
    }


@routes.get("/harvests/{harvest_id:int}/amendments")
def amendments(visit: Visit, harvest_id: int) -> Reply:
    with visit.reading() as session:
        harvest = get_harvest(session, visit.actor, harvest_id)
        attempt = harvest.attempt
        settings = amending.wanted_settings(attempt) if attempt else {}
        return harvest_tab(
            visit,
            session,
            harvest,
            "amendments",
            limits=[each for each in LIMITS.values() if each.used_by or settings.get(each.setting)],
            settings=settings,
            outlook=outlook_of(attempt, settings) if attempt else None,
            added={each.value: each for each in amending.standing_exclusions(attempt)} if attempt else {},
            help="watching#amend-it",
            **_keeping(visit, harvest),
        )


@routes.form("/harvests/{harvest_id:int}/amendments/exclusion")
def exclude(visit: Visit, harvest_id: int) -> Reply:
    form, exclusion = ExclusionForm(visit.submitted or visit.query), None
    with visit.reading() as session:
        _, attempt = _to_amend(visit, session, harvest_id)
        if attempt and "text" in visit.query and not visit.submitted:
            with showing_errors(form):
                amending.check_exclusion(attempt, typed := form.exclusion())
                exclusion = typed
    if visit.submitted:
        with showing_errors(form):
            return _amend(visit, harvest_id, amending.add_exclusion, form.exclusion())
    effect, trouble = None, None
    if exclusion and (where := whereabouts(visit.core, visit.actor, harvest_id)):
        effect, trouble = from_afar(partial(where.effect_of, exclusion.expression, exclusion.host), None)
    with visit.reading() as session:
        harvest, _ = _to_amend(visit, session, harvest_id)
        return _page(
            visit,
            harvest,
            "exclusion",
            form,
            exclusion=exclusion,
            effect=effect,
            trouble=trouble,
            impossible=isinstance(trouble, NotWatchable),
        )


@routes.post("/harvests/{harvest_id:int}/amendments/{amendment_id:int}/remove")
def remove_exclusion(visit: Visit, harvest_id: int, amendment_id: int) -> Reply:
    return _amend(visit, harvest_id, amending.remove_exclusion, amendment_id)


@routes.form("/harvests/{harvest_id:int}/amendments/limit")
def change_limit(visit: Visit, harvest_id: int) -> Reply:
    form = LimitForm(visit.submitted or visit.query)
    limit = form.limit()
    setting, typed = limit.setting, form.value.data or ""
    if visit.submitted:
        with showing_errors(form):
            return _amend(visit, harvest_id, amending.change_limit, setting, typed)
    queue, held_back, trouble = QueuePage(), None, None
    where = whereabouts(visit.core, visit.actor, harvest_id) if "value" in visit.query else None
    if where and where.on_agent:
        if limit.used_by:
            queue, trouble = from_afar(partial(where.queue, QueueQuery()), queue)
        else:
            held_back, trouble = from_afar(partial(where.held_back, setting), None)
    with visit.reading() as session:
        harvest, attempt = _to_amend(visit, session, harvest_id)
        settings, proposed = amending.wanted_settings(attempt) if attempt else {}, None
        if attempt and "value" in visit.query and not visit.submitted:
            with showing_errors(form):
                proposed = settings | {setting: amending.read_limit(attempt, setting, typed)}
        elif attempt and not visit.submitted:
            form.value.data = as_typed({setting: settings[setting]})[setting]
        return _page(
            visit,
            harvest,
            "limit",
            form,
            limit=limit,
            held_back=held_back,
            settings=settings,
            proposed=proposed,
            outlook_of=outlook_of,
            queued=queue.urls[:SAMPLES],
            trouble=trouble,
            impossible=isinstance(trouble, NotWatchable),
        )
