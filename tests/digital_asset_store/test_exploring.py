"""What the store says of a result's URLs, through its contract."""

import random
from collections import Counter
from contextlib import closing
from uuid import uuid4

import pytest

from digital_asset_store.catalogue import Catalogue
from harvestry_common.errors import Forbidden, Invalid, NotFound
from tests.digital_asset_store import explored
from tests.digital_asset_store.explored import (
    ELSEWHERE,
    GONE,
    HOME,
    LOGO,
    NEWS,
    OLD,
    PRIVATE,
    SITE,
    SLOW,
    STORY,
    fetched,
)
from tests.digital_asset_store.inspected import store_files
from tests.digital_asset_store.stores import RunningStore
from tests.warcs import response
from wsdl.deriving import Derivation
from wsdl.exploring import Facet, HostLink, Selection, UrlOutcome, UrlTotals


def indexed(store, records, log="", refused=""):
    store_files(store, result := uuid4(), records, log, refused)
    assert store.job("start_indexing", result).captures == len(records)
    return result


def repaired(store, parent, prunes=(), records=()):
    result, brought = uuid4(), uuid4() if records else None
    if records:
        store_files(store, brought, records)
    store.core.derive_result(result, Derivation(parent=parent, prunes=list(prunes), fetched=brought))
    assert store.job("start_indexing", result).captures is not None
    return result


def every_url(store, result, **conditions):
    found, after = [], ""
    while True:
        page = store.core.list_urls(result, Selection(**conditions), after)
        found += page.urls
        if not (after := page.more):
            return found


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with closing(RunningStore(tmp_path_factory.mktemp("exploring") / "store")) as running:
        yield running


@pytest.fixture(scope="module")
def site(store):
    return indexed(store, explored.records(), explored.LOG, explored.LEFT_OUT)


@pytest.mark.parametrize(
    ("url", "outcome", "reason"),
    [
        (HOME, "captured", ""),
        ("http://www.example.org/news", "captured", ""),
        (OLD, "redirected", ""),
        (GONE, "error", "HTTP 404 (Not Found)"),
        (SLOW, "failed", "connect"),
        (PRIVATE, "left_out", "Forbidden by robots.txt: Disallow: /private/."),
        (f"{SITE}/never", "unseen", "never met it"),
        ("not a URL", "unseen", "never met it"),
    ],
)
def test_each_url_is_explained(store, site, url, outcome, reason):
    [record] = store.core.explain_urls(site, [url])

    assert (record.url, record.outcome, bool(record.reason)) == (url, outcome, bool(reason))
    assert reason in record.reason


@pytest.mark.parametrize(
    ("conditions", "urls"),
    [
        ({"subtree": NEWS}, {NEWS, STORY, GONE}),
        ({"subtree": "http://example.org/news", "status": "4XX"}, {GONE}),
        ({"text": "MĀORI"}, {STORY}),
        ({"text": f"{STORY}#top"}, {STORY}),
        ({"media_type": "image/*"}, {LOGO}),
        ({"host": " CDN.example.net"}, {LOGO}),
        ({"status": "-2"}, {SLOW}),
        ({"seed": OLD}, {OLD}),
        ({"outcome": UrlOutcome.LEFT_OUT, "seed": HOME}, {PRIVATE, ELSEWHERE}),
        ({"text": "private"}, set()),
        ({"text": "%' OR 1=1 --"}, set()),
    ],
)
def test_a_selection_takes_what_meets_all_its_conditions(store, site, conditions, urls):
    assert {each.url for each in every_url(store, site, **conditions)} == urls
    assert store.core.count_urls(site, Selection(**conditions)).urls == len(urls)


def test_totals_leave_a_missing_robots_txt_out_of_the_failures(store, site):
    def shares(facet):
        return {x.name: x.totals.urls for x in store.core.list_shares(site, Selection(), facet, 0).shares}

    assert store.core.count_urls(site, Selection()) == UrlTotals(urls=9, succeeded=6, failed=2, bytes=5700)
    assert shares(Facet.STATUS) == {"200": 5, "404": 2, "301": 1, "-2": 1}
    assert shares(Facet.OUTCOME) == {"captured": 5, "error": 2, "left_out": 2, "failed": 1, "redirected": 1}
    assert next(iter(shares(Facet.HOST).items())) == ("example.org", 7)


def test_the_folder_tree_has_the_totals_of_all_below(store, site):
    def inside(subtree):
        branches = store.core.list_branches(site, Selection(subtree=subtree), "").branches
        return {each.name: (each.totals.urls, each.url) for each in branches}

    assert inside("") == {"cdn.example.net": (1, ""), "example.org": (7, ""), "old.example.org": (1, OLD)}
    assert inside(HOME)["news"] == (3, "")
    assert inside(NEWS) == {"gone": (1, GONE), "m%C4%81ori.html": (1, STORY)}


