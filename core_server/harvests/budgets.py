"""What each agency stores in a year, against its budget. Going over warns, and stops nothing."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from core_server.accounts.locking import lock_agency
from core_server.accounts.models import Agency
from core_server.accounts.services import users_who_may
from core_server.authority import Privilege
from core_server.harvests.models import Result, StorageUse
from core_server.intray.telling import notify
from harvestry_common import wording

WARN_AT_PERCENT = (80, 100)


@dataclass(frozen=True)
class Budget:
    year: int
    used: int
    allowed: int

    @property
    def percent(self) -> int:
        return self.used * 100 // self.allowed if self.allowed else 0

    @property
    def is_tight(self) -> bool:
        return self.percent >= WARN_AT_PERCENT[0]

    def __str__(self) -> str:
        return (
            f"{self.percent}% of the storage budget for {self.year} is used: "
            f"{wording.size(self.used)} of {wording.size(self.allowed)}."
        )


def budget_of(session: Session, agency: Agency) -> Budget:
    use = session.get(StorageUse, (agency.id, agency.today.year))
    return Budget(agency.today.year, use.bytes if use else 0, agency.yearly_budget)


def charge(session: Session, result: Result, size: int) -> None:
    """To the year in which the result's crawl began, or it was imported. A negative size gives space back."""
    harvest = result.harvest
    if harvest.is_test or not size:
        return
    agency = lock_agency(session, harvest.agency_id)
    began = harvest.created_at if harvest.is_import else result.attempt.started_at
    year = began.astimezone(agency.zone).year
    use = session.get(StorageUse, (agency.id, year)) or StorageUse(agency_id=agency.id, year=year, bytes=0)
    before = Budget(year, use.bytes, agency.yearly_budget)
    use.bytes += size
    session.add(use)
    after = Budget(year, use.bytes, agency.yearly_budget)
    if any(before.percent < mark <= after.percent for mark in WARN_AT_PERCENT):
        people = [harvest.owner, *users_who_may(session, Privilege.MANAGE_AGENCIES, agency)]
        state = "is over" if after.percent >= 100 else "is near"
        notify(session, people, f"{agency.name} {state} its storage budget", f"{after} Harvests go on.", "/")
