"""The core's machine, and what the core calls."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from urllib.parse import urlsplit

from cryptography import x509
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from core_server.accounts.authenticators import KnowsUsers, has_directory, open_authenticator
from core_server.agents.services import known_agents
from core_server.backups.finding import last_good_backup, latest_backup
from core_server.columns import now
from core_server.credentials.services import secrets_of
from core_server.fixity.overview import unmended_in_words
from core_server.mail.services import mails_that_are
from core_server.mail.smtp import greet
from core_server.profiles.models import HarvestProfile
from core_server.settings import CoreSettings, MailSettings
from core_server.status.reports import CORES_FLOOR
from harvestry.doctor import certificates, database, disks, peers
from harvestry.doctor.configs import Host
from harvestry.doctor.findings import Area, Check, Finding, Findings, Level, clock, ok, problem, told, warning
from harvestry_common import wording
from harvestry_common.service_status import Disk, ServiceStatus
from wsdl.asset_store import ASSET_STORE
from wsdl.client import connect
from wsdl.harvest_agent import HARVEST_AGENT
from wsdl.volumes import SpaceLevel

BACKUP_DUE, BACKUP_OVERDUE = timedelta(days=2), timedelta(days=8)

_BACK_UP = "Run `harvestry backup DIR`, and have a timer run it every day."


def checks(settings: CoreSettings, host: Host) -> Iterator[Check]:
    yield database.check(settings, partial(_records, settings, host))
    yield disks.folder_check("core", settings.folder, CORES_FLOOR)
    start, authority = host.start if host.is_whole else peers.START, settings.tls_authority
    if host.is_whole or host.is_alone:
        yield from peers.calling(
            "store", settings.store_url, authority, partial(_store, settings, host), start
        )
        yield from peers.for_browsers("replay", settings.replay_url, authority, start)
        yield Check(Area.SERVICES, "replay", partial(_origins, settings), "Check replay_url.")
    if settings.readers_url:
        yield from peers.for_browsers("readers' site", settings.readers_url, authority, peers.START)
    if mail := settings.mail:
        remedy = "Check [mail] in the core's settings, and that the server is running."
        yield Check(Area.SERVICES, "mail", partial(_mail, settings, mail), remedy)
    if has_directory(settings):
        remedy = "Check [ldap] in the core's settings, and that the directory is running."
        yield Check(Area.SERVICES, "directory", partial(_directory, settings), remedy)


def _store(settings: CoreSettings, host: Host) -> Findings:
    store = connect(
        ASSET_STORE,
        settings.store_url,
        "core",
        settings.store_secret.get_secret_value(),
        authority=settings.tls_authority,
        installation=settings.installation,
    )
    # First, so that getting ready to call does not blur the clock.
    space = store.describe_space()
    asked = datetime.now(UTC)
    status = store.status()
    yield from _status(settings.store_url, status, asked)
    if status.replay_trouble:
        yield told(Level.PROBLEM, status.replay_trouble, "The store's log says why.").about(
            Area.SERVICES, "replay"
        )
    if host.is_whole:
        # The store's own checks look at the rest.
        return
    if space.level is SpaceLevel.ENOUGH:
        yield ok(f"It has room for {wording.size(space.room)} more.").about(Area.DISKS)
    else:
        level = Level.PROBLEM if space.level is SpaceLevel.FULL else Level.WARNING
        yield told(level, space.message, "Free some space there.").about(Area.DISKS)
    yield from (_disk(each).about(Area.DISKS) for each in status.disks if each.trouble)
    if status.archive_disk:
        yield _disk(status.archive_disk).about(Area.DISKS, "archive")
    for replica in store.describe_replicas(None).replicas:
        remedy = "Run `harvestry doctor` on the store's machine."
        verdict = (
            told(Level.PROBLEM, replica.trouble, remedy) if replica.trouble else ok("The store reaches it.")
        )
        yield verdict.about(Area.SERVICES, f"replica {replica.name}")


def _status(url: str, status: ServiceStatus, asked: datetime) -> Findings:
    yield clock(status.clock, asked)
    yield peers.accepted(url, status.version)


def _disk(disk: Disk) -> Finding:
    if disk.trouble:
        return told(Level.PROBLEM, disk.trouble, disks.HANGS)
    return disks.space(disk.folder, disk.free, disk.floor)


def _origins(settings: CoreSettings) -> Findings:
    def origin(url: str) -> tuple[str, str, int]:
        parts = urlsplit(url)
        return parts.scheme, parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)

    replay, core = origin(settings.replay_url), origin(settings.url)
    remedy = "Give replay_url a host name of its own."
    if replay in (core, origin(settings.readers_address)):
        yield problem(
            "It has the origin of the core's pages, which harvested scripts could then use.", remedy
        )
    elif replay[1] == core[1] and not certificates.is_local(core[1]):
        yield warning(
            "It differs from the core only by port, and browsers share cookies between ports.", remedy
        )
    else:
        yield ok("It has another origin than the core.")


def _mail(settings: CoreSettings, mail: MailSettings) -> Findings:
    if mail.security == "none" and not certificates.is_local(mail.host):
        what = "Mail and its password cross" if mail.username else "Mail crosses"
        remedy = 'Set mail.security to "starttls" or "tls".'
        yield warning(f"{what} the network to {mail.host} without TLS.", remedy).about(Area.CERTIFICATES)
    shown = greet(mail, settings.tls_authority)
    yield ok(f"{mail.host}:{mail.port} answers{', and takes the login' * bool(mail.username)}.")
    if shown:
        yield certificates.lifetime(x509.load_der_x509_certificate(shown)).about(Area.CERTIFICATES)


def _directory(settings: CoreSettings) -> Findings:
    directory = open_authenticator(settings)
    if isinstance(directory, KnowsUsers):
        # No password is tried, which could count against an account.
        directory.knows("admin")
        yield ok("It answers a search.")
    else:
        yield ok(f"The plug-in {settings.authenticator} takes its settings. It offers no way to try it.")


def _records(settings: CoreSettings, host: Host, session: Session) -> Findings:
    yield _backups(session).about(Area.SERVICES, "backups")
    if damage := unmended_in_words(session):
        yield told(Level.PROBLEM, damage, "").about(Area.DISKS, "fixity")
    if not settings.mail:
        waiting = session.scalar(select(func.count()).select_from(mails_that_are("waiting").subquery()))
        remedy = "Name a mail server under [mail] in the core's settings."
        held = warning(
            f"No server is set, and the outbox holds {wording.counted(waiting or 0, 'message')}.", remedy
        )
        yield (held if waiting else ok("No server is set, and no mail waits.")).about(Area.SERVICES, "mail")

    agents = known_agents(session)
    urls = {each.name: each.url for each in agents}
    own = getattr(local := host.services.get("agent"), "name", None)
    if local and own and not host.is_whole:
        urls.pop(own, None)
    elif local and own:
        urls[own] = local.url
    elif not agents:
        yield warning("No agent has registered.", "Start one.").about(Area.SERVICES, "agents")
    for name, url in urls.items():
        secrets, subject = secrets_of(session, settings, name), f"agent {name}"
        if secrets.revoked:
            yield ok("Its secret was revoked.").about(Area.SERVICES, subject)
        elif not secrets.in_use:
            remedy = "Check logins_secret and agent_secrets, or issue it again with `harvestry hosts`."
            yield problem("The core has no secret for it that it can read.", remedy).about(
                Area.SERVICES, subject
            )
        else:
            look = partial(_agent, settings, url, secrets.in_use, with_disk=name != own)
            remedy = host.start if name == own else f"{peers.START} If it is retired, forget it under Agents."
            yield from peers.calling(subject, url, settings.tls_authority, look, remedy)

    offered = {name for each in agents for name in each.harvesters}
    profiles = session.execute(
        select(HarvestProfile.name, HarvestProfile.settings).where(HarvestProfile.active)
    )
    lacking = {values.get("harvester", "builtin"): name for name, values in profiles}
    for harvester in sorted(lacking.keys() - offered) if agents else ():
        yield warning(
            f"The profile “{lacking[harvester]}” needs it, and no agent has it.",
            next((it.lacks[harvester] for it in agents if harvester in it.lacks), "Install it on an agent."),
        ).about(Area.PROGRAMS, f"harvester {harvester}")


def _agent(settings: CoreSettings, url: str, secret: str, *, with_disk: bool) -> Findings:
    agent = connect(
        HARVEST_AGENT,
        url,
        "core",
        secret,
        authority=settings.tls_authority,
        installation=settings.installation,
    )
    # First, so that getting ready to call does not blur the clock.
    agent.status()
    asked = datetime.now(UTC)
    status = agent.status()
    yield from _status(url, status, asked)
    yield from (_disk(each).about(Area.DISKS) for each in status.disks if with_disk)


def _backups(session: Session) -> Finding:
    good, latest = last_good_backup(session), latest_backup(session)
    if latest and latest.fault:
        return problem(
            f"The last backup failed: {latest.fault}", "Mend that, and run `harvestry backup` again."
        )
    if latest and latest.finished_at is None and not (latest.held_until and latest.held_until > now()):
        cut_short = f"The last backup, in {latest.place}, was cut short."
        if not good or now() - good.started_at <= BACKUP_OVERDUE:
            return warning(cut_short, "Run `harvestry backup` again. It continues.")
    if not good:
        return warning("No backup has been made.", _BACK_UP)
    age = now() - good.started_at
    words = f"The last good backup, in {good.place}, is {wording.duration(age.total_seconds())} old."
    if not good.with_store:
        full = last_good_backup(session, with_store=True)
        since = f" for {wording.duration((now() - full.started_at).total_seconds())}" if full else ""
        words += f" It has only the database, and none has had the store{since}."
    if age > BACKUP_DUE:
        return Finding(Level.PROBLEM if age > BACKUP_OVERDUE else Level.WARNING, words, _BACK_UP)
    return ok(words)
