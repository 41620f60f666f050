"""What was rejected and why, and which permissions need renewing."""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from sqlalchemy import distinct, func, select
from sqlalchemy.orm import Session

from core_server.authorisations.models import Authorisation, AuthorisingAgent, Permission, PermissionStatus
from core_server.harvests.lifecycle import State
from core_server.harvests.models import Harvest
from core_server.reports.criteria import Inquiry, Parameter
from core_server.reports.declaring import Column, Findings, Kind, Link, Report, Row, ranking, timeline
from core_server.reports.periods import Period, Span
from core_server.system.models import Reason
from core_server.targets.models import Seed, Target, seed_permissions

NO_REASON = "No reason from the list"


def _by_reason(session: Session, inquiry: Inquiry, model: Any, *conditions: Any) -> Counter[tuple[str, int]]:
    query = (
        select(Reason.name, model.agency_id, func.count())
        .outerjoin_from(model, Reason, Reason.id == model.reason_id)
        .where(*conditions, *inquiry.covers(model.agency_id, model.owner_id))
        .group_by(Reason.name, model.agency_id)
    )
    counts = Counter[tuple[str, int]]()
    for name, agency_id, count in session.execute(query):
        counts[name or NO_REASON, agency_id] += count
    return counts


def _rejections(session: Session, inquiry: Inquiry) -> Findings:
    during, agencies = inquiry.period.holds, {each.id: each.name for each in inquiry.agencies}
    targets = _by_reason(session, inquiry, Target, during(Target.rejected_at))
    rejected = (Harvest.state == State.REJECTED, ~Harvest.is_test, during(Harvest.closed_at))
    harvests = _by_reason(session, inquiry, Harvest, *rejected)
    rows = [
        (key[0], agencies[key[1]], targets[key], harvests[key], count)
        for key, count in sorted((targets + harvests).items(), key=lambda item: (-item[1], item[0]))
    ]
    charts = []
    for title, counts in (("Rejected targets", targets), ("Rejected harvests", harvests)):
        across_agencies = Counter[str]()
        for (reason, _), count in counts.items():
            across_agencies[reason] += count
        charts.append(ranking(title, across_agencies.items()))
    total = ("Total", None, targets.total(), harvests.total(), targets.total() + harvests.total())
    return Findings.of(rows, charts, total)


REJECTIONS = Report(
    "rejections",
    "Rejections by reason",
    "The targets and harvests that were rejected in the period, and still are.",
    (Parameter.PERIOD, Parameter.AGENCY, Parameter.USER),
    (
        Column("Reason"),
        Column("Agency"),
        *(Column(each, Kind.COUNT) for each in ("Targets", "Harvests", "Both")),
    ),
    _rejections,
    Span.THIS_YEAR,
)


def _lapsing(session: Session, inquiry: Inquiry) -> Findings:
    ahead = Period(inquiry.today, inquiry.today + timedelta(inquiry.days_ahead), inquiry.zone)
    linked = (
        select(func.count(distinct(Seed.target_id)))
        .join_from(seed_permissions, Seed)
        .where(seed_permissions.c.permission_id == Permission.id)
    )
    conditions = [
        Permission.status == PermissionStatus.APPROVED,
        Permission.ends_on.between(ahead.first, ahead.last),
        Authorisation.active,
    ]
    if inquiry.agency_id:
        conditions.append(Authorisation.agency_id + 0 == inquiry.agency_id)
    if inquiry.user_id:
        linked = linked.join(Target, Target.id == Seed.target_id).where(
            Target.owner_id + 0 == inquiry.user_id
        )
        conditions.append(linked.scalar_subquery() > 0)
    query = select(Permission.ends_on).join(Permission.authorisation).where(*conditions)
    by_day = session.execute(query.add_columns(func.count()).group_by(Permission.ends_on)).all()
    chart = timeline(
        "Permissions lapsing",
        ahead,
        lambda part: sum(n for day, n in by_day if day and part.first <= day <= part.last),
    )
    agencies = {each.id: each.name for each in inquiry.agencies}
    listed = (
        query.add_columns(Authorisation.id, Authorisation.title, Authorisation.agency_id)
        .add_columns(AuthorisingAgent.name, AuthorisingAgent.email, linked.scalar_subquery())
        .join(Permission.authorising_agent)
        .order_by(Permission.ends_on, Permission.id)
    )

    def rows(offset: int, limit: int) -> Iterator[Row]:
        for last, number, title, agency_id, *rest in session.execute(listed.offset(offset).limit(limit)):
            link = Link(title, f"/authorisations/{number}")
            yield last, (last - inquiry.today).days, link, agencies[agency_id], *rest

    return Findings(sum(count for _, count in by_day), rows, lambda: [chart])


LAPSING_PERMISSIONS = Report(
    "lapsing-permissions",
    "Permissions about to lapse",
    "Approved permissions whose last day is near, with whom to ask and how many targets are linked to each.",
    (Parameter.DAYS_AHEAD, Parameter.AGENCY, Parameter.USER),
    (
        Column("Last day", Kind.DAY),
        Column("Days left", Kind.COUNT),
        Column("Authorisation"),
        Column("Agency"),
        Column("Authorising agent"),
        Column("Email"),
        Column("Targets", Kind.COUNT),
    ),
    _lapsing,
)
