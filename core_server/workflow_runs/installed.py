"""Running the robots that are installed as plug-ins."""

import logging
import time
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import entry_points

from sqlalchemy import update

from core_server.authority import Actor
from core_server.columns import now
from core_server.core import Core
from core_server.database import fetch
from core_server.harvests.models import Result
from core_server.harvests.workflows import tell_of_failure
from core_server.review.api import open_review
from core_server.review.plug_ins import in_own_thread
from core_server.workflow.models import Step, StepStatus
from core_server.workflow.robots import LEASE, Assignment, Completed, work_once
from core_server.workflow_plans.names import defined_names
from core_server.workflow_plans.plans import Doer
from core_server.workflow_runs.robot import GROUP, WorkflowRobot
from harvestry_common.errors import HarvestryError, NotFound, Unavailable

PATIENCE_SECONDS = 1800
RENEWAL_SECONDS = LEASE.total_seconds() / 3

log = logging.getLogger(__name__)


def installed() -> dict[str, str]:
    """Each robot's description, by name."""
    found = {}
    for name in sorted(entry_points(group=GROUP).names):
        try:
            found[name] = str(_load(name).description)
        except (HarvestryError, AttributeError) as error:
            found[name] = str(error)
    return found


def _load(name: str) -> WorkflowRobot:
    points = entry_points(group=GROUP)
    if name not in points.names:
        raise NotFound(f"The robot “{name}” is not installed on this core. Install it, or skip the step.")
    try:
        found = points[name].load()
        robot: WorkflowRobot = found() if isinstance(found, type) else found
    except (Exception, SystemExit) as error:
        log.exception("The robot %s cannot be loaded.", name)
        raise HarvestryError(f"The robot “{name}” cannot be loaded ({error!r}).") from None
    return robot


@dataclass(frozen=True)
class InstalledRobots:
    core: Core

    def turn(self) -> bool:
        with self.core.database.reading() as session:
            names = defined_names(session, Doer.INSTALLED)
        robots = dict.fromkeys(names, self._work)
        return bool(robots and work_once(self.core.database, robots, tell_of_failure))

    def _work(self, assignment: Assignment) -> Completed:
        name = assignment.name.partition(":")[2]
        with self.core.database.reading() as session:
            result = fetch(session, Result, assignment.subject)
            harvest_id, number, hold = result.harvest_id, result.number, result.harvest.hold
        if hold:
            raise Unavailable(f"The harvest is held: {hold}")
        robot = _load(name)
        review = open_review(self.core, Actor.system(f"The robot {name}"), harvest_id, number)
        answer = in_own_thread(lambda: str(robot.work(review) or ""), f"robot {name}")
        end = time.monotonic() + PATIENCE_SECONDS
        while not wait([answer], RENEWAL_SECONDS).done:
            if time.monotonic() >= end:
                raise HarvestryError("The robot took too long. Long work is for an outside robot.")
            # Giving up during an outage would have the step begun again beside the robot that is at work.
            with suppress(Unavailable):
                self._renew(assignment)
        if not isinstance(answer.exception(), Exception | None):
            raise HarvestryError("The robot tried to end the process.")
        return Completed(answer.result())

    def _renew(self, assignment: Assignment) -> None:
        held = update(Step).where(Step.id == assignment.step_id, Step.lease_token == assignment.lease_token)
        with self.core.database.writing() as session:
            session.execute(held.values(lease_until=now() + LEASE, status=StepStatus.RUNNING))
