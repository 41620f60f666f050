"""A harvest's lifecycle as a table. The guard, the buttons and the manual all read it."""

from dataclasses import dataclass
from enum import StrEnum

from core_server.authority import Privilege


class State(StrEnum):
    SCHEDULED = "scheduled"
    SKIPPED = "skipped"
    QUEUED = "queued"
    RUNNING = "running"
    PAUSED = "paused"
    STOPPING = "stopping"
    HARVESTED = "harvested"
    ENDORSED = "endorsed"
    ARCHIVING = "archiving"
    ARCHIVED = "archived"
    REJECTED = "rejected"
    ABORTED = "aborted"
    FAILED = "failed"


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
    END_CRAWL = "end_crawl"
    DELIVER = "deliver"
    FAIL = "fail"
    RETRY = "retry"
    ENDORSE = "endorse"
    UNENDORSE = "unendorse"
    REJECT = "reject"
    ARCHIVE = "archive"
    TAKE_RECEIPT = "take_receipt"


@dataclass(frozen=True)
class Transition:
    sources: tuple[State, ...]
    target: State
    privilege: Privilege | None = None
    """None when only the system does it."""


ON_AN_AGENT = (State.RUNNING, State.PAUSED, State.STOPPING)
IN_PROGRESS = (State.QUEUED, *ON_AN_AGENT, State.ARCHIVING)
_MANAGE = Privilege.MANAGE_HARVESTS

LIFECYCLE = {
    Action.QUEUE: Transition((State.SCHEDULED,), State.QUEUED),
    Action.SKIP: Transition((State.SCHEDULED, State.QUEUED), State.SKIPPED),
    Action.LAUNCH: Transition((State.SCHEDULED, State.QUEUED), State.QUEUED, Privilege.LAUNCH_HARVEST),
    Action.START: Transition((State.QUEUED,), State.RUNNING),
    Action.PAUSE: Transition((State.RUNNING,), State.PAUSED, _MANAGE),
    Action.RESUME: Transition((State.PAUSED,), State.RUNNING, _MANAGE),
    Action.STOP: Transition((State.RUNNING, State.PAUSED), State.STOPPING, _MANAGE),
    Action.ABORT: Transition((State.QUEUED, State.RUNNING, State.PAUSED), State.ABORTED, _MANAGE),
    Action.MOVE: Transition(ON_AN_AGENT, State.QUEUED, _MANAGE),
    Action.END_CRAWL: Transition(ON_AN_AGENT, State.STOPPING),
    Action.DELIVER: Transition((State.STOPPING,), State.HARVESTED),
    Action.FAIL: Transition((State.STOPPING,), State.FAILED),
    Action.RETRY: Transition((State.FAILED,), State.QUEUED, _MANAGE),
    Action.ENDORSE: Transition((State.HARVESTED, State.FAILED), State.ENDORSED, Privilege.ENDORSE_HARVEST),
    Action.UNENDORSE: Transition((State.ENDORSED,), State.HARVESTED, Privilege.UNENDORSE_HARVEST),
    Action.REJECT: Transition((State.HARVESTED, State.FAILED), State.REJECTED, Privilege.ENDORSE_HARVEST),
    Action.ARCHIVE: Transition((State.ENDORSED,), State.ARCHIVING, Privilege.ARCHIVE_HARVEST),
    Action.TAKE_RECEIPT: Transition((State.ARCHIVING,), State.ARCHIVED),
}
