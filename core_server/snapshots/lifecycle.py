"""A snapshot's lifecycle as a table. The guard and the buttons read it."""

from dataclasses import dataclass
from enum import StrEnum

from core_server.authority import Privilege


class SnapshotState(StrEnum):
    PLANNING = "planning"
    PLANNED = "planned"
    DISCARDING = "discarding"
    CANCELLED = "cancelled"
    RUNNING = "running"
    PAUSED = "paused"
    HELD = "held"
    STOPPING = "stopping"
    HARVESTED = "harvested"
    ENDORSING = "endorsing"
    ENDORSED = "endorsed"
    UNENDORSING = "unendorsing"
    ARCHIVING = "archiving"
    ARCHIVED = "archived"
    REJECTING = "rejecting"
    REJECTED = "rejected"


class SnapshotAction(StrEnum):
    END_PLANNING = "end_planning"
    DISCARD = "discard"
    CANCEL = "cancel"
    START = "start"
    PAUSE = "pause"
    HOLD = "hold"
    RESUME = "resume"
    STOP = "stop"
    END_STEP = "end_step"
    RESUBMIT = "resubmit"
    NEXT_STEP = "next_step"
    ENDORSE = "endorse"
    END_ENDORSING = "end_endorsing"
    UNENDORSE = "unendorse"
    REJECT = "reject"
    END_REJECTING = "end_rejecting"
    ARCHIVE = "archive"
    WITHDRAW = "withdraw"
    END_ARCHIVING = "end_archiving"


@dataclass(frozen=True)
class Transition:
    sources: tuple[SnapshotState, ...]
    target: SnapshotState
    privilege: Privilege | None = None
    """None when only the system does it."""


_S, _A = SnapshotState, SnapshotAction
_MANAGE = Privilege.MANAGE_SNAPSHOTS

SUSPENDED = (_S.PAUSED, _S.HELD)
CRAWLING = (_S.RUNNING, *SUSPENDED, _S.STOPPING)
RESUBMITTING = (_S.RUNNING, *SUSPENDED, _S.HARVESTED)
DECIDING = (_S.ENDORSING, _S.UNENDORSING, _S.ARCHIVING, _S.REJECTING)
AT_WORK = (_S.PLANNING, _S.DISCARDING, *CRAWLING, *DECIDING)
CLOSED = (_S.CANCELLED, _S.ARCHIVED, _S.REJECTED)
NEED_THE_PERMISSION = (_A.START, _A.RESUME, _A.RESUBMIT)
BARRED_BY_A_REFUSAL = (_A.ENDORSE, _A.ARCHIVE)
"""A permission that has merely run out still covers what was collected under it."""

LIFECYCLE = {
    _A.END_PLANNING: Transition((_S.PLANNING,), _S.PLANNED),
    _A.DISCARD: Transition((_S.PLANNING, _S.PLANNED), _S.DISCARDING, _MANAGE),
    _A.CANCEL: Transition((_S.DISCARDING,), _S.CANCELLED),
    _A.START: Transition((_S.PLANNED,), _S.RUNNING, _MANAGE),
    _A.PAUSE: Transition((_S.RUNNING,), _S.PAUSED, _MANAGE),
    _A.HOLD: Transition((_S.RUNNING,), _S.HELD),
    _A.RESUME: Transition(SUSPENDED, _S.RUNNING, _MANAGE),
    _A.STOP: Transition((_S.RUNNING, *SUSPENDED), _S.STOPPING, _MANAGE),
    _A.END_STEP: Transition((_S.RUNNING, _S.STOPPING, _S.DISCARDING, _S.UNENDORSING), _S.HARVESTED),
    _A.RESUBMIT: Transition((_S.HARVESTED,), _S.RUNNING, _MANAGE),
    _A.NEXT_STEP: Transition((_S.HARVESTED,), _S.PLANNING, _MANAGE),
    _A.ENDORSE: Transition((_S.HARVESTED,), _S.ENDORSING, Privilege.ENDORSE_HARVEST),
    _A.END_ENDORSING: Transition((_S.ENDORSING,), _S.ENDORSED),
    _A.UNENDORSE: Transition((_S.ENDORSING, _S.ENDORSED), _S.UNENDORSING, Privilege.UNENDORSE_HARVEST),
    _A.REJECT: Transition((_S.HARVESTED,), _S.REJECTING, Privilege.ENDORSE_HARVEST),
    _A.END_REJECTING: Transition((_S.REJECTING,), _S.REJECTED),
    _A.ARCHIVE: Transition((_S.ENDORSED,), _S.ARCHIVING, Privilege.ARCHIVE_HARVEST),
    _A.WITHDRAW: Transition((_S.ARCHIVING,), _S.ENDORSED, Privilege.ARCHIVE_HARVEST),
    _A.END_ARCHIVING: Transition((_S.ARCHIVING,), _S.ARCHIVED),
}
