"""How every part is, from the database and this core's own machine. No other service is called."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.agents.models import Agent
from core_server.agents.services import known_agents
from core_server.authority import Actor
from core_server.columns import now
from core_server.credentials.services import secrets_of
from core_server.fixity.overview import unmended_in_words
from core_server.settings import CoreSettings
from core_server.status.dependencies import archive_part, backup_part, database_part, mail_part, replica_parts
from core_server.status.models import STALE_AFTER, Reporter, ServiceReport
from core_server.status.parts import Health, Part, lack_of_space
from core_server.status.reports import SEES_STATUS, core_mark, core_name, core_status, status_in
from harvestry_common import wording
from harvestry_common.service_status import Disk, own_version

CLOCK_TOLERANCE_SECONDS = 60

_NOT_ASKED = "Nothing has been heard of it lately. A core's scheduler asks it every 20 seconds."


def overview(session: Session, actor: Actor, settings: CoreSettings) -> list[Part]:
    actor.require_everywhere(SEES_STATUS)
    rows = session.scalars(select(ServiceReport).order_by(ServiceReport.id))
    reports = {(each.kind, each.mark): each for each in rows}
    own_mark = core_mark(settings)
    own = _own_core(settings)
    assert own.started_at
    is_new = own.started_at > now() - STALE_AFTER
    parts = [own, _scheduler(own, reports.get((Reporter.SCHEDULER, own_mark)), is_new=is_new)]
    for (kind, mark), report in reports.items():
        if kind is Reporter.CORE and mark != own_mark:
            parts.append(other := _other_core(report))
            if other.is_up:
                theirs = reports.get((Reporter.SCHEDULER, mark))
                other.suffer(_other_store(theirs, settings))
                parts.append(_scheduler(other, theirs, is_new=False))
    own_report = reports.get((Reporter.CORE, own_mark))
    parts.append(database_part(session, writes_fail=not is_new and bool(own_report and own_report.is_stale)))
    parts.append(store := _store(reports.get((Reporter.STORE, "store")), settings))
    store.suffer(unmended_in_words(session))
    parts += (*_within(store), *replica_parts(session, store), archive_part(session, store))
    agents = known_agents(session)
    parts += [_agent(session, each, reports.get((Reporter.AGENT, each.name)), settings) for each in agents]
    if not agents:
        parts.append(
            none := Part(kind="agent", note="None has registered. Start one with `harvestry agent`.")
        )
        none.become(Health.UNUSED)
    return [*parts, mail_part(session, settings), backup_part(session)]


def _own_core(settings: CoreSettings) -> Part:
    """Read afresh, as its reports stop when the database's disk is full."""
    part = Part(kind="core", name=core_name(settings), note="It has served this page.")
    part.take_status(core_status(settings))
    part.suffer(lack_of_space(part.disk))
    return part


def _reported(kind: str, name: str, report: ServiceReport | None, path: str = "", version: str = "") -> Part:
    """A `version` that is known otherwise comes before the report's, which may be from before an upgrade."""
    part = Part(kind=kind, name=name, path=path, times={"Last heard": report.heard_at if report else None})
    part.take_status(status_in(report))
    part.version = version or part.version
    if report and report.heard_at and part.status:
        # A core stamps its own report, so its clock shows only by lying in the future.
        heard_at = min(report.heard_at, now()) if report.kind is Reporter.CORE else report.heard_at
        if (apart := abs((part.status.clock - heard_at).total_seconds())) > CLOCK_TOLERANCE_SECONDS:
            part.suffer(f"Its clock is {wording.duration(apart)} from the core's. Set both by NTP.")
    if part.version not in ("", own_version()):
        part.suffer(f"Its version is not this core's, {own_version()}. Upgrade the older one.")
    return part


def _other_core(report: ServiceReport) -> Part:
    part = _reported("core", report.name, report)
    if report.stopped:
        part.become(Health.DOWN, "It was stopped. If that is for good, forget it.", "Stopped")
    elif report.is_stale:
        why = "It has died, cannot reach the database, or has a clock that is behind. See its log."
        part.become(Health.DOWN, why, "Silent")
    part.suffer(lack_of_space(part.disk))
    part.report_id = None if part.is_up else report.id
    return part


