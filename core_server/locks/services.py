from contextlib import suppress

from sqlalchemy import insert, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from core_server.locks.models import NamedLock


def hold_lock(session: Session, name: str) -> None:
    """Until the transaction ends, against every core. Take it before looking whether the work is needed."""
    if session.get_bind().dialect.name == "sqlite":
        # It has one writer at a time.
        return
    held = select(NamedLock.name).where(NamedLock.name == name).with_for_update()
    if session.scalar(held) is None:
        with suppress(IntegrityError), session.begin_nested():
            session.execute(insert(NamedLock).values(name=name))
        session.execute(held)
