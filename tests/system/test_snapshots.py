"""A two-step snapshot of 1,000 domains through the real services, with an agent that never comes back."""

import io
import json
import random
import subprocess
import threading
from collections import Counter
from contextlib import closing
from datetime import timedelta

import pytest
import requests
from selectolax.lexbor import LexborHTMLParser
from sqlalchemy import select, update
from warcio import ArchiveIterator

from core_server.accounts.services import ADMIN, actor_for, find_user
from core_server.agents.models import Agent
from core_server.authorisations.recording import create_authorisation
from core_server.columns import now
from core_server.database import Database
from core_server.domains.adding import insert_domains
from core_server.snapshots.models import DomainHarvest, SnapshotJob
from harvestry_common.urls import host_of
from tests.curator import text_of
from tests.sites import Site, closed_port, response
from tests.system.services import HARVESTRY, secret_of
from tests.waiting import eventually

NAMES = [f"site{number:04}.test" for number in range(1000)]
LARGE, GONE = set(NAMES[3::25]), set(NAMES[7::50])
STALLING = NAMES[150]
LARGE_PAGES, FIRST_LIMIT = 6, 3
AGENTS = ("one", "two", "three")


class Country(Site):
    """Every domain is a chain of pages of its own, on this one server."""

    def __init__(self):
        super().__init__()
        self.stalled, self.released = threading.Event(), threading.Event()

    def _serve(self, request):
        name, number = request.headers["Host"].partition(":")[0], request.path[1:] or "0"
        self.requests.append((request.path, request.headers))
        if name == STALLING and not self.released.is_set():
            self.stalled.set()
            self.released.wait(120)
        request.close_connection = False
        if not number.isdecimal():
            return request.wfile.write(response("Not here", status=404))
        more = (
            f'<a href="/{int(number) + 1}">Next</a>'
            if name in LARGE and int(number) + 1 < LARGE_PAGES
            else ""
        )
        noise = random.Random(f"{name}{number}").randbytes(600).hex()
        body = f'<title>Page {number} of {name}</title>{more}<a href="http://unlisted.test/">More</a>{noise}'
        return request.wfile.write(response(body))


def set_up(services, country):
    services.ports["three"] = services.ports["two"] + 1
    services.settings["three"] = services.settings["one"] | {"name": "three", "secret": secret_of("three")}
    services.settings["core"]["agent_secrets"]["three"] = secret_of("three")
    services.settings["core"]["silent_seconds"] = 15
    for name in AGENTS:
        services.settings[name] |= {"hosts": {"*.test": "127.0.0.1"}, "snapshot_slots": 1}
    services.start("core", "store", *AGENTS)
    database, closed = Database(f"sqlite:///{services.folder}/core/core.sqlite"), closed_port()
    with database.writing() as session:
        admin = actor_for(find_user(session, ADMIN))
        act = {
            "title": "Legal deposit",
            "agent_name": "Parliament",
            "evidence": "The act",
            "status": "approved",
        }
        create_authorisation(session, admin, admin.agency_id, act | {"patterns": ["*.test"]})
        seeds = {name: f"http://{name}:{closed if name in GONE else country.port}/" for name in NAMES}
        insert_domains(session, admin.agency_id, seeds)
    return database


def accounts(database, step):
    with database.reading() as session:
        rows = session.scalars(select(DomainHarvest).where(DomainHarvest.step_id == step))
        return sorted((row.domain.name, row.reason, row.documents) for row in rows)


def harvests_of(database, step):
    with database.reading() as session:
        jobs = session.scalars(select(SnapshotJob).where(SnapshotJob.step_id == step))
        return {
            job.harvest_id: [each.agent.name for each in job.harvest.attempts] for job in jobs if job.harvest
        }


def pages_in(warcs):
    """How often each page is there, by domain, path and kind of record."""
    return Counter(
        (host_of(url), url.split("/", 3)[3], record.rec_type)
        for warc in warcs
        for record in ArchiveIterator(io.BytesIO(warc), check_digests="raise")
        if record.rec_type in ("response", "revisit") and record.http_headers.get_statuscode() == "200"
        if (url := record.rec_headers["WARC-Target-URI"])
    )


