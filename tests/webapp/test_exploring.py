"""The Explore tool's pages."""

import csv
import io
from itertools import combinations
from urllib.parse import unquote

import pytest

from core_server.importing.repairs import read_repairs
from tests.curator import text_of
from tests.digital_asset_store import explored
from tests.digital_asset_store.explored import GONE, HOME, LOGO, NEWS, PRIVATE, SITE, SLOW, STORY, fetched
from tests.warcs import response
from tests.webapp.reviewing import link, open_desk, texts
from webapp.pages.review.explore import views
from webapp.pages.review.explore.host_graph import MOST_HOSTS, graph_of
from wsdl.exploring import HostLink

MARKUP = "<script>alert(1)</script>"
AWKWARD = f'{SITE}/odd/"{MARKUP.replace("/", "")}'


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    with open_desk(tmp_path_factory.mktemp("explore")) as opened:
        log = explored.LOG + fetched(AWKWARD, via=HOME, hops="L")
        logs = {"crawl.log": log, "left-out.log": explored.LEFT_OUT}
        opened.harvest(*explored.records(), response(AWKWARD, MARKUP, mime="=1+1/<b>"), logs=logs)
        yield opened


def explore(desk, **query):
    reply = desk.get("/harvests/1/explore", params=query)
    assert reply.ok, text_of(reply)
    return reply


def test_a_curator_goes_down_the_folders_to_a_files_hop_path_and_downloads_it(desk):
    page = explore(desk)
    for name in ("example.org/", "news/", "māori.html"):
        row = texts(page, "#branches .url").index(name) + 1
        page = desk.get(link(page, f"#branches tbody tr:nth-child({row}) .url a"))

    assert texts(page, ".hops li") == [f"{HOME} A seed", f"{NEWS} A link", f"{unquote(STORY)} A link"]
    saved = desk.get(link(page, "#record a[href*=payload]"))
    assert (saved.content, saved.headers["Content-Type"]) == (b"<p>Kia ora", "application/octet-stream")
    assert saved.headers["Content-Disposition"] == 'attachment; filename="maori.html"'
    assert desk.get(link(page, "#captures a")).content == saved.content


def test_a_url_that_was_left_out_has_its_reason_and_remedy(desk):
    page = desk.get("/harvests/1/explore/url", params={"url": PRIVATE})

    assert "Disallow: /private/. Ask the owner" in text_of(page, "#record")
    assert "Download" not in text_of(page)
    assert desk.get("/harvests/1/results/1/payload", params={"url": PRIVATE}).status_code == 404


def test_conditions_narrow_every_view(desk):
    assert texts(explore(desk, view="urls", media_type="Image"), "#urls .url") == [LOGO]
    assert texts(explore(desk, view="kinds", subtree=NEWS), "#status .url") == ["200 OK", "404 Not Found"]
    assert texts(explore(desk, view="hosts", text="logo"), "#hosts .url") == ["cdn.example.net"]
    assert texts(explore(desk, status="3xx"), "#branches .url") == ["old.example.org"]
    assert text_of(explore(desk, subtree=NEWS), "#totals") == "3 URLs , 300 bytes, 1 failed"
    assert "is not a status" in text_of(explore(desk, status="gone"))


def test_paths_hosts_and_logs(desk):
    assert texts(explore(desk, view="paths", via=STORY), "#discoveries .url") == [LOGO]
    graph = texts(explore(desk, view="hosts"), "svg a title")
    assert graph == ["example.org: 8 URLs", "cdn.example.net: 1 URL", "elsewhere.example: 0 URLs"]
    assert desk.get(link(explore(desk, view="logs"), "#logs a")).text.startswith(fetched(HOME))


@pytest.mark.parametrize("view", views.VIEWS)
def test_harvested_and_typed_text_stays_text(desk, view):
    typed = dict.fromkeys(("text", "host", "seed", "via", "focus", "subtree", "media_type"), MARKUP)
    for query in ({}, {"subtree": f"{SITE}/odd/", "via": HOME}, typed, {"after": MARKUP, "links": "99"}):
        assert "<script>a" not in explore(desk, view=view, **query).text
    assert "<script>a" not in desk.get("/harvests/1/explore/url", params={"url": AWKWARD}).text
    saved = desk.get("/harvests/1/results/1/payload", params={"url": AWKWARD})
    assert saved.headers["Content-Disposition"] == 'attachment; filename="script_alert_1_script"'


def test_an_export_with_actions_beside_some_rows_is_a_sheet_of_repairs(desk, monkeypatch):
    rows = list(csv.reader(io.StringIO(explore(desk, export="csv").content.decode("utf-8-sig"))))
    assert "'=1+1/<b>" in next(row for row in rows if row[0] == AWKWARD)
    for row in rows[1:]:
        row[1] = {GONE: "prune", SLOW: "fetch"}.get(row[0], "")
    csv.writer(edited := io.StringIO()).writerows(rows)

    sheet = read_repairs(edited.getvalue().encode(), None)

    assert [(x.kind, x.url or x.rule) for x in sheet.changes.values()] == [
        ("prune", {"url": GONE}),
        ("fetch", SLOW),
    ]
    assert (sheet.errors, "Rows without an action are left out: 8" in sheet.notes[-1]) == ({}, True)
    monkeypatch.setattr(views, "MOST_EXPORTED", 5)
    assert "these are 10. Narrow" in text_of(desk.get("/harvests/1/explore?export=xlsx"))


def test_what_a_search_finds_is_pruned_and_the_curator_stays_where_they_were(desk):
    page = explore(desk, view="urls", subtree=NEWS, status="2xx")

    staged = desk.submit(page, "Prune these 2 URLs")

    assert (staged.url, "Staged a prune of 2 URLs" in staged.text) == (page.url, True)
    assert "Staged a fetch of 1 URL" in desk.submit(page, "Fetch").text
    assert f"everything under {NEWS}, with the status 2xx" in text_of(desk.get("/harvests/1/repair"))


def test_the_graph_of_many_hosts_keeps_the_strongest_apart_and_inside_the_picture():
    links = [HostLink(f"h{n // 3}.test", f"h{n + 1}.test", 100 - n, 0) for n in range(90)]
    links += [HostLink("h2.test", "h0.test", 1, 0), HostLink("far.test", "off.test", 0, 1)]

    graph = graph_of(links, ["http://h0.test/"], {})

    assert [node.host for node in graph.nodes if node.has_seed] == ["h0.test"]
    assert (len(graph.nodes), len(graph.edges)) == (MOST_HOSTS, MOST_HOSTS)
    assert all(0 < node.x < graph.width and 0 < node.y < graph.height for node in graph.nodes)
    assert all(a.x != b.x or abs(a.y - b.y) > a.radius + b.radius for a, b in combinations(graph.nodes, 2))
