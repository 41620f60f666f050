"""Which of the system-wide controls are in force. scheduling/halting.py changes them."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.agents.models import Halt, Halted


def halts_in_force(session: Session) -> dict[Halted, Halt]:
    return {each.what: each for each in session.scalars(select(Halt).order_by(Halt.id))}


def halt_on_starting(session: Session) -> Halt | None:
    """What keeps every harvest in the queue, if anything does."""
    halts = halts_in_force(session)
    return halts.get(Halted.EVERYTHING) or halts.get(Halted.QUEUE)


def halt_on_fetching(session: Session) -> Halt | None:
    return halts_in_force(session).get(Halted.EVERYTHING)
