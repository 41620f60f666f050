"""Work that was under way at the backup may have been finished since, so none of it is simply repeated."""

from dataclasses import dataclass

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from core_server.accounts.models import Agency
from core_server.agents.models import Agent
from core_server.audit.services import audit
from core_server.backups.models import Backup
from core_server.backups.places import Kept
from core_server.columns import now
from core_server.harvests.coordination import recover_jobs
from core_server.harvests.lifecycle import ON_AN_AGENT
from core_server.harvests.models import Harvest
from core_server.mail.models import SENDING
from core_server.recovery.holds import RESTORER, hold_unfinished
from core_server.snapshots.lifecycle import SnapshotAction, SnapshotState
from core_server.snapshots.models import Snapshot
from core_server.snapshots.services import steer_snapshot
from core_server.status.models import Reporter, ServiceReport
from core_server.workflow.models import OPEN, Step, StepStatus

RELEASING = "Under Harvests, list the Held, tick those to go on, and choose “Release after a restore”."


@dataclass(frozen=True)
class Resumed:
    interrupted: int
    held: int
    snapshots: int
    mails: int


def resume(session: Session, backup: Kept, place: str) -> Resumed | None:
    """None if that was done already."""
    manifest = backup.manifest
    row = session.get(Backup, manifest.id)
    if row and row.restored_at:
        return None
    row = row or Backup(id=manifest.id, place=place, with_store=False, started_at=manifest.started_at)
    row.finished_at, row.held_until, row.restored_at = manifest.started_at, None, now()
    session.add(row)
    when = f"{manifest.started_at:%Y-%m-%d at %H:%M} UTC"
    first = session.scalar(select(Agency).order_by(Agency.id).limit(1))
    audit(session, RESTORER, "restore", first, f"Restored the database from the backup of {when}.")

    # The cores of that day would show as silent. Each that starts reports itself anew.
    session.execute(delete(ServiceReport).where(ServiceReport.kind.in_((Reporter.CORE, Reporter.SCHEDULER))))

    on_agents = select(Harvest.id, Harvest.state).where(Harvest.state.in_(ON_AN_AGENT))
    before = set(session.execute(on_agents))
    # An agent has removed each file that the store took after the backup, so no crawl can be sealed whole.
    for agent in session.scalars(select(Agent).order_by(Agent.id).with_for_update()).all():
        recover_jobs(session, RESTORER, agent, "had it when the restored backup was taken")
    interrupted = len(before - set(session.execute(on_agents)))

    snapshots = _pause_snapshots(session)
    held = hold_unfinished(session, when)

    mails = session.scalars(select(Step).where(Step.name == SENDING, Step.status.in_(OPEN))).all()
    for step in mails:
        step.status, step.finished_at = StepStatus.EXCEPTION, now()
        step.message = f"The backup of {when} was restored. Retry this unless it was sent after that."
    return Resumed(interrupted, held, snapshots, len(mails))


def _pause_snapshots(session: Session) -> int:
    """Their jobs that were yet to begin are no harvests, and so cannot be held."""
    running = session.scalars(select(Snapshot.id).where(Snapshot.state == SnapshotState.RUNNING)).all()
    for number in sorted(running):
        steer_snapshot(session, RESTORER, number, SnapshotAction.PAUSE)
    return len(running)