def _other_store(scheduler: ServiceReport | None, settings: CoreSettings) -> str:
    """As when a trial's settings name the live database. Steps then fail on one of the two stores."""
    url = scheduler.content.get("store_url") if scheduler else None
    if url in (None, settings.store_url):
        return ""
    return (
        f"It uses the store at {url}, and this core the one at {settings.store_url}. Cores on one database "
        "must share a store, under one store_url. Correct or stop the wrong one, and retry failed steps."
    )


def _scheduler(core: Part, report: ServiceReport | None, *, is_new: bool) -> Part:
    part = Part(kind="scheduler", name=core.name, version=core.version)
    if report:
        part.started_at = datetime.fromisoformat(report.content["started_at"])
        part.times, part.duties = {"Last heard": report.heard_at}, report.content["duties"]
    if (report is None or report.is_stale) and is_new:
        part.become(Health.UNKNOWN, "It has yet to report itself.", "Starting")
    elif report is None or report.is_stale:
        part.become(Health.DOWN, "It no longer reports itself. See the warnings of its core.", "Silent")
    for feature, trouble in part.duties.items():
        part.suffer(trouble and f"{feature.replace('_', ' ').capitalize()}: {trouble}")
    return part


def _store(report: ServiceReport | None, settings: CoreSettings) -> Part:
    part = _reported("store", "", report, "/preservation")
    part.note = f"At {settings.store_url}."
    if report and report.trouble:
        part.become(Health.DOWN, f"{report.trouble} Agents keep their files until it is back.")
    elif report is None or report.is_stale:
        part.become(Health.UNKNOWN, _NOT_ASKED)
    taking = [each for each in part.status.disks if not lack_of_space(each)] if part.status else []
    if part.status and not any(each.takes_files for each in taking):
        part.suffer("None of its volumes takes files. Agents keep theirs until one does.")
    return part


def _within(store: Part) -> Iterator[Part]:
    replay = Part(kind="replay", version=store.version)
    parts = [replay]
    if store.status:
        if store.status.replay_trouble:
            replay.become(Health.DOWN, store.status.replay_trouble)
        parts += map(_volume, store.status.disks)
    for part in parts:
        if not store.is_up:
            part.become(Health.UNKNOWN)
        yield part


def _volume(disk: Disk) -> Part:
    part = Part(kind="volume", name=disk.name, disk=disk, note=f"At {disk.folder}.", path="/preservation")
    if disk.trouble and not disk.size:
        part.become(Health.DOWN, disk.trouble, "Not mounted")
    elif not disk.takes_files:
        part.label = "Read-only"
    elif lack_of_space(disk) and not disk.trouble:
        # The others take over, and the store says so if none can.
        part.label = "Full"
    part.suffer(disk.trouble)
    return part


def _agent(session: Session, agent: Agent, report: ServiceReport | None, settings: CoreSettings) -> Part:
    part = _reported("agent", agent.name, report, f"/agents/{agent.id}", agent.version)
    part.times = {"Last heard": agent.heard_at}
    if agent.drained_at:
        part.note = agent.drain_notice()
    if agent.revocation:
        part.become(Health.DOWN, f"{agent.revocation} Issue it a new one, or forget the agent.", "Revoked")
    elif secrets_of(session, settings, agent.name).unreadable:
        why = "The core cannot decrypt its secret. Set previous_logins_secret to the old logins_secret."
        part.become(Health.DOWN, why, "Refused")
    elif agent.is_silent(settings.silence):
        answers = report and not report.trouble and not report.is_stale
        why = "It answers, but its heartbeats do not arrive." if answers else "Its heartbeats have stopped."
        part.become(Health.DOWN, f"{why} See its warnings.", "Silent")
    elif report and report.trouble:
        part.suffer(f"Its heartbeats arrive, but the core cannot call it. {report.trouble}")
    part.suffer(agent.waiting or lack_of_space(part.disk))
    part.suffer("It is short of memory, and takes no new harvests." if agent.short_of_memory else "")
    return part
