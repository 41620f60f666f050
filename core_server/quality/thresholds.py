"""Each agency's limits for the indicators."""

from dataclasses import asdict, fields

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.accounts.locking import lock_agency
from core_server.audit.editing import amend
from core_server.authority import Actor, InAgency, Privilege
from core_server.quality.indicator import Limits
from core_server.quality.installed import installed_as
from core_server.quality.models import Threshold
from harvestry_common.errors import Invalid

LARGEST = 1e15


def thresholds_of(session: Session, agency_id: int) -> dict[str, Threshold]:
    return {each.name: each for each in session.scalars(select(Threshold).filter_by(agency_id=agency_id))}


def limits_in(threshold: Threshold | None, otherwise: Limits) -> Limits:
    if threshold is None:
        return otherwise
    return Limits(**{each.name: getattr(threshold, each.name) for each in fields(Limits)})


def set_limits(
    session: Session,
    actor: Actor,
    agency_id: int,
    name: str,
    limits: Limits | None,
    revision: int | None = None,
) -> None:
    """None restores the indicator's own. Assessments that have been made stay as they are."""
    actor.require(Privilege.MANAGE_INDICATORS, over=InAgency(agency_id))
    indicator = installed_as(name)
    _check(limits or indicator.limits)
    lock_agency(session, agency_id)
    threshold = thresholds_of(session, agency_id).get(name)
    if threshold is None:
        threshold = Threshold(agency_id=agency_id, name=name, **asdict(indicator.limits))
        session.add(threshold)
        session.flush()
    message = f"{'Changed' if limits else 'Restored'} the thresholds of “{indicator.label}”."
    amend(session, actor, threshold, asdict(limits or indicator.limits), message, revision=revision)


def _check(limits: Limits) -> None:
    for name in ("lowest", "highest", "fall", "rise"):
        value = getattr(limits, name)
        if value is not None and not 0 <= value <= (100 if name == "fall" else LARGEST):
            most = "100" if name == "fall" else f"{LARGEST:,.0f}"
            raise Invalid(f"Give a number from 0 to {most}, or leave it empty for no limit.", field=name)
    if limits.lowest is not None and limits.highest is not None and limits.lowest > limits.highest:
        raise Invalid("The highest is below the lowest, so no harvest could pass. Raise it.", field="highest")
