"""Saved mailings. Each runs with its owner's authority, so nobody else may change where it goes."""

from typing import Any

from sqlalchemy import or_, select
from sqlalchemy.orm import Session, joinedload

from core_server.accounts.models import Agency, User
from core_server.accounts.services import user_of
from core_server.audit import editing
from core_server.audit.models import AuditEntry
from core_server.audit.services import history_of
from core_server.authority import Actor, Privilege, Scope
from core_server.columns import now
from core_server.database import fetch
from core_server.paging import Page, page_of
from core_server.reports.activity import GUARDED, SYSTEM_ACTIVITY
from core_server.reports.catalogue import REPORTS, inquiry_for
from core_server.reports.criteria import KINDS, Criteria, Parameter
from core_server.reports.declaring import Report
from core_server.reports.emailing import Envelope
from core_server.reports.models import Mailing
from core_server.reports.periods import Span
from core_server.schedules.cron import parse
from core_server.schedules.timetables import Timetable
from harvestry_common.errors import Forbidden, Invalid


def list_mailings(session: Session, actor: Actor, page: int = 1) -> Page[Mailing]:
    """One's own, and those of the users whom one manages, unless they concern an agency that one does not."""
    actor.require(Privilege.VIEW_REPORTS)
    whose = [Mailing.owner_id == actor.user_id]
    if actor.may(Privilege.MANAGE_USERS):
        managed = Mailing.owner.has(actor.sees(User, Privilege.MANAGE_USERS))
        whose.append(managed & actor.sees(Mailing, Privilege.MANAGE_USERS))
    query = select(Mailing).where(or_(*whose)).options(joinedload(Mailing.owner)).order_by(Mailing.id.desc())
    return page_of(session, query, page)


def get_mailing(session: Session, actor: Actor, mailing_id: int, *, lock: bool = False) -> Mailing:
    actor.require(Privilege.VIEW_REPORTS)
    mailing = fetch(session, Mailing, mailing_id, lock=lock)
    if mailing.owner_id != actor.user_id:
        actor.require(Privilege.MANAGE_USERS, over=mailing.owner)
        if mailing.agency_id != mailing.owner.agency_id:
            actor.require_everywhere(Privilege.MANAGE_USERS)
    return mailing


def mailing_history(session: Session, actor: Actor, mailing: Mailing) -> list[AuditEntry]:
    """Of one from `get_mailing`. It may once have concerned an agency that the actor does not see."""
    sees_all = any(map(actor.may_everywhere, (Privilege.VIEW_REPORTS, Privilege.MANAGE_USERS)))
    entries = history_of(session, Actor.system(actor.name), mailing)
    return [each for each in entries if sees_all or each.agency_id == actor.agency_id]


def own_mailing(session: Session, actor: Actor, mailing_id: int, *, lock: bool = False) -> Mailing:
    mailing = get_mailing(session, actor, mailing_id, lock=lock)
    if mailing.owner_id != actor.user_id:
        raise Forbidden(
            "Only its owner may change a mailing. You can delete it, and schedule one of your own."
        )
    return mailing


def _values(
    session: Session,
    actor: Actor,
    report: Report,
    criteria: Criteria,
    span: Span,
    envelope: Envelope,
    timetable: Timetable,
) -> dict[str, Any]:
    inquiry = inquiry_for(session, actor, report, criteria)
    envelope, timetable = envelope.checked(), timetable.checked(may_be_over=True)
    if parse(timetable.cron).times_a_day > 1:
        raise Invalid("A report is sent at most once a day. Give a single time of day.", field="cron")
    kept = {each.value: getattr(criteria, each) for each in report.parameters if each is not Parameter.PERIOD}
    # So that the recipients get no more if the owner, or a successor, comes to see more.
    kept[Parameter.AGENCY.value] = inquiry.agency_id or 0
    if actor.scopes[Privilege.VIEW_REPORTS] is Scope.OWNER:
        kept["own_only"] = True
    if report is SYSTEM_ACTIVITY:
        kept["ceiling"] = {each: actor.scopes[each] for each in GUARDED.values() if actor.may(each)}
    when = ("frequency", "cron", "time_zone", "starts_on", "ends_on")
    return (
        vars(envelope)
        | {"agency_id": inquiry.filed_under, "criteria": kept, "span": span}
        | {name: getattr(timetable, name) for name in when}
    )


def add_mailing(
    session: Session,
    actor: Actor,
    report: Report,
    criteria: Criteria,
    span: Span,
    envelope: Envelope,
    timetable: Timetable,
) -> Mailing:
    values = _values(session, actor, report, criteria, span, envelope, timetable)
    timetable.checked()
    owner = user_of(session, actor)
    values |= {"report": report.name, "owner_id": owner.id}
    mailing = editing.create(session, actor, Mailing, values, f"Scheduled a mailing of {report.title}.")
    mailing.next_at = mailing.timetable.next_firing(now())
    return mailing


def change_mailing(
    session: Session,
    actor: Actor,
    mailing_id: int,
    criteria: Criteria,
    span: Span,
    envelope: Envelope,
    timetable: Timetable,
    *,
    revision: int | None = None,
) -> None:
    mailing = own_mailing(session, actor, mailing_id, lock=True)
    values = _values(session, actor, REPORTS[mailing.report], criteria, span, envelope, timetable)
    before = mailing.timetable
    editing.amend(session, actor, mailing, values, "Changed the mailing.", revision=revision)
    if mailing.timetable != before:
        mailing.next_at = mailing.timetable.next_firing(now())


def delete_mailing(session: Session, actor: Actor, mailing_id: int) -> None:
    mailing = get_mailing(session, actor, mailing_id, lock=True)
    editing.delete(session, actor, mailing, f"Deleted the mailing “{mailing.subject}”.")


def describe_criteria(session: Session, mailing: Mailing) -> str:
    report, criteria = REPORTS[mailing.report], Criteria(**mailing.criteria)
    user_id = criteria.user_id or (criteria.own_only and mailing.owner_id)
    agencies = session.scalars(select(Agency).limit(2)).all()
    every = agencies[0] if len(agencies) == 1 else "All agencies"
    words = [
        report.has_period and mailing.span.label,
        Parameter.DAYS_AHEAD in report.parameters and f"The next {criteria.days_ahead:,} days",
        session.get(Agency, criteria.agency_id) if criteria.agency_id else every,
        user_id and f"Only {session.get(User, user_id) or 'a deleted user'}",
        criteria.kind and KINDS[criteria.kind],
    ]
    return " · ".join(str(each) for each in words if each)
