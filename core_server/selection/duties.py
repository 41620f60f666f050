"""What changes without anybody's act: a group's day comes, or a permission is granted or starts."""

from datetime import timedelta
from functools import partial

from sqlalchemy import select

from core_server.authorisations.models import Permission, PermissionStatus
from core_server.columns import now
from core_server.core import Core
from core_server.database import Database, fetch
from core_server.planning.services import plan_from_first_day
from core_server.selection.consequences import follow_through
from core_server.selection.group_states import judge
from core_server.selection.lifecycle import run_if_owed
from core_server.targets.gates import harvest_refusal
from core_server.targets.models import Seed, Target, TargetState
from core_server.workflow.duty import Duty


def duties(core: Core) -> list[Duty]:
    return [Duty(partial(follow_dates, core.database), 60), Duty(partial(run_owed, core.database), 30)]


def follow_dates(database: Database) -> None:
    # Some agency's today may be UTC's tomorrow.
    tomorrow = now().date() + timedelta(days=1)
    starting = (Target.state == TargetState.PENDING) & (Target.starts_on <= tomorrow)
    ending = (Target.state != TargetState.INACTIVE) & (Target.ends_on < tomorrow)
    with database.reading() as session:
        dated = session.scalars(select(Target).where(Target.is_group, starting | ending)).all()
        stale = [group.id for group in dated if judge(session, group)[0] is not group.state]
    for group_id in stale:
        with database.writing() as session:
            group = session.get(Target, group_id, with_for_update=True)
            # Another core may have been here since it was read.
            if group and judge(session, group)[0] is not group.state:
                was_pending = group.state is TargetState.PENDING
                follow_through(session, group)
                if was_pending and group.state is TargetState.ACTIVE:
                    plan_from_first_day(session, group)


def run_owed(database: Database) -> None:
    """Targets that were to run on approval, but were approved before their permissions were granted."""
    granted = Seed.permissions.any(Permission.status == PermissionStatus.APPROVED)
    owed = select(Target).where(
        Target.run_on_approval,
        Target.state == TargetState.APPROVED,
        ~Target.seeds.any(Seed.active & ~granted),
    )
    with database.reading() as session:
        ready = [target.id for target in session.scalars(owed).all() if not harvest_refusal(target)]
    for target_id in ready:
        with database.writing() as session:
            run_if_owed(session, fetch(session, Target, target_id, lock=True))
