"""The hosts and the formats that were harvested, and the room that they take."""

from collections.abc import Iterator
from functools import partial

from sqlalchemy import ColumnElement, func, select, true
from sqlalchemy.orm import Session

from core_server.harvests.budgets import Budget
from core_server.harvests.models import Harvest, StorageUse
from core_server.reports.criteria import Inquiry, Parameter
from core_server.reports.declaring import MOST_BARS, Chart, Column, Findings, Kind, Report, Row, ranking
from core_server.reports.periods import Span
from core_server.tallies.models import Tally, TallyKind

# The first pages come with the totals, so that the tallies are added up only once for them.
_READ_AHEAD = 500


def tallies_within(inquiry: Inquiry, kind: TallyKind) -> list[ColumnElement[bool]]:
    """The agencies are always named, since the index begins with them."""
    conditions = [Tally.kind == kind, Tally.agency_id.in_([each.id for each in inquiry.agencies])]
    if inquiry.user_id:
        return [
            *conditions,
            select(Harvest.id)
            .where(Harvest.id == Tally.harvest_id, Harvest.owner_id == inquiry.user_id, ~Harvest.is_test)
            .exists(),
        ]
    return [*conditions, Tally.harvest_id.not_in(select(Harvest.id).where(Harvest.is_test == true()))]


def _share(part: int, whole: int) -> float:
    return round(100 * part / whole, 1) if whole else 0


def _tallied(kind: TallyKind, session: Session, inquiry: Inquiry) -> Findings:
    each = (
        select(Tally.name, func.sum(Tally.urls).label("urls"), func.sum(Tally.bytes).label("bytes"))
        .where(*tallies_within(inquiry, kind), inquiry.period.holds(Tally.harvested_at))
        .group_by(Tally.name)
        .subquery()
    )
    listed = select(each).order_by(each.c.bytes.desc(), each.c.name)
    totals = (func.count().over(), func.sum(each.c.urls).over(), func.sum(each.c.bytes).over())
    largest = session.execute(listed.add_columns(*totals).limit(_READ_AHEAD)).all()
    count, all_urls, all_bytes = map(int, largest[0][3:]) if largest else (0, 0, 0)

    def rows(offset: int, limit: int) -> Iterator[Row]:
        at_hand = min(offset + limit, count) <= len(largest)
        found = (
            largest[offset : offset + limit]
            if at_hand
            else session.execute(listed.offset(offset).limit(limit))
        )
        for name, urls, size, *_ in found:
            yield name, int(urls), _share(int(urls), all_urls), int(size), _share(int(size), all_bytes)

    chart = ranking(
        f"The largest {kind}s", [(row[0], int(row[2])) for row in largest[:MOST_BARS]], Kind.BYTES
    )
    return Findings(count, rows, lambda: [chart], ("Total", all_urls, None, all_bytes, None))


_TALLIED = (
    Column("URLs", Kind.COUNT),
    Column("Share of URLs", Kind.PERCENT),
    Column("Size", Kind.BYTES),
    Column("Share of size", Kind.PERCENT),
)
FORMATS = Report(
    "formats",
    "Formats",
    "The media types that were harvested, the largest first.",
    (Parameter.PERIOD, Parameter.AGENCY),
    (Column("Format"), *_TALLIED),
    partial(_tallied, TallyKind.FORMAT),
    Span.THIS_YEAR,
)
HOSTS = Report(
    "hosts",
    "Hosts",
    "The hosts that were harvested, the largest first.",
    (Parameter.PERIOD, Parameter.AGENCY),
    (Column("Host"), *_TALLIED),
    partial(_tallied, TallyKind.HOST),
    Span.THIS_YEAR,
)


def _storage(session: Session, inquiry: Inquiry) -> Findings:
    if inquiry.user_id:
        return Findings.of(
            [], [], notes=["Budgets belong to agencies, and you may report only on your own records."]
        )
    rows: list[Row] = []
    for agency in inquiry.agencies:
        uses = session.scalars(select(StorageUse).where(StorageUse.agency_id == agency.id))
        used = {agency.today.year: 0} | {use.year: use.bytes for use in uses}
        for year in sorted(used, reverse=True):
            # Earlier years' budgets are not on record.
            budget = Budget(year, used[year], agency.yearly_budget if year == agency.today.year else 0)
            share = _share(budget.used, budget.allowed) if budget.allowed else None
            rows.append((agency.name, year, budget.used, budget.allowed or None, share))
    years = sorted({row[1] for row in rows})
    bars = [(str(year), sum(row[2] for row in rows if row[1] == year)) for year in years]
    chart = Chart("Stored, by year of harvest", bars, Kind.BYTES, over_time=True)
    return Findings.of(rows, [chart], ("Total", None, sum(size for _, size in bars), None, None))


STORAGE = Report(
    "storage",
    "Storage and budgets",
    "What each agency keeps of each year's harvests, in store or archive, against this year's budget.",
    (Parameter.AGENCY,),
    (
        Column("Agency"),
        Column("Year", Kind.ID),
        Column("Stored", Kind.BYTES),
        Column("Budget", Kind.BYTES),
        Column("Budget used", Kind.PERCENT),
    ),
    _storage,
)
