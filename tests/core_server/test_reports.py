from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from email import message_from_bytes, policy

import pytest
from sqlalchemy import delete, select, update

from core_server.accounts.models import Agency, Login, RolePrivilege
from core_server.authorisations.models import Permission
from core_server.authority import Scope
from core_server.collections.services import create_collection
from core_server.columns import now
from core_server.harvests.lifecycle import State
from core_server.harvests.models import Harvest
from core_server.intray.models import Notification
from core_server.mail.models import Mail
from core_server.planning.services import add_schedule
from core_server.reports.catalogue import REPORTS, run_report
from core_server.reports.criteria import Criteria
from core_server.reports.duties import send_due_mailing
from core_server.reports.emailing import Envelope
from core_server.reports.mailings import add_mailing, own_mailing
from core_server.reports.models import FileType, Mailing
from core_server.reports.periods import Span
from core_server.schedules.timetables import read_timetable
from core_server.system.models import Reason
from core_server.tallies.models import Tally, TallyKind
from harvestry_common.errors import Forbidden

MARCH = {"start": date(2020, 3, 1), "end": date(2020, 3, 31)}
MID_MARCH = datetime(2020, 3, 15, tzinfo=UTC)


def rows(library, name, by=None, **criteria):
    with library.database.reading() as session:
        answer = run_report(session, by or library.admin, REPORTS[name], Criteria(**criteria))
        found = answer.all_rows(1000, "a test")
        assert len(found) == answer.findings.count
        return [
            dict(zip((each.heading for each in answer.report.columns), row, strict=True)) for row in found
        ]


def crawled(library, host, when=MID_MARCH, **changes):
    number = library.harvested(f"https://{host}/")
    with library.database.writing() as session:
        harvest = session.get(Harvest, number)
        for name, value in changes.items():
            setattr(harvest, name, value)
        harvest.attempt.started_at, harvest.attempt.ended_at = when, when + timedelta(hours=2)
        result = harvest.results[0]
        result.bytes, result.purged = 1000, True
        whose = {"result_id": result.id, "harvest_id": number, "agency_id": harvest.agency_id}
        for kind, name in ((TallyKind.HOST, host), (TallyKind.FORMAT, "text/html")):
            session.add(Tally(**whose, kind=kind, name=name, harvested_at=when, urls=3, bytes=900))
    return number


def test_statistics_outlive_purging_and_count_neither_tests_nor_aborts_as_successes(any_library):
    crawled(any_library, "one.example")
    crawled(any_library, "two.example", state=State.ABORTED)
    crawled(any_library, "test.example", is_test=True)

    for name in ("statistics", "monthly-statistics"):
        [row] = rows(any_library, name, **MARCH)
        figures = ("Harvests", "Successful", "Aborted", "URLs", "Hosts", "Formats", "Size")
        assert [row[each] for each in figures] == [2, 1, 1, 6, 2, 1, 2000]
    assert [row["Host"] for row in rows(any_library, "hosts", **MARCH)] == ["one.example", "two.example"]
    assert rows(any_library, "formats", **MARCH)[0]["URLs"] == 6


def test_hosts_of_very_many_harvests_are_blank_and_not_zero(library, monkeypatch):
    monkeypatch.setattr("core_server.reports.statistics.MOST_HARVESTS_FOR_NAMES", 0)
    crawled(library, "one.example")

    [row] = rows(library, "statistics", **MARCH)

    assert (row["Harvests"], row["Hosts"], row["Formats"]) == (1, None, None)


def test_a_month_begins_at_midnight_in_the_agencys_zone_and_a_crawl_shows_in_all_that_it_overlaps(library):
    # Auckland's April began at 11:00 UTC.
    crawled(library, "march.example", datetime(2020, 3, 31, 10, 59, tzinfo=UTC))
    crawled(library, "april.example", datetime(2020, 3, 31, 11, 0, tzinfo=UTC))

    months = rows(library, "monthly-statistics", start=date(2020, 3, 1), end=date(2020, 4, 30))

    assert [(row["Month"], row["Harvests"]) for row in months] == [("Mar 2020", 1), ("Apr 2020", 1)]
    assert len(rows(library, "crawler-activity", **MARCH)) == 1
    assert len(rows(library, "crawler-activity", start=date(2020, 4, 1), end=date(2020, 4, 1))) == 2


