"""What was harvested, from figures that outlive the files. Test harvests never count.

A harvest counts when its first crawl began; URLs and bytes count when the crawl that fetched them began.
An imported harvest began with its earliest record.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import bindparam, case, distinct, func, select
from sqlalchemy.orm import Session

from core_server.harvests.budgets import budget_of
from core_server.harvests.lifecycle import State
from core_server.harvests.models import Attempt, Harvest, Result
from core_server.reports.contents import tallies_within
from core_server.reports.criteria import Inquiry, Parameter
from core_server.reports.declaring import Chart, Column, Findings, Kind, Report, ranking
from core_server.reports.periods import Span
from core_server.tallies.models import Tally, TallyKind
from core_server.targets.models import Target

MOST_HARVESTS_FOR_NAMES = 200_000
"""Telling the hosts and formats of more harvests apart would take longer than all the other figures."""

_OUTCOMES = {
    "Successful": (State.ARCHIVED, State.HARVESTED, State.ENDORSED, State.ARCHIVING),
    "Rejected": (State.REJECTED,),
    "Failed": (State.FAILED,),
    "Aborted": (State.ABORTED,),
}
_FIGURES = ("New targets", "Targets harvested", "Harvests", *_OUTCOMES, "URLs", "Hosts", "Formats", "Size")
# Two rows may count the same target, host or format.
_NOT_TO_BE_ADDED = ("Targets harvested", "Hosts", "Formats")
_COLUMNS = tuple(Column(each, Kind.BYTES if each == "Size" else Kind.COUNT) for each in _FIGURES)
_NAMES = {"Hosts": TallyKind.HOST, "Formats": TallyKind.FORMAT}
_CHARTED = {"Harvests": Kind.COUNT, "Size": Kind.BYTES}


@dataclass(frozen=True)
class _Source:
    query: Any
    """Its columns are labelled as the figures are."""
    time: Any
    agency: Any


def _too_many_for_names(figures: Mapping[str, Counter[str]]) -> bool:
    return sum(each["Harvests"] for each in figures.values()) > MOST_HARVESTS_FOR_NAMES


def _sources(inquiry: Inquiry, figures: Mapping[str, Counter[str]]) -> Iterator[_Source]:
    """The caller adds what each gives to `figures` before it asks for the next."""
    is_first = Result.number == 1
    harvests = (
        select(
            func.count(distinct(case((is_first, Harvest.target_id)))).label("Targets harvested"),
            func.count(case((is_first, 1))).label("Harvests"),
            *(
                func.count(case((is_first & Harvest.state.in_(states), 1))).label(outcome)
                for outcome, states in _OUTCOMES.items()
            ),
            func.sum(func.coalesce(Result.captures_added, Result.captures)).label("URLs"),
            func.sum(case((Result.restored_at.is_(None), Result.bytes))).label("Size"),
        )
        .join_from(Attempt, Harvest, Harvest.id == Attempt.harvest_id)
        # The UUID would do alone, but its index would be read at random, and the number's is read in order.
        .join(Result, (Result.harvest_id == Attempt.harvest_id) & (Result.attempt_id == Attempt.id))
        .where(~Harvest.is_test, *inquiry.covers(Harvest.agency_id, Harvest.owner_id))
    )
    targets = select(
        func.count(case((~Target.is_group & Target.snapshot_id.is_(None), 1))).label("New targets")
    ).where(*inquiry.covers(Target.agency_id, Target.owner_id))
    yield _Source(harvests, Attempt.started_at, Harvest.agency_id)
    yield _Source(targets, Target.created_at, Target.agency_id)
    if not _too_many_for_names(figures):
        for label, kind in _NAMES.items():
            names = select(func.count(distinct(Tally.name)).label(label)).where(
                *tallies_within(inquiry, kind)
            )
            yield _Source(names, Tally.harvested_at, Tally.agency_id)


def _figures(row: Any) -> dict[str, int]:
    return {name: int(value or 0) for name, value in row._mapping.items() if name in _FIGURES}


def _findings(
    session: Session, inquiry: Inquiry, figures: Mapping[str, Counter[str]], charts: Sequence[Chart]
) -> Findings:
    blank = _NAMES if _too_many_for_names(figures) else {}
    rows = [
        (name, *(None if figure in blank else each[figure] for figure in _FIGURES))
        for name, each in figures.items()
    ]
    sums = sum(figures.values(), Counter[str]())
    total = ("Total", *(None if each in _NOT_TO_BE_ADDED else sums[each] for each in _FIGURES))
    budgeted = [] if inquiry.user_id else [each for each in inquiry.agencies if each.yearly_budget]
    notes = [f"{agency.name}: {budget_of(session, agency)}" for agency in budgeted]
    if blank:
        notes.append(
            f"Hosts and formats are left blank for more than {MOST_HARVESTS_FOR_NAMES:,} harvests. Choose a "
            "shorter period, or see the reports Hosts and Formats, which count them for any."
        )
    return Findings.of(rows, charts, total, notes)


def _by_agency(session: Session, inquiry: Inquiry) -> Findings:
    names = {agency.id: agency.name for agency in inquiry.agencies}
    figures = {name: Counter[str]() for name in names.values()}
    for source in _sources(inquiry, figures):
        query = source.query.where(inquiry.period.holds(source.time))
        if inquiry.agency_id:
            figures[names[inquiry.agency_id]].update(_figures(session.execute(query).one()))
            continue
        for row in session.execute(query.add_columns(source.agency).group_by(source.agency)):
            if row[-1] in names:
                figures[names[row[-1]]].update(_figures(row))
    sums = sum(figures.values(), Counter[str]())
    charts = [Chart("Harvests by outcome", [(each, sums[each]) for each in _OUTCOMES])]
    if len(figures) > 1:
        charts.append(
            ranking("Size by agency", ((name, each["Size"]) for name, each in figures.items()), Kind.BYTES)
        )
    return _findings(session, inquiry, figures, charts)


def _by_month(session: Session, inquiry: Inquiry) -> Findings:
    months = inquiry.period.months()
    figures = {name: Counter[str]() for name in months}
    for source in _sources(inquiry, figures):
        query = source.query.where(source.time >= bindparam("begins"), source.time < bindparam("ends"))
        for name, month in months.items():
            row = session.execute(query, {"begins": month.begins, "ends": month.ends}).one()
            figures[name].update(_figures(row))
    charts = [
        Chart(
            f"{figure} by month",
            [(name, each[figure]) for name, each in figures.items()],
            kind,
            over_time=True,
        )
        for figure, kind in _CHARTED.items()
    ]
    return _findings(session, inquiry, figures, charts)


STATISTICS = Report(
    "statistics",
    "Statistics by agency",
    "Targets, harvests, URLs, hosts, formats and bytes for any period, with each agency's storage budget.",
    (Parameter.PERIOD, Parameter.AGENCY),
    (Column("Agency"), *_COLUMNS),
    _by_agency,
    Span.THIS_YEAR,
)
MONTHLY_STATISTICS = Report(
    "monthly-statistics",
    "Statistics by month",
    "Targets, harvests, URLs, hosts, formats and bytes, month by month.",
    (Parameter.PERIOD, Parameter.AGENCY),
    (Column("Month", Kind.NAME), *_COLUMNS),
    _by_month,
    Span.PAST_12_MONTHS,
)
