import io

import pytest
from openpyxl import load_workbook
from sqlalchemy import select, update

from core_server.accounts.models import Agency
from core_server.mail.models import Mail
from core_server.reports import exporting
from core_server.reports.catalogue import REPORTS
from tests.curator import text_of

NAME = '=Māori <b>"Trust"</b>'
MAILING = {
    "span": "last_week",
    "recipients": "director@example.org",
    "subject": NAME,
    "frequency": "weekly",
    "at": "06:00",
    "time_zone": "UTC",
}


def test_every_report_has_a_page_a_printout_files_and_mail_forms(library, curator):
    library.harvested()

    for report in REPORTS.values():
        for output in ("", "?page=99", "/print", "/csv", "/xlsx", "/email", "/schedule"):
            assert curator.get(report.path + output).status_code == 200, report.path + output
    assert 'role="img" aria-label="Harvests by outcome' in curator.get("/reports/statistics").text


def test_an_awkward_name_stays_text_in_the_page_and_the_files(library, curator):
    with library.database.writing() as session:
        session.execute(update(Agency).values(name=NAME))

    cell = load_workbook(io.BytesIO(curator.get("/reports/statistics/xlsx").content)).active["A2"]

    assert (cell.value, cell.data_type) == (NAME, "s")
    assert "'=Māori" in curator.get("/reports/statistics/csv").text
    assert NAME in text_of(curator.get("/reports/statistics"), "tbody")


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("start=2020-02-01&end=2020-01-01", "cannot be before"),
        ("start=soon", "year-month-day"),
        ("end=9999-12-31", "in the years"),
        ("agency_id=99999999999999999999", "no such agency"),
    ],
)
def test_bad_criteria_are_explained(curator, query, words):
    for output in ("", "/csv"):
        reply = curator.get(f"/reports/statistics{output}?{query}")
        assert reply.status_code == 400
        assert words in text_of(reply)


def test_a_file_past_the_limit_is_refused_and_not_cut_short(curator, monkeypatch):
    monkeypatch.setattr(exporting, "MOST_ROWS", 5)

    reply = curator.get("/reports/monthly-statistics/xlsx")

    assert reply.status_code == 400
    assert "12 rows, and an Excel file holds at most 5" in text_of(reply)


def test_a_report_is_emailed_once_its_addresses_are_right(library, curator):
    path = "/reports/statistics/email?start=2020-01-01&end=2020-12-31"

    refused = curator.post(path, recipients="nobody", subject="Kept as typed")
    curator.press(path, recipients="one@example.org, two@example.org", subject=NAME)

    assert refused.status_code == 400
    assert "Kept as typed" in refused.text
    with library.database.reading() as session:
        mail = session.scalars(select(Mail)).one()
        assert mail.recipients.split() == ["one@example.org", "two@example.org"]
        assert b"statistics-2020-01-01-to-2020-12-31.xlsx" in mail.message


def test_a_mailing_is_scheduled_edited_and_deleted(curator):
    made = curator.press("/reports/statistics/schedule", **MAILING)
    curator.press("/reports/mailings/1/edit", **MAILING | {"span": "last_month", "revision": 1})
    stale = curator.post("/reports/mailings/1/edit", **MAILING | {"note": "Late", "revision": 1})

    assert "Every Monday at 06:00" in text_of(made)
    assert "changed this while you were editing" in text_of(stale)
    assert "Last month" in text_of(curator.get("/reports/mailings/1"), ".facts")
    assert NAME in text_of(curator.get("/reports/mailings"))
    assert "No mailings yet" in text_of(curator.press("/reports/mailings/1/delete"))
