"""Reports and mailings tell nobody more than the pages would."""

from datetime import date

import pytest
from sqlalchemy import update

from core_server.accounts.models import User
from core_server.accounts.users import change_own_details
from core_server.administration import ownership
from core_server.authority import Privilege, Scope
from core_server.bandwidth.editing import add_window
from core_server.columns import now
from core_server.intray.mail_trouble import report_mail_trouble
from core_server.intray.models import Notification
from core_server.mail.models import Mail
from core_server.mail.services import cancel_mail
from core_server.migrations import all_tables
from core_server.reports import mailings
from core_server.reports.activity import EMAILED_REPORTS, GUARDED
from core_server.reports.catalogue import REPORTS
from core_server.reports.criteria import Criteria
from core_server.reports.duties import send_due_mailing
from core_server.reports.emailing import Envelope, email_report
from core_server.reports.models import FileType, Mailing
from core_server.reports.periods import Span
from core_server.restrictions.drafts import Terms
from core_server.restrictions.entries import add_entries
from core_server.restrictions.models import Kind
from core_server.restrictions.trap_lists import create_trap_list
from core_server.schedules.timetables import read_timetable
from harvestry_common.errors import Forbidden
from tests.core_server.selecting import column
from tests.core_server.test_reports import mails, rows

READING = [Privilege.VIEW_RECORDS, Privilege.VIEW_REPORTS]
DIRECTOR = "director@example.org"


def schedule(library, by, to=(DIRECTOR,), **criteria):
    daily = read_timetable("daily", zone="UTC", today=date(2020, 1, 1))
    envelope = Envelope(list(to), "Activity", file_type=FileType.CSV)
    given = (REPORTS["system-activity"], Criteria(**criteria), Span.THIS_MONTH, envelope, daily)
    return library.do(mailings.add_mailing, *given, by=by).id


def send(library):
    library.execute(update(Mailing).values(next_at=now()))
    while send_due_mailing(library.core):
        pass


def activity(library, by):
    return str(rows(library, "system-activity", by, start=date(2020, 1, 1)))


def test_the_guarded_kinds_are_tables():
    all_tables()

    assert GUARDED.keys() - Mailing.metadata.tables.keys() == {EMAILED_REPORTS}


def test_system_activity_shows_people_and_mailings_only_to_their_managers(any_library):
    library = any_library
    reader, manager = library.user("reader", Scope.ALL, READING), library.user("manager", Scope.AGENCY)
    library.do(change_own_details, address="12 Home Street", by=manager)
    schedule(library, manager)
    library.queue("https://seen.example/")

    assert "seen.example" in activity(library, reader)
    for private in ("12 Home Street", DIRECTOR):
        assert private not in activity(library, reader)
        assert private in activity(library, manager)


def test_system_activity_shows_the_restrictions_and_the_bandwidth_table_only_to_their_managers(library):
    reader = library.user("reader", Scope.ALL, READING)
    library.do(add_entries, Kind.BAN, ["example.org"], Terms(reason="A court order", dated=date(2031, 4, 25)))
    library.do(create_trap_list, name="Shops", lines=".*/basket/.*")
    library.do(add_window, days=[0], starts="9", ends="17", limit="5 MB/s")

    for private in ("A court order", "/basket/", "09:00 to 17:00"):
        assert private not in activity(library, reader)
        assert private in activity(library, library.admin)


def test_an_emailed_report_is_filed_under_the_agency_that_it_covers(library):
    here, there = library.user("here", Scope.AGENCY), library.user("there", Scope.AGENCY, agency="Elsewhere")
    for to, criteria in {
        "one@example.org": Criteria(agency_id=there.agency_id),
        "all@example.org": Criteria(),
        "mixed@example.org": Criteria(agency_id=here.agency_id, user_id=there.user_id),
    }.items():
        email_report(library.core, library.admin, REPORTS["system-usage"], criteria, Envelope([to], "Usage"))

    seen = [activity(library, each).count("Emailed System usage") for each in (here, there, library.admin)]

    assert seen == [0, 1, 3]
    assert "Elsewhere" not in activity(library, here)


@pytest.mark.parametrize("covers", [0, 2])
def test_a_mailing_beyond_its_owners_agency_is_beyond_that_agencys_staff(any_library, covers):
    library = any_library
    here, there = library.user("here", Scope.AGENCY), library.user("there", Scope.AGENCY, agency="Elsewhere")
    number = schedule(library, library.admin, agency_id=covers)

    for staff in (here, there):
        assert not library.do(mailings.list_mailings, by=staff).rows
        with pytest.raises(Forbidden):
            library.do(mailings.delete_mailing, number, by=staff)
    assert not library.do(ownership.claim, library.admin.user_id, by=here)
    assert library.do(mailings.list_mailings, by=library.user("global", Scope.ALL)).rows


def test_a_mailing_about_another_agency_is_not_handed_to_someone_who_may_not_see_it(any_library):
    library = any_library
    leaver, successor = library.user("leaver", Scope.ALL), library.user("successor", Scope.AGENCY)
    there = library.user("there", Scope.AGENCY, agency="Elsewhere")
    schedule(library, leaver, agency_id=there.agency_id)
    general = schedule(library, leaver)

    library.do(ownership.deactivate, leaver.user_id, successor.user_id)

    assert column(library, Mailing.id, Mailing.owner_id == successor.user_id) == [general]


def test_a_handed_over_mailing_shows_no_more_activity_than_it_did(library, clock):
    reader = library.user("reader", Scope.AGENCY, READING)
    library.do(change_own_details, address="12 Home Street")
    library.queue("https://seen.example/")
    schedule(library, reader)

    library.do(ownership.claim, reader.user_id)
    send(library)

    [file] = mails(library)[0].iter_attachments()
    assert b"seen.example" in file.get_payload(decode=True)
    assert b"Home Street" not in file.get_payload(decode=True)


def test_a_leaver_is_dropped_from_mailings_and_their_owners_are_told(any_library):
    library = any_library
    leaver, successor, other = (library.user(name, Scope.AGENCY) for name in ("leaver", "successor", "other"))
    library.execute(update(User).where(User.id == leaver.user_id).values(email="Leaver@home.example"))
    schedule(library, leaver, ["leaver@home.example"])
    schedule(library, other, ["leaver@home.example", DIRECTOR])

    library.do(ownership.deactivate, leaver.user_id, successor.user_id, by=successor)
    send(library)

    assert column(library, Mail.recipients) == [DIRECTOR]
    told = column(library, Notification.user_id, Notification.title.contains("lost a recipient"))
    assert sorted(told) == [successor.user_id, other.user_id]


def test_the_sender_of_a_report_or_a_mailing_is_told_that_it_was_cancelled(library):
    reader = library.user("reader", Scope.AGENCY, READING)
    email_report(library.core, reader, REPORTS["hosts"], Criteria(), Envelope([DIRECTOR], "Hosts"))
    schedule(library, reader)
    send(library)

    for number in column(library, Mail.id):
        library.do(cancel_mail, number)
    report_mail_trouble(library.database)

    paths = column(library, Notification.path, Notification.user_id == reader.user_id)
    assert sorted(paths) == ["/reports/hosts", "/reports/mailings/1"]
