"""WCT's Target/Group Schedules and Summary of Schedules."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any

from sqlalchemy import func, or_, select
from sqlalchemy.orm import Session

from core_server.accounts.models import User
from core_server.reports.criteria import Inquiry, Parameter
from core_server.reports.declaring import Chart, Column, Findings, Kind, Link, Report, Row
from core_server.schedules.models import Frequency, Schedule
from core_server.schedules.timetables import Timetable, describe
from core_server.targets.models import Target, TargetState

_LABELS = {each: each.replace("_", "-").capitalize() for each in Frequency}


def _in_force(inquiry: Inquiry, *columns: Any) -> Any:
    query = (
        select(*columns)
        .join_from(Schedule, Target, Target.id == Schedule.target_id)
        .where(Target.state.in_((TargetState.APPROVED, TargetState.ACTIVE)))
        .where(or_(Schedule.ends_on.is_(None), Schedule.ends_on >= inquiry.today))
        .where(*inquiry.covers(Target.agency_id, Target.owner_id))
    )
    return query.where(Target.is_group == (inquiry.kind == "group")) if inquiry.kind else query


def _counts(session: Session, inquiry: Inquiry) -> tuple[Counter[tuple[int, Frequency]], Chart]:
    keys = (Target.agency_id, Schedule.frequency)
    found = session.execute(_in_force(inquiry, *keys, func.count()).group_by(*keys))
    counts = Counter({(agency_id, frequency): count for agency_id, frequency, count in found})
    bars = [
        (label, sum(counts[agency.id, frequency] for agency in inquiry.agencies))
        for frequency, label in _LABELS.items()
    ]
    return counts, Chart("Schedules by type", bars)


def _schedules(session: Session, inquiry: Inquiry) -> Findings:
    counts, chart = _counts(session, inquiry)
    agencies = {each.id: each.name for each in inquiry.agencies}
    about = (Target.id, Target.is_group, Target.name, Target.agency_id, User.username)
    when = (Schedule.starts_on, Schedule.ends_on, Schedule.frequency, Schedule.cron, Schedule.time_zone)
    listed = (
        _in_force(inquiry, *about, *when)
        .join(User, User.id == Target.owner_id)
        .order_by(Schedule.target_id, Schedule.id)
    )

    @cache
    def in_words(frequency: Frequency, cron: str, zone: str) -> str:
        return describe(Timetable(frequency, cron, zone, inquiry.today))

    def rows(offset: int, limit: int) -> Iterator[Row]:
        found = session.execute(listed.offset(offset).limit(limit))
        for number, is_group, name, agency_id, owner, first, last, frequency, cron, zone in found:
            noun = "group" if is_group else "target"
            whose = (number, noun.capitalize(), Link(name, f"/{noun}s/{number}"), agencies[agency_id], owner)
            yield *whose, first, last, _LABELS[frequency], in_words(frequency, cron, zone)

    return Findings(counts.total(), rows, lambda: [chart])


SCHEDULES = Report(
    "schedules",
    "Target/group schedules",
    "The schedules of approved targets and active groups, except those that have ended.",
    (Parameter.AGENCY, Parameter.USER, Parameter.KIND),
    (
        Column("ID", Kind.ID),
        Column("Kind", Kind.NAME),
        Column("Name"),
        Column("Agency"),
        Column("Owner", Kind.NAME),
        Column("From", Kind.DAY),
        Column("To", Kind.DAY),
        Column("Type", Kind.NAME),
        Column("When"),
    ),
    _schedules,
)


def _summary(session: Session, inquiry: Inquiry) -> Findings:
    counts, chart = _counts(session, inquiry)
    figures = [(agency.name, [counts[agency.id, each] for each in Frequency]) for agency in inquiry.agencies]
    total = ("Total", *(count for _, count in chart.bars), counts.total())
    return Findings.of([(name, *each, sum(each)) for name, each in figures], [chart], total)


SCHEDULE_SUMMARY = Report(
    "schedule-summary",
    "Summary of schedules",
    "How many schedules each agency has in force, by type.",
    (Parameter.AGENCY, Parameter.KIND),
    (Column("Agency"), *(Column(label, Kind.COUNT) for label in (*_LABELS.values(), "All"))),
    _summary,
)
