"""What an installed robot is. docs/interfaces/plug-ins.md describes how to write one."""

from typing import Protocol

from core_server.review.api import Review

GROUP = "harvestry.robots"


class WorkflowRobot(Protocol):
    description: str

    def work(self, review: Review) -> str:
        """Returns what it did. It may be run again on the same result, after a restart or a failure.

        Raise Unavailable to wait without spending an attempt. Any other error spends one of three.
        """
