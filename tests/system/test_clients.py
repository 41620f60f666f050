"""Other people's clients, unmodified, against real processes."""

import hashlib
import os
import random
import shutil
import subprocess
from contextlib import closing
from pathlib import Path
from uuid import uuid4

import pytest
import zeep

from core_server.accounts.services import ADMIN, actor_for, find_user
from core_server.accounts.tokens import make_token
from core_server.database import Database
from core_server.profiles.choosing import default_profile
from tests.curator import LOOK_SECONDS
from tests.peers import run_client
from tests.sites import Site
from tests.system.services import Services
from tests.waiting import eventually

JAVA_EXAMPLE = Path(__file__).parents[2] / "examples/java/harvest-site"
MORE_THAN_THE_HEAP = 66 * 2**20
SHORT_LIVED = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
"""Three JVMs each run for seconds, so optimising would cost more than it saves."""


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    with closing(Services(tmp_path_factory.mktemp("clients"))) as services:
        url = f"sqlite:///{services.folder}/core.sqlite"
        services.settings["core"]["database"] = url
        services.start("core", "store", "one")
        with closing(Database(url)) as database, database.writing() as session:
            services.token = make_token(session, actor_for(find_user(session, ADMIN)), "clients")
            standard = default_profile(session, 1)
            standard.settings = standard.settings | {"politeness": "none", "render": False}
        yield services


def test_zeep_harvests_and_archives_from_the_wsdl_alone_and_wasapi_gives_the_same_file(system, tmp_path):
    client = zeep.Client(f"{system.urls['core']}/services/curator?wsdl")
    client.transport.session.auth = (ADMIN, system.token)
    client.transport.session.trust_env = False
    soap = client.service

    with Site() as site:
        site.file("/", b"<p>Kia ora</p>", content_type="text/html")
        permission = soap.create_authorisation(uuid4(), {"patterns": [site.url("/")], "agent_name": "Owner"})
        soap.decide_permission(permission.id, "approve")
        target = soap.create_target(uuid4(), [site.url("/")], {"name": "By zeep"})
        soap.decide_target(target.id, "approve")
        harvest = soap.start_harvest(uuid4(), target.id).id
        eventually(lambda: soap.get_harvest(harvest).state == "harvested", seconds=120, every=LOOK_SECONDS)
    [result] = soap.endorse_harvest(harvest, 1).results
    [warc] = [each for each in soap.list_result_files(result.id).files if each.name.startswith("warcs/")]
    content = soap.fetch_result_file(result.id, warc.name)
    with pytest.raises(zeep.exceptions.Fault, match="refers to no other"):
        soap.fetch_originals(result.id)
    soap.submit_package(harvest)
    eventually(lambda: soap.get_package(harvest).archived_at, seconds=120, every=LOOK_SECONDS)
    [hit] = eventually(lambda: soap.search_harvests("ORA").hits)

    assert (hit.harvest, [each.text for each in hit.snippet]) == (harvest, ["Kia ", "ora"])
    assert hashlib.sha256(content).hexdigest() == warc.sha256
    assert [each.harvest for each in soap.list_packages().packages if each.receipt] == [harvest]

    webdata = f"{system.urls['core']}/wasapi/v1/webdata"
    arguments = ("wasapi", "wasapi-client", "-b", webdata, "--crawl", harvest, "-p", 1, "-v")
    refused = run_client(*arguments, cwd=tmp_path, WASAPI_USER=ADMIN, WASAPI_PASS="wrong")
    done = run_client(*arguments, cwd=tmp_path, WASAPI_USER=ADMIN, WASAPI_PASS=system.token)

    assert "Verify user/password" in refused.stderr
    assert "Checksum success" in done.stderr and "Failed downloads: 0" in done.stdout
    assert [each.read_bytes() for each in tmp_path.glob("*.warc.gz")] == [content]


@pytest.mark.skipif(not shutil.which("wsimport"), reason="jaxws is missing (scripts/test --all installs it)")
def test_the_java_example_downloads_a_warc_larger_than_its_heap(system, tmp_path):
    with Site() as site:
        noise = random.Random(1).randbytes(MORE_THAN_THE_HEAP)
        site.file("/large/noise.bin", noise, content_type="application/octet-stream")
        done = subprocess.run(
            [JAVA_EXAMPLE, system.urls["core"], ADMIN, site.url("/large/noise.bin"), "Owner", tmp_path],
            env=os.environ | {"HARVESTRY_TOKEN": system.token, "JAVA_TOOL_OPTIONS": SHORT_LIVED},
            capture_output=True,
            text=True,
            timeout=280,
        )

    assert done.returncode == 0, done.stdout + done.stderr
    [warc] = tmp_path.glob("*.warc.gz")
    assert warc.stat().st_size > MORE_THAN_THE_HEAP and f"Verified {warc}" in done.stdout
