from datetime import datetime
from uuid import UUID

from sqlalchemy.orm import Session

from core_server.columns import now
from core_server.events.models import Event, EventKind


def record_event(
    session: Session,
    result: UUID,
    kind: EventKind,
    message: str,
    *,
    succeeded: bool = True,
    actor: str = "",
    file: str = "",
    replica: str = "",
    at: datetime | None = None,
) -> None:
    """In the transaction that records the work itself."""
    session.add(
        Event(
            result_id=result,
            kind=kind,
            succeeded=succeeded,
            message=message,
            actor=actor,
            file=file,
            replica=replica,
            made_at=at or now(),
        )
    )
