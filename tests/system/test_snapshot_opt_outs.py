"""An opt-out reaches a snapshot's job in mid-crawl, whichever harvester runs it."""

import subprocess
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from sqlalchemy import select

from core_server.accounts.services import ADMIN, actor_for, find_user
from core_server.authorisations.recording import create_authorisation
from core_server.database import Database
from core_server.domains.adding import insert_domains
from core_server.domains.models import Domain
from core_server.domains.opt_outs import opt_out
from core_server.snapshots.models import DomainHarvest
from tests.curator import LOOK_SECONDS, text_of
from tests.sites import Site
from tests.system.services import HARVESTRY
from tests.waiting import eventually


def listed(database, seeds):
    with database.writing() as session:
        admin = actor_for(find_user(session, ADMIN))
        act = {"title": "Legal deposit", "agent_name": "Parliament", "evidence": "The act"}
        create_authorisation(
            session, admin, admin.agency_id, act | {"status": "approved", "patterns": ["*.test"]}
        )
        insert_domains(session, admin.agency_id, {urlsplit(seed).hostname: seed for seed in seeds})


@pytest.mark.parametrize("harvester", ["builtin", "heritrix"])
def test_a_domain_that_opts_out_is_asked_for_nothing_more(request, services, harvester):
    if harvester == "heritrix":
        request.getfixturevalue("heritrix")
    services.settings["one"] |= {"hosts": {"*.test": "127.0.0.1"}}
    services.start("core", "store", "one")
    curator = services.curator()

    def command(*arguments):
        whole = [*HARVESTRY, "snapshot", *arguments, "--config", services.folder / "core.toml"]
        subprocess.run(whole, capture_output=True, timeout=120, check=True)

    def situation():
        return text_of(curator.get("/snapshots/1"), "#situation")

    with Site() as site, closing(Database(f"sqlite:///{services.folder}/core/core.sqlite")) as database:
        site.page("/stays", links=["/slow"])
        site.page("/slow", links=["/third"], images=[site.url("/logo.png", host="leaves.test")])
        site.page("/third", links=["/fourth"])
        site.page("/leaves", links=["/held"])
        site.page("/held", links=["/private"])
        gates = site.gate("/slow"), site.gate("/held")
        listed(database, [site.url(f"/{name}", host=f"{name}.test") for name in ("stays", "leaves")])
        settings = ["politeness=none", "timeout=120", "sitemaps=no", f"harvester={harvester}"]
        command("create", "All", "--max-documents", "3", *(f"--set={each}" for each in settings))
        command("start", "1")
        assert all(gate.reached.wait(120) for gate in gates)

        with database.writing() as session:
            leaving = session.scalar(select(Domain.id).where(Domain.name == "leaves.test"))
            opt_out(session, actor_for(find_user(session, ADMIN)), leaving, "The owner asked")
        # The crawl says so itself, once it has cut off the request that was under way.
        eventually(lambda: any("/held" in log.read_text() for log in services.folder.rglob("left-out.log")))
        for gate in gates:
            gate.open()
        eventually(
            lambda: situation().startswith("Harvested"), seconds=200, every=LOOK_SECONDS, showing=situation
        )

        assert "/third" in site.requested_paths
        assert not {"/private", "/logo.png", "/fourth"} & set(site.requested_paths)
        assert {"heritrix" in headers["User-Agent"] for _, headers in site.requests} == {
            harvester == "heritrix"
        }
        with database.reading() as session:
            ended = {row.domain.name: row.reason for row in session.scalars(select(DomainHarvest))}
        assert ended == {"stays.test": "document_limit", "leaves.test": "opted_out"}