def test_usage_has_logins_that_ended_timed_out_or_are_still_open(library):
    began = now() - timedelta(days=2)
    later = began + timedelta(minutes=5)
    with library.database.writing() as session:
        for token, seen, ended in (("a", later, later), ("b", later, None), ("c", now(), None)):
            times = {"started_at": began, "last_seen_at": seen, "ended_at": ended}
            session.add(Login(user_id=1, token_hash=token, form_token="", **times))

    found = [(row["Ending"], row["Duration"] // 60) for row in rows(library, "system-usage")]

    assert found == [("Logged out", 5), ("Timed out", 5), ("Still open", 2880)]


def test_every_report_finds_its_records_and_keeps_to_the_scope_of_the_privilege(any_library):
    library, today = any_library, now().date()
    with library.database.writing() as session:
        session.add(reason := Reason(agency_id=1, name="Blank pages"))
        session.add(Login(user_id=1, token_hash="a", form_token=""))
    crawled(library, "one.example", now(), state=State.REJECTED, closed_at=now(), reason_id=reason.id)
    library.do(add_schedule, 1, read_timetable("annually", zone="UTC", today=today))
    library.execute(update(Permission).values(ends_on=today + timedelta(10)))
    library.execute(update(Agency).values(yearly_budget=5000))
    library.do(create_collection, {"name": "one.example"})
    stranger = library.user("stranger", Scope.AGENCY, agency="Archive")
    colleague = library.user("colleague", Scope.OWNER)

    assert rows(library, "rejections")[0]["Reason"] == "Blank pages"
    assert rows(library, "schedules")[0]["Type"] == "Annually"
    assert rows(library, "schedule-summary", agency_id=1)[0]["Annually"] == 1
    assert rows(library, "lapsing-permissions")[0]["Targets"] == 1
    assert not rows(library, "lapsing-permissions", days_ahead=5)
    assert rows(library, "storage", agency_id=1)[0]["Budget"] == 5000
    changes = [(row["Before"], row["After"]) for row in rows(library, "system-activity")]
    assert ("state: queued", "state: running") in changes
    for name, report in REPORTS.items():
        assert rows(library, name)
        for actor in (stranger, colleague):
            found = rows(library, name, by=actor)
            assert not any(word in str(found) for word in ("admin", "one.example")), name
            figures = [each.heading for each in report.columns if each.kind.is_figure]
            assert not any(row[each] for row in found for each in figures), name
    with pytest.raises(Forbidden):
        rows(library, "statistics", by=stranger, agency_id=1)
    with pytest.raises(Forbidden):
        rows(library, "system-activity", by=colleague, user_id=1)


@pytest.mark.parametrize(
    ("span", "first", "last"),
    [
        (Span.LAST_WEEK, "2023-12-25", "2023-12-31"),
        (Span.LAST_MONTH, "2023-12-01", "2023-12-31"),
        (Span.LAST_QUARTER, "2023-10-01", "2023-12-31"),
        (Span.PAST_12_MONTHS, "2023-02-01", "2024-01-03"),
        (Span.LAST_YEAR, "2023-01-01", "2023-12-31"),
    ],
)
def test_relative_periods_cross_the_new_year(span, first, last):
    assert tuple(map(str, span.days(date(2024, 1, 3)))) == (first, last)


def overdue_mailing(library, by):
    daily = read_timetable("daily", zone="UTC", today=date(2020, 1, 1))
    envelope = Envelope(["director@example.org"], "Ngā <tatauranga>", file_type=FileType.CSV)
    library.do(add_mailing, REPORTS["statistics"], Criteria(), Span.LAST_MONTH, envelope, daily, by=by)
    library.execute(update(Mailing).values(next_at=now() - timedelta(days=5)))


def mails(library):
    with library.database.reading() as session:
        return [
            message_from_bytes(each, policy=policy.default) for each in session.scalars(select(Mail.message))
        ]


def test_missed_sendings_become_one_even_with_two_cores_and_cover_no_more_than_was_saved(any_library, clock):
    overdue_mailing(any_library, any_library.user("reader", Scope.AGENCY, agency="Archive"))
    any_library.execute(update(RolePrivilege).values(scope=Scope.ALL))

    with ThreadPoolExecutor(2) as cores:
        list(cores.map(send_due_mailing, [any_library.core] * 2))

    assert not send_due_mailing(any_library.core)
    [mail] = mails(any_library)
    [file] = mail.iter_attachments()
    assert mail["Subject"] == "Ngā <tatauranga>"
    assert file.get_filename().startswith("statistics-2030-12-01")
    assert b"Archive" in file.get_payload(decode=True)
    assert b"Library" not in file.get_payload(decode=True)


def test_a_mailing_whose_owner_lost_the_privilege_is_not_sent_and_says_why(library):
    overdue_mailing(library, library.user("reader", Scope.AGENCY))
    library.execute(delete(RolePrivilege))

    assert send_due_mailing(library.core)

    assert not mails(library)
    with library.database.reading() as session:
        assert "may no longer see" in session.scalars(select(Notification.body)).one()


def test_only_its_owner_may_change_a_mailing(library):
    overdue_mailing(library, library.user("reader", Scope.AGENCY))

    with pytest.raises(Forbidden, match="Only its owner"):
        library.do(own_mailing, 1, by=library.user("manager", Scope.AGENCY))
