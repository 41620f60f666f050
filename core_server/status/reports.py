"""Keeping what services say of themselves. Each core reports itself, from its first process."""

import hashlib
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache

from pydantic import TypeAdapter
from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.columns import now
from core_server.core import Core
from core_server.database import Database, fetch
from core_server.settings import CoreSettings
from core_server.status.models import REPORT_SECONDS, Reporter, ServiceReport
from harvestry_common.errors import Conflict, Unavailable
from harvestry_common.service_status import ServiceStatus, disk_at, own_status

SEES_STATUS = Privilege.CONFIGURE_PARAMETERS
"""Over all agencies, as warnings may quote any agency's records."""
FORGET_AFTER = timedelta(days=30)
CORES_FLOOR = 50 * 10**6
LAST_WORD_SECONDS = 2

log = logging.getLogger(__name__)


@cache
def _adapter() -> TypeAdapter[ServiceStatus]:
    return TypeAdapter(ServiceStatus)


def core_name(settings: CoreSettings) -> str:
    everywhere_alike = settings.host in ("0.0.0.0", "::", "127.0.0.1", "::1", "localhost")
    return f"{socket.gethostname() if everywhere_alike else settings.host}:{settings.port}"


def core_mark(settings: CoreSettings) -> str:
    """Cores behind one proxy have the same address, but no two share a folder."""
    return hashlib.sha256(
        ascii((socket.gethostname(), core_name(settings), str(settings.folder.resolve()))).encode()
    ).hexdigest()[:32]


def core_status(settings: CoreSettings) -> ServiceStatus:
    return own_status(settings.folder, [disk_at("folder", settings.folder, CORES_FLOOR)], [])


@contextmanager
def changing_report(database: Database, kind: Reporter, mark: str, name: str) -> Iterator[ServiceReport]:
    # Another core may have made the same row just now, and knows as much.
    with suppress(IntegrityError), database.writing() as session:
        report = session.scalar(select(ServiceReport).filter_by(kind=kind, mark=mark).with_for_update())
        if report is None:
            session.add(report := ServiceReport(kind=kind, mark=mark))
        report.name = name
        yield report


def take_status(report: ServiceReport, status: ServiceStatus, heard_by: str) -> None:
    content = _adapter().dump_python(status, mode="json")
    report.warnings, report.content = content.pop("warnings"), content
    report.heard_at, report.heard_by, report.trouble, report.stopped = now(), heard_by, "", False


def status_in(report: ServiceReport | None) -> ServiceStatus | None:
    if report is None or not report.content:
        return None
    return _adapter().validate_python(report.content | {"warnings": report.warnings})


def report_core(core: Core, *, stopped: bool = False) -> None:
    settings = core.settings
    status, mark = core_status(settings), core_mark(settings)
    with changing_report(core.database, Reporter.CORE, mark, core_name(settings)) as report:
        take_status(report, status, mark)
        report.stopped = stopped


@contextmanager
def reporting_itself(core: Core) -> Iterator[None]:
    ending = threading.Event()

    def keep_reporting() -> None:
        while True:
            is_last = ending.is_set()
            try:
                report_core(core, stopped=is_last)
            except Exception as error:
                log.warning(
                    "The core cannot report itself. %s", error, exc_info=not isinstance(error, Unavailable)
                )
            if is_last:
                return
            ending.wait(REPORT_SECONDS)

    thread = threading.Thread(target=keep_reporting, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ending.set()
        thread.join(LAST_WORD_SECONDS)


def forget_core(session: Session, actor: Actor, report_id: int) -> str:
    """Returns its name. It is listed again if it ever starts."""
    actor.require_everywhere(SEES_STATUS)
    report = fetch(session, ServiceReport, report_id, lock=True)
    if report.kind is not Reporter.CORE or not (report.stopped or report.is_stale):
        raise Conflict("Only a core that has stopped or fallen silent can be forgotten.")
    audit(session, actor, "forget", report, f"Forgot the core {report.name}.")
    its_own = ServiceReport.kind.in_((Reporter.CORE, Reporter.SCHEDULER)), ServiceReport.mark == report.mark
    name = report.name
    session.execute(delete(ServiceReport).where(*its_own))
    return name


def forget_the_long_gone(database: Database) -> None:
    with database.writing() as session:
        session.execute(delete(ServiceReport).where(ServiceReport.heard_at < now() - FORGET_AFTER))
