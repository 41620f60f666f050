"""A step whose work is a job in the store: start it, then ask about it by key."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from sqlalchemy.orm import Session

from core_server.workflow.robots import Assignment, Completed, Underway
from harvestry_common.errors import HarvestryError, NotFound, Unavailable
from wsdl.asset_store import AssetStore, JobStatus, StoreJob


def follow_job(
    store: AssetStore,
    assignment: Assignment,
    *,
    start: Callable[[], StoreJob],
    doing: str,
    record: Callable[[StoreJob, Session], None] = lambda job, session: None,
) -> Completed | Underway:
    job = None
    if assignment.underway:
        with suppress(NotFound):
            job = store.get_job(assignment.job_key)
    job = job or start()
    match job.status:
        case JobStatus.RUNNING:
            return Underway(doing)
        case JobStatus.DONE:
            return Completed(job.message, partial(record, job))
        case JobStatus.WAITING:
            raise Unavailable(job.message)
        case JobStatus.FAILED:
            raise HarvestryError(job.message)
