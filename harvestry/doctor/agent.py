"""An agent's machine and programs, and what the agent calls."""

import hashlib
import os
import ssl
import subprocess
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from urllib.parse import urlsplit

from harvest_agent.heritrix.program import HOME_VARIABLE, RunningEngine, find_home, find_java, version_in
from harvest_agent.monitor import open_monitor
from harvest_agent.rendering.installed import find_browser
from harvest_agent.settings import AgentSettings
from harvestry.doctor import disks, peers
from harvestry.doctor.certificates import CONNECT_SECONDS
from harvestry.doctor.configs import Host
from harvestry.doctor.findings import Area, Check, Finding, Findings, Level, clock, ok, problem, told
from harvestry_common.errors import Unavailable
from wsdl.client import connect
from wsdl.coordinator import COORDINATOR

_GET_BROWSER = "Install Chromium and harvestry[browser], and name the program in the setting browser."


def checks(settings: AgentSettings, host: Host) -> Iterator[Check]:
    yield disks.folder_check("agent", settings.folder, settings.min_free)
    if host.is_whole or host.is_alone:
        look, remedy = partial(_core, settings, host), host.start if host.is_whole else peers.START
        yield from peers.calling("core", settings.core_url, settings.tls_authority, look, remedy)
    if proxy := settings.outbound_proxy():
        yield Check(Area.SERVICES, "outbound proxy", partial(peers.listens_at, proxy.url), peers.START)
    yield Check(Area.PROGRAMS, "Chromium", partial(_browser, settings), _GET_BROWSER, _if_named(settings))
    yield Check(Area.PROGRAMS, "Heritrix", partial(_heritrix, settings), "Check the settings heritrix_*.")
    yield Check(Area.PROGRAMS, "monitor", partial(_monitor, settings), 'Mend it, or set monitor = "psutil".')


def _core(settings: AgentSettings, host: Host) -> Findings:
    url, authority = settings.core_url, settings.tls_authority
    secret = settings.secret.get_secret_value()
    core = connect(
        COORDINATOR, url, settings.name, secret, authority=authority, installation=settings.installation
    )
    # First, so that getting ready to call does not blur the clock.
    core.describe_core()
    asked = datetime.now(UTC)
    about = core.describe_core()
    yield clock(about.clock, asked)
    yield peers.accepted(url, about.version)
    if host.is_alone:
        remedy = f"The agent delivers to the core's store_url. {peers.START}"
        look = partial(peers.health, about.store_url, authority)
        yield from peers.calling("store", about.store_url, authority, look, remedy)


def _if_named(settings: AgentSettings) -> Level:
    return Level.WARNING if settings.browser == "auto" else Level.PROBLEM


def _browser(settings: AgentSettings) -> Findings:
    found = find_browser(settings.browser)
    if settings.browser == "off":
        yield ok("It is switched off.")
    elif not found.program and settings.browser == "auto":
        yield ok("There is none, so this agent renders no pages. It is optional.", found.trouble)
    elif not found.program:
        yield problem(found.trouble, _GET_BROWSER)
    elif (done := subprocess.run([found.program, "--version"], capture_output=True, check=False)).returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())[-200:] or f"status {done.returncode}"
        yield Finding(_if_named(settings), f"{found.program} does not run ({said}).", "Install it again.")
    else:
        yield ok(f"{found.program} runs: {done.stdout.decode(errors='replace').strip()[:100]}.")


def _heritrix(settings: AgentSettings) -> Findings:
    setup = settings.heritrix_setup()
    if setup.running:
        yield _running(setup.running)
        return
    is_wanted = bool(setup.home or os.environ.get(HOME_VARIABLE))
    try:
        home = find_home(setup.home)
    except Unavailable as error:
        finding = told(Level.PROBLEM, str(error), "")
        yield finding if is_wanted else ok(f"{finding.message} It is optional.", finding.remedy)
        return
    yield ok(f"Heritrix {version_in(home)} is in {home}.")
    try:
        java = ok(f"{find_java()} runs, and is new enough.")
    except Unavailable as error:
        java = told(Level.PROBLEM if is_wanted else Level.WARNING, str(error), "")
    yield java.about(Area.PROGRAMS, "Java")


def _running(engine: RunningEngine) -> Finding:
    parts = urlsplit(engine.url)
    try:
        shown = ssl.get_server_certificate((parts.hostname or "", parts.port or 443), timeout=CONNECT_SECONDS)
    except OSError as error:
        return problem(f"{engine.url} does not answer ({error.strerror or error}).", "Start that Heritrix.")
    if (found := hashlib.sha256(ssl.PEM_cert_to_DER_cert(shown)).hexdigest()) != engine.fingerprint:
        return problem(
            f"{engine.url} shows another certificate, whose SHA-256 is {found}.",
            "If Heritrix printed that one as it started, set heritrix_fingerprint to it.",
        )
    return ok(f"{engine.url} answers, with the right certificate.")


def _monitor(settings: AgentSettings) -> Findings:
    yield ok(
        f"The monitor {settings.monitor} has what it needs." if open_monitor(settings) else "None is set."
    )
