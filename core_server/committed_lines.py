"""Log lines about a change, which are written only if its transaction commits."""

import logging

from sqlalchemy import event
from sqlalchemy.orm import Session, SessionTransaction

_LINES = "lines to log"


def log_on_commit(
    session: Session, log: logging.Logger, level: int, harvest: int | None, message: str
) -> None:
    if log.isEnabledFor(level):
        within = session.get_nested_transaction()
        session.info.setdefault(_LINES, []).append((within, log, level, harvest, message))


@event.listens_for(Session, "after_commit")
def _write(session: Session) -> None:
    if not session.in_nested_transaction():
        for _, log, level, harvest, message in session.info.pop(_LINES, ()):
            log.log(level, "%s", message, extra={"harvest": harvest})


@event.listens_for(Session, "after_soft_rollback")
def _drop(session: Session, undone: SessionTransaction) -> None:
    if (lines := session.info.pop(_LINES, None)) and undone.parent:
        session.info[_LINES] = [line for line in lines if line[0] is not undone]
