"""The status page, and /metrics."""

import re
from contextlib import closing
from pathlib import Path

import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families
from selectolax.lexbor import LexborHTMLParser

from core_server.accounts.tokens import make_token
from core_server.authority import Scope
from core_server.database import Database
from harvestry_common.serving import listening, routing
from tests.core_server.library import Library
from tests.curator import text_of
from tests.world import AWKWARD, status
from webapp.metrics import Metrics
from webapp.request_counts import RequestCounts

SECRET = "a secret for Prometheus alone"
BEARER = {"Authorization": f"Bearer {SECRET}"}
ROOT = Path(__file__).parents[2]


@pytest.fixture
def scraped(tmp_path):
    with closing(Library(tmp_path, metrics_secret=SECRET)) as library:
        counts = RequestCounts()
        app = counts.counting(routing({"/metrics": Metrics(library.core, counts)}))
        with listening(app, "127.0.0.1", 0) as port:
            yield library, f"http://127.0.0.1:{port}"


def families_at(url):
    response = requests.get(f"{url}/metrics", headers=BEARER)
    return {each.name: each for each in text_string_to_metric_families(response.text)}


def test_the_page_links_warnings_to_their_harvests_and_forgets_a_core(library, curator):
    status.add(library, AWKWARD)
    assert not LexborHTMLParser(curator.get("/status").text).css("#warnings a")
    library.queue()

    page = curator.get("/status")

    assert f"Harvest 1 : {AWKWARD} 40 times since" in text_of(page, "#warnings")
    assert "Core elsewhere:8080 Stopped" in text_of(page, "#parts")
    html = LexborHTMLParser(page.text)
    assert html.css_first("#warnings a").attributes["href"] == "/harvests/1"
    forgotten = curator.press(html.css_first("#parts form").attributes["action"])
    assert "elsewhere" not in text_of(forgotten, "#parts")


def test_metrics_need_the_secret_or_an_administrators_token(scraped):
    library, url = scraped
    curator = library.user("curator", Scope.AGENCY)

    def answer(**options):
        return requests.get(f"{url}/metrics", **options).status_code

    assert answer(headers=BEARER) == answer(auth=("admin", library.do(make_token, "a"))) == 200
    assert answer(auth=("curator", library.do(make_token, "a", by=curator))) == 403
    assert answer() == answer(auth=("admin", SECRET)) == answer(headers={"Authorization": "Bearer é"}) == 401
    library.settings.metrics_secret = None
    assert answer(headers=BEARER) == answer(headers={"Authorization": "Bearer "}) == 401


def test_requests_are_counted_under_few_labels(scraped):
    _, url = scraped
    for number in range(5):
        requests.get(f"{url}/anything-{number}")

    families = families_at(url)

    counted = {
        (it.labels["area"], it.labels["status"]): it.value for it in families["harvestry_requests"].samples
    }
    assert counted == {("pages", "4xx"): 5, ("pages", "5xx"): 0}
    timed = families["harvestry_request_duration_seconds"].samples
    assert [it.value for it in timed if it.labels.get("le") == "+Inf"] == [5]


def test_with_the_database_down_the_scrape_says_so(scraped, tmp_path):
    library, url = scraped
    library.core.database = Database(f"sqlite:///{tmp_path}/absent/core.sqlite")

    samples = families_at(url)["harvestry_service_up"].samples

    assert {it.labels["service"]: it.value for it in samples} == {"core": 1, "database": 0}


def test_the_manual_has_every_metric_and_the_rules_use_no_other(scraped):
    names = {name + "_total" * (each.type == "counter") for name, each in families_at(scraped[1]).items()}

    manual = (ROOT / "docs/operating/monitoring.md").read_text()
    assert not [name for name in names if f"`{name.removeprefix('harvestry_')}`" not in manual]
    assert set(re.findall(r"harvestry_\w+", (ROOT / "conf/prometheus-alerts.yml").read_text())) <= names
