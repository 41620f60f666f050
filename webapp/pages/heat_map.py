"""The calendar of harvests."""

import re
from calendar import Calendar
from datetime import date, timedelta

from core_server.columns import now
from core_server.planning.heat_map import month_load
from core_server.system.parameters import parameters
from webapp.replies import Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


@routes.get("/calendar")
def calendar(visit: Visit) -> Reply:
    zone = visit.logged_in.zone
    today = now().astimezone(zone).date()
    asked = re.fullmatch(r"((?:19|2[01])[0-9]{2})-(0[1-9]|1[0-2])", visit.query.words("month"))
    month = date(int(asked[1]), int(asked[2]), 1) if asked else today.replace(day=1)
    with visit.reading() as session:
        days, limits = month_load(session, visit.actor, month, zone), parameters(session)
        return visit.page(
            "schedules/calendar.html",
            month=month,
            earlier=month - timedelta(1),
            later=month + timedelta(31),
            today=today,
            horizon=today + timedelta(limits.days_to_schedule),
            weeks=Calendar().monthdatescalendar(month.year, month.month),
            days=days,
            limits=limits,
        )
