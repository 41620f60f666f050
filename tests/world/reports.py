"""A mailing."""

from datetime import date

from core_server.reports.catalogue import REPORTS
from core_server.reports.criteria import Criteria
from core_server.reports.emailing import Envelope
from core_server.reports.mailings import add_mailing
from core_server.reports.periods import Span
from core_server.schedules.timetables import read_timetable


def add(library, name):
    monthly = read_timetable("monthly", zone="UTC", today=date(2020, 1, 1))
    envelope = Envelope(["director@example.org"], name, name)
    library.do(add_mailing, REPORTS["statistics"], Criteria(), Span.LAST_MONTH, envelope, monthly)
