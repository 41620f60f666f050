"""Choosing the checks for this machine, and printing what they find."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from itertools import groupby

from core_server.settings import CoreSettings
from digital_asset_store.settings import StoreSettings
from harvest_agent.settings import AgentSettings
from harvestry.doctor import agent, certificates, core, disks, peers, store
from harvestry.doctor.configs import Host
from harvestry.doctor.findings import Area, Check, Finding, Level
from harvestry_common.wording import counted

FORMAT = 1


def checks_for(host: Host) -> Iterator[Check]:
    yield from host.checks
    for name, settings in host.services.items():
        if not host.is_whole:
            yield Check(Area.SERVICES, name, partial(peers.listens, settings.host, settings.port), host.start)
        yield from certificates.own(name, settings)
        if host.is_alone and settings.public_url:
            remedy = "If it is listening, check public_url, and any proxy in front of it."
            yield from peers.for_browsers(
                f"{name}'s public_url", settings.url, settings.tls_authority, remedy
            )
        match settings:
            case CoreSettings():
                yield from core.checks(settings, host)
            case StoreSettings():
                yield from store.checks(settings, host)
            case AgentSettings():
                yield from agent.checks(settings, host)
    if host.is_whole:
        yield Check(Area.DISKS, "floors", partial(disks.floors, host.services), disks.HANGS)
    if host.services:
        yield Check(Area.DISKS, "open files", disks.machine, disks.HANGS)


def worst(findings: list[Finding]) -> Level:
    return max((each.level for each in findings), key=list(Level).index, default=Level.OK)


def as_json(findings: list[Finding]) -> str:
    content = {"format": FORMAT, "level": worst(findings), "findings": [asdict(each) for each in findings]}
    return json.dumps(content, indent=1)


def as_text(findings: list[Finding]) -> str:
    lines = []
    for area, group in groupby(findings, lambda each: each.area):
        lines.append(str(area).capitalize())
        for each in group:
            level = each.level.upper() if each.level is Level.PROBLEM else each.level
            lines.append(f"  {level:<8} {each.subject}: {each.message}")
            if each.remedy:
                lines.append(f"  {'':<8} {'To add it' if each.level is Level.OK else 'Fix'}: {each.remedy}")
        lines.append("")
    count = Counter(each.level for each in findings)
    problems, warnings = counted(count[Level.PROBLEM], "problem"), counted(count[Level.WARNING], "warning")
    lines.append(f"{problems}, {warnings}, {count[Level.OK]} ok.")
    # Other machines chose some of these words.
    return "\n".join("".join(it if it.isprintable() else "?" for it in line) for line in lines)
