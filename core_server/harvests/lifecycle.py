"""A harvest's lifecycle as a table. The guard, the buttons and the manual all read it."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum

from core_server.authority import Privilege


class State(StrEnum):
    SCHEDULED = "scheduled"
    QUEUED = "queued"
    RUNNING = "running"
    PAUSED = "paused"
    STOPPING = "stopping"
    HARVESTED = "harvested"
    ENDORSED = "endorsed"
    ARCHIVING = "archiving"
    ARCHIVED = "archived"
    TESTED = "tested"
    REJECTED = "rejected"
    ABORTED = "aborted"
    SKIPPED = "skipped"
    FAILED = "failed"


class Priority(IntEnum):
    HIGH = 0
    NORMAL = 100
    LOW = 1000


class Action(StrEnum):
    QUEUE = "queue"
    SKIP = "skip"
    LAUNCH = "launch"
    START = "start"
    PAUSE = "pause"
    RESUME = "resume"
    STOP = "stop"
    ABORT = "abort"
    MOVE = "move"
    GIVE_UP = "give_up"
    END_CRAWL = "end_crawl"
    DELIVER = "deliver"
    END_TEST = "end_test"
    FAIL = "fail"
    RETRY = "retry"
    ENDORSE = "endorse"
    UNENDORSE = "unendorse"
    REJECT = "reject"
    ARCHIVE = "archive"
    WITHDRAW = "withdraw"
    TAKE_RECEIPT = "take_receipt"


@dataclass(frozen=True)
class Transition:
    sources: tuple[State, ...]
    target: State
    privilege: Privilege | None = None
    """None when only the system does it."""


NOT_STARTED = (State.SCHEDULED, State.QUEUED)
ON_AN_AGENT = (State.RUNNING, State.PAUSED, State.STOPPING)
IN_PROGRESS = (State.QUEUED, *ON_AN_AGENT, State.ARCHIVING)
CLOSED = (State.ARCHIVED, State.TESTED, State.REJECTED, State.ABORTED, State.SKIPPED)
BARRED_BY_A_HOLD = (Action.LAUNCH, Action.RESUME, Action.RETRY, Action.ENDORSE, Action.ARCHIVE)
_MANAGE = Privilege.MANAGE_HARVESTS

LIFECYCLE = {
    Action.QUEUE: Transition((State.SCHEDULED,), State.QUEUED),
    Action.SKIP: Transition(NOT_STARTED, State.SKIPPED),
    Action.LAUNCH: Transition(NOT_STARTED, State.QUEUED, Privilege.LAUNCH_HARVEST),
    Action.START: Transition((State.QUEUED,), State.RUNNING),
    Action.PAUSE: Transition((State.RUNNING,), State.PAUSED, _MANAGE),
    Action.RESUME: Transition((State.PAUSED,), State.RUNNING, _MANAGE),
    Action.STOP: Transition((State.RUNNING, State.PAUSED), State.STOPPING, _MANAGE),
    Action.ABORT: Transition((State.QUEUED, State.RUNNING, State.PAUSED), State.ABORTED, _MANAGE),
    Action.MOVE: Transition(ON_AN_AGENT, State.QUEUED, _MANAGE),
    Action.GIVE_UP: Transition(ON_AN_AGENT, State.STOPPING, _MANAGE),
    Action.END_CRAWL: Transition(ON_AN_AGENT, State.STOPPING),
    Action.DELIVER: Transition((State.STOPPING,), State.HARVESTED),
    Action.END_TEST: Transition((State.STOPPING,), State.TESTED),
    Action.FAIL: Transition((State.STOPPING,), State.FAILED),
    Action.RETRY: Transition((State.FAILED,), State.QUEUED, _MANAGE),
    Action.ENDORSE: Transition((State.HARVESTED, State.FAILED), State.ENDORSED, Privilege.ENDORSE_HARVEST),
    Action.UNENDORSE: Transition((State.ENDORSED,), State.HARVESTED, Privilege.UNENDORSE_HARVEST),
    Action.REJECT: Transition((State.HARVESTED, State.FAILED), State.REJECTED, Privilege.ENDORSE_HARVEST),
    Action.ARCHIVE: Transition((State.ENDORSED,), State.ARCHIVING, Privilege.ARCHIVE_HARVEST),
    Action.WITHDRAW: Transition((State.ARCHIVING,), State.ENDORSED, Privilege.ARCHIVE_HARVEST),
    Action.TAKE_RECEIPT: Transition((State.ARCHIVING,), State.ARCHIVED),
}