@pytest.mark.timeout(900)
def test_two_steps_over_three_agents_account_for_every_domain_once_though_one_agent_is_lost(services):
    def command(*arguments):
        whole = [*HARVESTRY, "snapshot", *arguments, "--config", services.folder / "core.toml"]
        done = subprocess.run(whole, capture_output=True, text=True, timeout=120, check=False)
        assert done.returncode == 0, done.stderr
        return done

    def wait_until(state):
        def situation():
            return text_of(curator.get("/snapshots/1"), "#situation")

        eventually(lambda: situation().startswith(state), seconds=400, every=0.7, showing=situation)

    def has_moved_on_from(victim):
        """Its silence is aged, so that no live agent on a loaded machine is taken for gone."""
        with database.writing() as session:
            long_ago = now() - timedelta(hours=2)
            session.execute(update(Agent).where(Agent.name == victim).values(heard_at=long_ago))
        return harvests_of(database, 1)[2][-1] != victim

    def warcs_of(step):
        files = (curator.files(harvest) for harvest in harvests_of(database, step))
        return [content for each in files for name, content in each.items() if name.startswith("warcs/")]

    def expected(name):
        if name in GONE:
            return name, "unreachable", 0
        return (name, "document_limit", FIRST_LIMIT) if name in LARGE else (name, "complete", 1)

    with Country() as country, closing(set_up(services, country)) as database:
        curator = services.curator()
        eventually(lambda: all(name in text_of(curator.get("/agents")) for name in AGENTS))
        limits = ("--max-documents", str(FIRST_LIMIT), "--max-job-domains", "125")
        settings = ("--set", "politeness=none", "--set", "retries=0", "--set", "timeout=120")
        planned = command("create", "All of .test", *limits, *settings)
        assert "1,000 domains in 8 jobs" in planned.stderr
        assert " free." in planned.stderr
        command("start", planned.stdout.strip())

        assert country.stalled.wait(120)
        victim = harvests_of(database, 1)[2][-1]
        services.kill(victim)
        country.released.set()
        eventually(lambda: has_moved_on_from(victim), seconds=200)
        wait_until("Harvested")

        assert accounts(database, 1) == list(map(expected, NAMES))
        agents = harvests_of(database, 1)
        assert victim in agents[2][:-1]
        assert {name for each in agents.values() for name in each} == set(AGENTS)
        paths = ["", *map(str, range(1, LARGE_PAGES))]
        assert pages_in(warcs_of(1)) == {
            (name, path, "response"): 1
            for name, _, documents in map(expected, NAMES)
            for path in paths[:documents]
        }

        command("next-step", "1", "--max-documents", "100")
        curator.press("/snapshots/1/start")
        wait_until("Harvested")

        assert accounts(database, 2) == [(name, "complete", LARGE_PAGES) for name in sorted(LARGE)]
        assert pages_in(warcs_of(2)) == {
            (name, path, "revisit" if place < FIRST_LIMIT else "response"): 1
            for name in LARGE
            for place, path in enumerate(paths)
        }
        first, second = json.loads(command("status", "1", "--json").stdout)["steps"]
        assert first["reasons"] == {"complete": 940, "document_limit": 40, "unreachable": 20}
        assert (first["documents"], second["documents"]) == (940 + 40 * FIRST_LIMIT, 40 * LARGE_PAGES)
        assert second["saved"] > 0

    assert "unlisted.test" in text_of(curator.get("/snapshots/1/found"))
    tray = text_of(curator.get("/tray"))
    assert ("Review the snapshot" in tray, "Review harvest" in tray) == (True, False)
    found = LexborHTMLParser(curator.get("/snapshots/1/domains", params={"q": NAMES[3]}).text)
    replay = LexborHTMLParser(curator.get(found.css("td a.button")[-1].attributes["href"]).text)
    frame = replay.css_first("iframe").attributes["src"].replace("/http:", "mp_/http:")
    assert f"Page 0 of {NAMES[3]}" in requests.get(frame, timeout=60).text

    curator.press("/snapshots/1/endorse")
    wait_until("Endorsed")
    curator.press("/snapshots/1/archive")
    wait_until("Archived")
    assert len(list(services.folder.glob("archive/*/bagit.txt"))) == 9
