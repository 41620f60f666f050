"""The Seeds tool."""

from collections import Counter

from core_server.paging import page_from
from core_server.review.api import Review, open_review
from core_server.review.seeds import FAILED, Seed, SeedOutcome, harvest_again, seeds_of
from core_server.spreadsheets import FORMATS
from harvestry_common.errors import Invalid
from webapp.pages.harvests.frame import from_afar
from webapp.pages.review.frame import review_asked_for, tool_page
from webapp.replies import Redirect, Reply, download
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

_HEADINGS = ("Seed", "Outcome", "Status", "Redirects to", "Reason", "URLs", "Failed URLs", "Bytes")


def _chosen(visit: Visit, seeds: list[Seed]) -> list[Seed]:
    outcome, text = visit.query.words("outcome"), visit.query.words("q").casefold()
    return [each for each in seeds if outcome in ("", each.outcome) and text in each.url.casefold()]


@routes.get("/harvests/{harvest_id:int}/seeds")
def seeds(visit: Visit, harvest_id: int) -> Reply:
    review = review_asked_for(visit, harvest_id)
    if review and "export" in visit.query:
        return _export(visit, review)
    every, trouble = from_afar(lambda: seeds_of(review) if review else [], list[Seed]())
    counts = Counter(each.outcome for each in every)
    return tool_page(
        visit,
        harvest_id,
        "seeds",
        "review/seeds.html",
        review,
        page=page_from(_chosen(visit, every), visit.query.number("page")),
        counts={each: counts[each] for each in SeedOutcome if counts[each]},
        failed=FAILED,
        trouble=trouble,
    )


def _export(visit: Visit, review: Review) -> Reply:
    if (kind := visit.query["export"]) not in FORMATS:
        raise Invalid("Seeds are exported as csv or xlsx.")
    write, content_type = FORMATS[kind]
    rows = (
        (each.url, each.outcome.replace("_", " "), each.status or "", *each[3:])
        for each in _chosen(visit, seeds_of(review))
    )
    name = f"harvest-{review.harvest_id}-result-{review.number}-seeds.{kind}"
    return download(write(_HEADINGS, rows), content_type, name)


@routes.post("/harvests/{harvest_id:int}/seeds/harvest")
def harvest_seeds_again(visit: Visit, harvest_id: int) -> Redirect:
    review = open_review(visit.core, visit.actor, harvest_id, visit.form.number("result"))
    asked = harvest_again(review, [each for each in SeedOutcome if each in visit.form.getlist("outcome")])
    saying = "This harvest takes only those seeds." if asked.is_new else "Those seeds were asked for already."
    return Redirect(f"/harvests/{asked.harvest.id}", saying)
