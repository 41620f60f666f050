"""A library with a clock that tests move, and short ways to schedule things in it."""

from datetime import UTC, date, datetime, timedelta
from itertools import count

from sqlalchemy import select

from core_server import columns
from core_server.authorisations.services import record_permission
from core_server.harvests.models import Harvest
from core_server.intray.models import Notification
from core_server.planning import pacing
from core_server.planning.completing import complete_targets
from core_server.planning.duties import plan
from core_server.planning.services import add_schedule
from core_server.schedules.models import Frequency
from core_server.schedules.timetables import Timetable
from core_server.selection.groups import add_member, create_group
from core_server.selection.lifecycle import TargetAction, move_target
from core_server.selection.targets import create_target
from core_server.targets.models import Target
from tests.core_server.library import CONSENT

DAILY = "0 0 21 * * ?"
START = datetime(2031, 1, 1, tzinfo=UTC)


def timetable(cron=DAILY, **changes):
    usual = {"frequency": Frequency.CUSTOM, "time_zone": "UTC", "starts_on": date(2020, 1, 1)}
    return Timetable(cron=cron, **usual | changes)


class Clock:
    """The core's time. It begins at START, and only creeps until a test moves it."""

    def __init__(self, monkeypatch):
        self.time, self._ticks = START, count()
        monkeypatch.setattr(columns, "datetime", self)

    def now(self, _zone):
        return self.time + timedelta(microseconds=next(self._ticks))


class Planner(Clock):
    def __init__(self, library, monkeypatch):
        super().__init__(monkeypatch)
        self.library, self.database, self.do = library, library.database, library.do
        self._numbers = count(1)
        # A turn that a slow machine cut short could pass for rest.
        monkeypatch.setattr(pacing, "SECONDS", 3600)
        self.do(record_permission, CONSENT, ["https://example.org/"])

    def target(self, *crons, approved=True, **details):
        number = next(self._numbers)
        details = {"name": f"Site {number}", "seeds": [f"https://example.org/{number}/"]} | details
        target = self.do(create_target, **details).id
        if approved:
            self.move(target, TargetAction.APPROVE)
        for cron in crons:
            self.schedule(target, cron)
        return target

    def group(self, *members, **details):
        group = self.do(create_group, name=f"Group {next(self._numbers)}", **details).id
        for member in members:
            self.do(add_member, group, member)
        return group

    def move(self, target, action):
        self.do(move_target, target, action)

    def schedule(self, target, cron=DAILY, *, by=None, **changes):
        return self.do(add_schedule, target, timetable(cron, **changes), by=by).id

    def work(self, **later):
        """Moves the clock on, and lets the duties run until they rest."""
        self.time += timedelta(**later)
        for _ in range(200):
            if not (plan(self.database) or complete_targets(self.database)):
                return
        raise AssertionError("The duties never rest.")

    def harvests(self, target, state=None):
        with self.database.reading() as session:
            found = session.scalars(select(Harvest).where(Harvest.target_id == target).order_by(Harvest.id))
            return [each for each in found if state in (None, each.state)]

    def days(self, target):
        return [str(each.scheduled_for.date()) for each in self.harvests(target, "scheduled")]

    def state(self, target):
        with self.database.reading() as session:
            return session.get(Target, target).state

    def notices(self):
        with self.database.reading() as session:
            return session.scalars(select(Notification.title).order_by(Notification.id)).all()
