"""Each trouble is told once as it begins, and once when it has been over for a while."""

from contextlib import suppress
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from core_server.authority import Privilege
from core_server.columns import now
from core_server.database import Database
from core_server.intray.telling import tell_all_who_may
from core_server.replication.models import Replica
from core_server.storage.models import StoreAlert
from harvestry_common import wording
from harvestry_common.errors import Unavailable
from wsdl.volumes import SpaceLevel, StoreSpace, Volumes

SETTLING = timedelta(minutes=10)
"""Work space comes and goes, and must not raise the same alert each time."""
REPLICA_PATIENCE = timedelta(minutes=15)
"""A replica's machine may be restarting."""

_LOW, _FULL, _VOLUME, _REPLICA = "low", "full", "volume ", "replica "


def watch_space(database: Database, store: Volumes) -> None:
    try:
        space = store.describe_space()
    except Unavailable:
        # The steps that wait for the store say that it is down.
        return
    with database.reading() as session:
        troubles = _troubles(space) | _replica_troubles(session)
        if {(it.trouble, it.calm_since) for it in _alerts(session)} == {(it, None) for it in troubles}:
            return
    # Another core may have raised the same alert just now.
    with suppress(IntegrityError), database.writing() as session:
        alerts = {alert.trouble: alert for alert in _alerts(session, lock=True)}
        for trouble, (title, body) in troubles.items():
            if alert := alerts.pop(trouble, None):
                alert.calm_since = None
                continue
            session.add(StoreAlert(trouble=trouble))
            if not (trouble == _LOW and _FULL in troubles):
                tell_keepers(session, title, body)
        is_over = [it for it in alerts.values() if it.calm_since and now() - it.calm_since >= SETTLING]
        for alert in alerts.values():
            alert.calm_since = alert.calm_since or now()
        for alert in is_over:
            session.delete(alert)
            if not (alert.trouble == _LOW and any(it.trouble == _FULL for it in is_over)):
                room = f"It has room for {wording.size(space.room)} more."
                tell_keepers(session, _ending(alert), "" if alert.trouble.startswith(_REPLICA) else room)


def _alerts(session: Session, *, lock: bool = False) -> list[StoreAlert]:
    query = select(StoreAlert).order_by(StoreAlert.id)
    return list(session.scalars(query.with_for_update() if lock else query))


def _troubles(space: StoreSpace) -> dict[str, tuple[str, str]]:
    """The title and text of each."""
    found = {
        _VOLUME + volume.name: (f"The store cannot use its volume {volume.name}", volume.message)
        for volume in space.volumes
        if volume.message
    }
    if space.volumes and space.volumes[0].message:
        # It takes no files, but not for want of space.
        return found
    if space.level is not SpaceLevel.ENOUGH:
        found[_LOW] = "The store is running out of space", space.message
    if space.level is SpaceLevel.FULL:
        found[_FULL] = "The store is full", space.message
    return found


def _replica_troubles(session: Session) -> dict[str, tuple[str, str]]:
    troubled = select(Replica).where(~Replica.retired, Replica.trouble_since <= now() - REPLICA_PATIENCE)
    return {
        _REPLICA + each.name: (
            f"The replica {each.name} {'is out of reach' if each.is_down else 'takes no files'}",
            f"{each.trouble} It gets no new results until that is put right, and then catches up by itself.",
        )
        for each in session.scalars(troubled.order_by(Replica.name))
    }


def _ending(alert: StoreAlert) -> str:
    if alert.trouble.startswith((_VOLUME, _REPLICA)):
        return f"The alert about the store's {alert.trouble} is over"
    return "The store takes files again" if alert.trouble == _FULL else "The store has enough room again"


def tell_keepers(session: Session, title: str, body: str) -> None:
    tell_all_who_may(session, Privilege.MANAGE_PRESERVATION, title, body, "/preservation")
