"""The parts that are no service of Harvestry's. They are judged by how its work with them goes."""

from datetime import datetime, timedelta
from pathlib import Path

from sqlalchemy import func, select, text
from sqlalchemy.orm import Session

from core_server.backups.finding import last_good_backup, latest_backup
from core_server.columns import now
from core_server.mail.models import SENDING, Mail
from core_server.mail.robots import NO_SERVER
from core_server.replication.models import Copy, CopyState, Replica
from core_server.settings import CoreSettings
from core_server.status.parts import Health, Part, lack_of_space
from core_server.status.reports import CORES_FLOOR
from core_server.workflow.models import OPEN, Step, StepStatus
from harvestry_common import wording
from harvestry_common.service_status import disk_at

DEPOSIT_PATIENCE = timedelta(hours=24)
BACKUP_PATIENCE = timedelta(days=8)

_DATABASES = {"sqlite": "SQLite", "postgresql": "PostgreSQL", "mariadb": "MariaDB", "mysql": "MySQL"}


def database_part(session: Session, *, writes_fail: bool) -> Part:
    connection = session.connection()
    dialect = connection.dialect
    name = "mariadb" if getattr(dialect, "is_mariadb", False) else dialect.name
    numbers = ".".join(map(str, (dialect.server_version_info or ())[:3]))
    part = Part(kind="database", version=f"{_DATABASES.get(name, name.capitalize())} {numbers}")
    if name == "sqlite":
        part.disk = disk_at("database", Path(connection.engine.url.database or "").parent, CORES_FLOOR)
    elif name == "postgresql":
        part.started_at = session.scalar(select(func.pg_postmaster_start_time()))
    elif name in ("mariadb", "mysql"):
        seconds = session.execute(text("SHOW GLOBAL STATUS LIKE 'Uptime'")).one()[1]
        part.started_at = now() - timedelta(seconds=int(seconds))
    if writes_fail:
        part.suffer("It can be read, but this core has not managed to write to it lately. See its warnings.")
    part.suffer(lack_of_space(part.disk))
    return part


def results_behind(session: Session, replica: str) -> int:
    behind = select(func.count()).where(Copy.replica == replica, Copy.state == CopyState.BEHIND)
    return session.scalar(behind) or 0


def replica_parts(session: Session, store: Part) -> list[Part]:
    parts = []
    for replica in session.scalars(select(Replica).where(~Replica.retired).order_by(Replica.name)):
        behind = results_behind(session, replica.name)
        note = f"It is {wording.counted(behind, 'result')} behind." if behind else "It is up to date."
        part = Part(kind="replica", name=replica.name, path="/preservation")
        part.note = note if behind or replica.enrolled else "What it lacks is being counted."
        if not store.is_up:
            part.become(Health.UNKNOWN)
        elif replica.trouble:
            part.times = {"In trouble since": replica.trouble_since}
            part.become(Health.DOWN if replica.is_down else Health.TROUBLED, replica.trouble)
        parts.append(part)
    return parts


def _steps(
    session: Session, name: str, *statuses: StepStatus, before: datetime | None = None
) -> tuple[int, str]:
    """How many there are, and what one of them says."""
    conditions = [Step.name == name, Step.status.in_(statuses)]
    if before:
        conditions.append(Step.started_at < before)
    count, first = session.execute(select(func.count(), func.min(Step.id)).where(*conditions)).one()
    return count, (session.scalar(select(Step.message).where(Step.id == first)) or "")[:500] if count else ""


def archive_part(session: Session, store: Part) -> Part:
    part = Part(kind="archive", path="/harvests?state=archiving")
    done = select(Step.finished_at).where(Step.status == StepStatus.COMPLETED, Step.name == "deposit")
    part.times = {"Last receipt": session.scalar(done.order_by(Step.not_before.desc()).limit(1))}
    underway, _ = _steps(session, "deposit", *OPEN)
    if store.status:
        part.disk = store.status.archive_disk
        adapter = store.status.archive_adapter
        part.note = f"At {part.disk.folder}." if part.disk else adapter and f"Through the adapter {adapter}."
    if underway:
        part.note = f"{part.note} {wording.counted(underway, 'deposit')} under way.".strip()
    if not store.is_up:
        part.become(Health.UNKNOWN)
    elif part.disk and part.disk.trouble:
        part.become(Health.DOWN, part.disk.trouble)
    part.suffer(lack_of_space(part.disk))
    failed, why = _steps(session, "deposit", StepStatus.EXCEPTION)
    part.suffer(f"{wording.counted(failed, 'deposit')} failed. {why}" if failed else "")
    late, why = _steps(session, "deposit", StepStatus.WAITING, before=now() - DEPOSIT_PATIENCE)
    part.suffer(f"{wording.counted(late, 'deposit')} began over a day ago. {why}" if late else "")
    if part.is_well and (why := _steps(session, "deposit", StepStatus.WAITING, before=now())[1]):
        part.note += f" {why}"
    return part


def mail_part(session: Session, settings: CoreSettings) -> Part:
    part = Part(kind="mail", path="/outbox")
    part.times = {"Last sent": session.scalar(select(func.max(Mail.sent_at)))}
    if settings.mail is None:
        waiting, _ = _steps(session, SENDING, *OPEN)
        part.become(Health.UNUSED)
        part.note = NO_SERVER + (
            f" The outbox holds {wording.counted(waiting, 'message')}." if waiting else ""
        )
        return part
    part.note = f"Through {settings.mail.host}:{settings.mail.port}."
    tried, why = _steps(session, SENDING, StepStatus.WAITING, before=now())
    part.suffer(f"{wording.counted(tried, 'message')} cannot be sent yet. {why}" if why else "")
    failed, why = _steps(session, SENDING, StepStatus.EXCEPTION)
    part.suffer(f"{wording.counted(failed, 'message')} failed. {why}" if failed else "")
    return part


def backup_part(session: Session) -> Part:
    good, latest = last_good_backup(session), latest_backup(session)
    part = Part(kind="backup", label="Recent", times={"Last good one": good.started_at if good else None})
    if latest is None:
        part.become(Health.UNUSED, label="None yet")
        part.note = "The operator makes one with `harvestry backup DIR`."
        return part
    if good:
        part.note = f"Of the database {'and the store' if good.with_store else 'alone'}, in {good.place}."
    if latest.fault:
        part.suffer(f"The latest failed. {latest.fault}")
    elif latest.finished_at is None and latest.held_until and latest.held_until > now():
        part.label = "Under way"
    elif latest.finished_at is None:
        part.suffer("The latest was cut short. Run `harvestry backup` again.")
    if good and good.started_at < now() - BACKUP_PATIENCE:
        part.suffer("The last good one is over a week old. Check whatever runs `harvestry backup`.")
    return part
