from datetime import date

from core_server.planning.services import add_schedule
from core_server.schedules.models import Frequency
from core_server.schedules.timetables import Timetable


def add(library, name):
    """No harvests are made, since no duty runs."""
    for target_id in (1, 2):
        monthly = Timetable(Frequency.MONTHLY, "0 0 21 31 * ? *", "Pacific/Auckland", date(2020, 1, 1))
        library.do(add_schedule, target_id, monthly)