def test_a_url_has_its_hop_path_and_what_it_led_to(store, site):
    assert [each.url for each in store.core.describe_url(site, LOGO).path] == [HOME, NEWS, STORY]
    assert store.core.describe_url(site, OLD).location == HOME

    def led_to(via):
        return {each.record.url: each.led_to for each in store.core.list_discoveries(site, via, "").urls}

    assert led_to("") == {HOME: 5, OLD: 0}
    assert led_to(NEWS) == {STORY: 1, GONE: 0, ELSEWHERE: 0}
    assert store.core.list_host_links(site, "", 0).links == [
        HostLink("example.org", "cdn.example.net", 1, 0),
        HostLink("example.org", "elsewhere.example", 0, 1),
    ]
    assert store.core.list_host_links(site, "elsewhere.example", 0).total == 1


def test_a_hop_path_that_loops_ends(store):
    log = fetched(HOME, via=NEWS, hops="L") + fetched(NEWS, via=HOME, hops="L")
    result = indexed(store, [response(HOME), response(NEWS)], log)

    assert [each.url for each in store.core.describe_url(result, HOME).path] == [NEWS]


def test_a_payload_comes_decoded(store, site):
    payload = store.core.fetch_payload(site, STORY)

    assert (payload.media_type, b"".join(payload.content.blocks)) == ("text/html", b"<p>Kia ora")
    with pytest.raises(NotFound, match="Forbidden by robots"):
        store.core.fetch_payload(site, PRIVATE)


def test_bad_questions_are_refused(store, site):
    for wrong in (Selection(status="4o4"), Selection(text="x" * 10_000)):
        with pytest.raises(Invalid):
            store.core.count_urls(site, wrong)
    for position in ("x", "7.0", "0.999"):
        with pytest.raises(Invalid, match="first page"):
            store.core.list_urls(site, Selection(), position)
    with pytest.raises(Invalid, match="at most 1,000"):
        store.core.explain_urls(site, [HOME] * 1001)
    with pytest.raises(Forbidden):
        store.agent(site).count_urls(site, Selection())
    with pytest.raises(NotFound, match="not indexed"):
        store.core.count_urls(uuid4(), Selection())


@pytest.mark.parametrize("seed", range(3))
def test_a_chain_of_repairs_agrees_with_a_plain_model(store, seed):
    noise = random.Random(seed)
    hosts, folders = ("a.test", "b.test"), ("", "x/", "x/y/", "x-y/", "z/")

    def some(count, when):
        urls = {
            f"http://{noise.choice(hosts)}/{noise.choice(folders)}{noise.randrange(40)}.f"
            for _ in range(count)
        }
        statuses = {url: noise.choice([200, 200, 404]) for url in sorted(urls)}
        return statuses, [response(url, url + when, status=each, when=when) for url, each in statuses.items()]

    model, records = some(400, "20200101000000")
    result = indexed(store, records)
    for step in range(1, 5):
        subtree, doomed = (
            f"http://{noise.choice(hosts)}/{noise.choice(folders[1:])}",
            noise.choice(list(model)),
        )
        host = noise.choice(hosts)
        prunes = [Selection(subtree=subtree), Selection(url=doomed), Selection(host=host, status="4xx")]
        pruned = {x for x in model if x.startswith(subtree) or x == doomed or (host in x and model[x] == 404)}
        model = {url: status for url, status in model.items() if url not in pruned}
        brought, records = some(60, f"202{step}0101000000")
        gone = {each.url for each in every_url(store, result, outcome=UrlOutcome.PRUNED)} | pruned
        for url, status in brought.items():
            if status == 200 or url not in gone:
                model[url] = min(status, model.get(url, status))
        result = repaired(store, result, prunes, records)

        listed = every_url(store, result)
        assert (len(listed), {each.url: each.status for each in listed}) == (len(model), model)
        sites = store.core.list_branches(result, Selection(), "").branches
        assert {each.name: each.totals.urls for each in sites} == Counter(x.split("/")[2] for x in model)
        with closing(Catalogue(store.on_disk(result).catalogue)) as catalogue:
            assert {(each.url, each.status) for each in catalogue.in_key_order()} == set(model.items())


def test_a_folder_of_many_things_is_paged_across_repairs(store):
    names = [f"{number:03}" for number in range(250)]
    crawled = indexed(store, [response(f"{SITE}/{name}/a") for name in names[::2]])
    result = repaired(store, crawled, records=[response(f"{SITE}/{name}/a") for name in names[1::2]])

    seen, after = [], ""
    for _ in range(3):
        page = store.core.list_branches(result, Selection(subtree=HOME), after)
        seen, after = seen + [each.name for each in page.branches], page.more

    assert (seen, after) == (names, "")
