"""The reasons and flags that other features offer."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.system.models import Flag, Reason

# For targets, and for harvests.
STANDARD_REASONS = {
    "Outside the collecting policy": (True, True),
    "Already collected": (True, True),
    "Permission refused": (True, False),
    "The website has gone": (True, True),
    "Cannot be harvested": (True, False),
    "Incomplete harvest": (False, True),
    "Does not replay properly": (False, True),
    "Unchanged since the last harvest": (False, True),
}


def add_standard_reasons(session: Session, agency_id: int) -> None:
    session.add_all(
        Reason(agency_id=agency_id, name=name, for_targets=for_targets, for_harvests=for_harvests)
        for name, (for_targets, for_harvests) in STANDARD_REASONS.items()
    )


def reasons_for(session: Session, agency_id: int, *, targets: bool) -> Sequence[Reason]:
    """Those for rejecting a target, or else a harvest. Retired ones are left out."""
    applies = Reason.for_targets if targets else Reason.for_harvests
    query = select(Reason).where(Reason.agency_id == agency_id, Reason.active, applies)
    return session.scalars(query.order_by(Reason.name)).all()


def flags_of(session: Session, agency_id: int) -> Sequence[Flag]:
    return session.scalars(select(Flag).where(Flag.agency_id == agency_id).order_by(Flag.name)).all()
