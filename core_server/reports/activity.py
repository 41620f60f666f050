"""What people and crawlers did: WCT's System Usage, System Activity and Crawler Activity."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import ColumnElement, and_, func, or_, select
from sqlalchemy.orm import Session

from core_server.accounts.areas import SHARED
from core_server.accounts.logins import idle_limit
from core_server.accounts.models import Agency, Login, User
from core_server.agents.models import Agent
from core_server.audit.models import AuditEntry
from core_server.authority import Actor, Privilege, Scope
from core_server.columns import now
from core_server.harvests.models import Attempt, Harvest
from core_server.reports.criteria import Inquiry, Parameter
from core_server.reports.declaring import Chart, Column, Findings, Kind, Link, Report, Row, timeline
from core_server.reports.periods import Period
from core_server.targets.models import Target

LONGEST_VALUE = 300

EMAILED_REPORTS = "emailed_reports"
GUARDED = {
    "users": Privilege.MANAGE_USERS,
    "report_mailings": Privilege.MANAGE_USERS,
    EMAILED_REPORTS: Privilege.MANAGE_USERS,
    "roles": Privilege.MANAGE_ROLES,
    "agencies": Privilege.MANAGE_AGENCIES,
    "letter_templates": Privilege.MANAGE_TEMPLATES,
    "reasons": Privilege.MANAGE_REASONS,
    "flags": Privilege.MANAGE_FLAGS,
    "thresholds": Privilege.MANAGE_INDICATORS,
    "agents": Privilege.MANAGE_AGENTS,
    "credentials": Privilege.MANAGE_AGENTS,
    "halts": Privilege.MANAGE_AGENTS,
    "bandwidth_rules": Privilege.MANAGE_AGENTS,
    "restrictions": Privilege.MANAGE_RESTRICTIONS,
    "trap_lists": Privilege.MANAGE_RESTRICTIONS,
    "crawler_templates": Privilege.MANAGE_CRAWLER_BEANS,
    "mails": Privilege.CONFIGURE_PARAMETERS,
    "parameters": Privilege.CONFIGURE_PARAMETERS,
}
"""Records whose history is for their managers alone, in this report as on their own pages."""

_PARAMETERS = (Parameter.PERIOD, Parameter.AGENCY, Parameter.USER)


def _counted(session: Session, what: str, period: Period, query: Any, time: Any) -> tuple[int, Chart]:
    counting = query.with_only_columns(func.count(), maintain_column_froms=True)
    chart = timeline(what, period, lambda part: session.scalar(counting.where(part.holds(time))))
    return sum(count for _, count in chart.bars), chart


def _logins(session: Session, inquiry: Inquiry) -> Findings:
    columns = (Login.started_at, Login.last_seen_at, Login.ended_at, Login.timed_out)
    query = (
        select(User.username, Agency.name, User.active, User.deactivated_at, *columns)
        .join_from(Login, User)
        .join(Agency, Agency.id == User.agency_id)
        .where(*inquiry.covers(User.agency_id, User.id))
    )
    count, chart = _counted(session, "Logins", inquiry.period, query, Login.started_at)
    listed = query.where(inquiry.period.holds(Login.started_at)).order_by(Login.started_at.desc(), Login.id)

    def rows(offset: int, limit: int) -> Iterator[Row]:
        present, idle = now(), idle_limit(session)
        for name, agency, active, deactivated, started, seen, ended, timed_out in session.execute(
            listed.offset(offset).limit(limit)
        ):
            if ended is None and seen <= present - idle:
                ended, timed_out = seen, True
            ending = "Timed out" if timed_out else "Logged out" if ended else "Still open"
            account = (
                ("Active", None)
                if active
                else ("Deactivated", deactivated and deactivated.astimezone(inquiry.zone).date())
            )
            yield (
                name,
                agency,
                *account,
                started,
                ended,
                ((ended or present) - started).total_seconds(),
                ending,
            )

    return Findings(count, rows, lambda: [chart])


SYSTEM_USAGE = Report(
    "system-usage",
    "System usage",
    "Who logged in, and for how long. A login that timed out ends at its last use.",
    _PARAMETERS,
    (
        Column("User", Kind.NAME),
        Column("Agency"),
        Column("Account", Kind.NAME),
        Column("Deactivated", Kind.DAY),
        Column("Login", Kind.TIME),
        Column("End", Kind.TIME),
        Column("Duration", Kind.SECONDS),
        Column("Ending", Kind.NAME),
    ),
    _logins,
)


def _shown(value: object) -> str:
    if isinstance(value, dict):
        value = [f"{name.replace('_', ' ')} {_shown(each)}" for name, each in value.items()]
    if isinstance(value, list):
        value = "; ".join(map(_shown, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    text = "(empty)" if value in (None, "") else " ".join(str(value).split())
    return text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}…"


def _side(changes: dict[str, list[Any]], side: int) -> str:
    """A record that is made has no before, and one that is deleted no after."""
    if all(pair[side] is None for pair in changes.values()):
        return ""
    return "\n".join(f"{name.replace('_', ' ')}: {_shown(pair[side])}" for name, pair in changes.items())


def _open_to(reader: Actor) -> list[ColumnElement[bool]]:
    closed = {kind: each for kind, each in GUARDED.items() if not reader.may_everywhere(each)}
    at_home = [
        kind
        for kind, each in closed.items()
        if reader.scopes.get(each) is Scope.AGENCY and each not in SHARED
    ]
    managed = AuditEntry.subject_type.in_(at_home) & (AuditEntry.agency_id == reader.agency_id)
    return [AuditEntry.subject_type.not_in(list(closed)) | managed] if closed else []


def _entries(session: Session, inquiry: Inquiry) -> Findings:
    entry = AuditEntry
    query = select(entry.id).where(*inquiry.covers(entry.agency_id, entry.user_id), *_open_to(inquiry.reader))
    count, chart = _counted(session, "Actions", inquiry.period, query, entry.made_at)
    order = (entry.made_at.desc(), entry.id.desc())
    listed = query.where(inquiry.period.holds(entry.made_at)).order_by(*order)

    def rows(offset: int, limit: int) -> Iterator[Row]:
        # Skipping rows is quick while only the index is read.
        keys = listed.offset(offset).limit(limit).subquery()
        shown = (
            entry.made_at,
            entry.actor,
            entry.action,
            entry.subject_type,
            entry.subject_id,
            entry.message,
        )
        found = select(*shown, entry.changes).join(keys, keys.c.id == entry.id).order_by(*order)
        for made, actor, action, kind, number, message, changes in session.execute(found):
            action, record = action.replace("_", " ").capitalize(), f"{kind.replace('_', ' ')} {number}"
            yield made, actor, action, record, message, _side(changes, 0), _side(changes, 1)

    return Findings(count, rows, lambda: [chart])


SYSTEM_ACTIVITY = Report(
    "system-activity",
    "System activity",
    "The audit trail: every change that you may see, who made it, and the values before and after.",
    _PARAMETERS,
    (
        Column("When", Kind.TIME),
        Column("Who", Kind.NAME),
        Column("Activity", Kind.NAME),
        Column("Record", Kind.NAME, is_aside=True),
        Column("Description"),
        Column("Before", is_aside=True),
        Column("After", is_aside=True),
    ),
    _entries,
)


def _crawls(session: Session, inquiry: Inquiry) -> Findings:
    period = inquiry.period
    query = select(Attempt.harvest_id, Attempt.number).where(Attempt.agent_id.is_not(None))
    if within := inquiry.covers(Harvest.agency_id, Harvest.owner_id):
        query = query.join(Harvest, Harvest.id == Attempt.harvest_id).where(*within)
    # An attempt that was given up may never hear of its end.
    went_on = or_(Attempt.ended_at > period.begins, and_(Attempt.ended_at.is_(None), ~Attempt.superseded))
    earlier = query.where(Attempt.started_at < period.begins, went_on)
    carried, earliest = session.execute(
        earlier.with_only_columns(func.count(), func.min(Attempt.started_at))
    ).one()

    adding = query.with_only_columns(func.count(), func.coalesce(func.sum(Attempt.bytes), 0))
    parts = period.parts()[1].values()
    sums = {part: session.execute(adding.where(part.holds(Attempt.started_at))).one() for part in parts}
    charts = [
        timeline("Crawls begun", period, lambda part: sums[part][0]),
        timeline("Their downloads", period, lambda part: int(sums[part][1]), Kind.BYTES),
    ]
    order = (Attempt.started_at.desc(), Attempt.harvest_id.desc(), Attempt.number.desc())
    listed = query.where(
        Attempt.started_at >= (earliest or period.begins),
        Attempt.started_at < period.ends,
        or_(Attempt.started_at >= period.begins, went_on),
    ).order_by(*order)

    def rows(offset: int, limit: int) -> Iterator[Row]:
        keys = listed.offset(offset).limit(limit).subquery()
        figures = (Attempt.started_at, Attempt.ended_at, Attempt.seconds, Attempt.downloaded, Attempt.bytes)
        found = (
            select(
                Harvest.id,
                Target.name,
                Harvest.state,
                Harvest.is_test,
                Attempt.superseded,
                *figures,
                Agent.name,
            )
            .join_from(
                keys, Attempt, (Attempt.harvest_id == keys.c.harvest_id) & (Attempt.number == keys.c.number)
            )
            .join(Harvest, Harvest.id == Attempt.harvest_id)
            .join(Target, Target.id == Harvest.target_id)
            .join(Agent, Agent.id == Attempt.agent_id)
            .order_by(*order)
        )
        for number, target, state, is_test, superseded, *rest in session.execute(found):
            status = ("Superseded" if superseded else state.capitalize()) + (" (test)" if is_test else "")
            yield Link(number, f"/harvests/{number}"), target, status, *rest

    return Findings(carried + sum(count for count, _ in sums.values()), rows, lambda: charts)


CRAWLER_ACTIVITY = Report(
    "crawler-activity",
    "Crawler activity",
    "Each crawl that ran at some time in the period, with its agent, its length and what it downloaded.",
    _PARAMETERS,
    (
        Column("Harvest", Kind.ID),
        Column("Target"),
        Column("Status", Kind.NAME),
        Column("Start", Kind.TIME),
        Column("End", Kind.TIME),
        Column("Duration", Kind.SECONDS),
        Column("URLs", Kind.COUNT),
        Column("Downloaded", Kind.BYTES),
        Column("Agent", Kind.NAME),
    ),
    _crawls,
)
