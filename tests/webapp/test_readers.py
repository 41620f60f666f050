"""The readers' site over a real store, on its own listener."""

import re
import threading
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from functools import partial
from ipaddress import ip_network
from urllib.parse import urlsplit
from uuid import uuid4

import pytest
import requests
from pydantic import SecretStr
from selectolax.lexbor import LexborHTMLParser
from sqlalchemy import select, update

from core_server.accounts.models import Agency
from core_server.collections.material import label_material
from core_server.collections.models import Material
from core_server.collections.services import create_collection, publish
from core_server.columns import now
from core_server.core import Core
from core_server.harvests.models import Result
from core_server.publishing.models import Edition, HeadingKind
from core_server.publishing.pushing import Pusher
from core_server.reading import browsing, counting
from core_server.reading.counting import Tally, tally_of, uses_between
from core_server.reading.models import Use
from core_server.reading.reader import Reader
from core_server.review.services import endorse
from core_server.rights.rules import create_rule
from core_server.rights.statements import WARNING
from core_server.rights.takedowns import take_down
from core_server.rights.venues import create_venue
from core_server.search.feeding import record_of
from core_server.targets.models import Target
from harvestry.installation import Installation
from harvestry_common.errors import BadSetting
from harvestry_common.serving import listening
from tests.core_server.collecting import add_harvests
from tests.curator import text_of
from tests.nginx import strays
from tests.ports import free_ports
from tests.warcs import WHEN, response
from tests.webapp.reviewing import link, open_desk, texts
from tests.webapp.test_accessibility import AXE, faults_of
from tests.world import AWKWARD, address_of
from tests.world.collections import IMAGE
from webapp.pages import ROUTES
from webapp.readers_listener import for_readers

STREET, CAMPUS, ROOM = "203.0.113.9", "192.0.2.7", "198.51.100.3"
SITES = {
    "open": ("The Ballot", {"subject": "Voting; Māori seats", "creator": "Smith, A.", "date": "May 1996"}),
    "other": (AWKWARD, {"subject": "maori SEATS", "description": AWKWARD, "creator": AWKWARD}),
    "institution": ("Campus paper", {"subject": "Voting"}),
    "reading-room": ("Diary", {}),
    "embargo": ("Embargoed minutes", {}),
    "curators": ("Zsecret one", {"subject": "Zsecret; Voting", "creator": "Zsecret", "date": "1901"}),
    "taken-down": ("Zsecret two", {"subject": "Zsecret"}),
}


class Hall:
    def __init__(self, desk, url):
        self.desk, self.library, self.url, self.items = desk, desk.library, url, {}

    def collect(self, collection, name, title, dublin_core):
        library, seed = self.library, f"https://{name}.example/"
        queued = library.queue(seed, name=title)
        body = f"<title>Page of {name}</title><p>The electorate {name} spoke.</p>"
        harvest = self.desk.harvest(response(seed, body), queued=queued)
        with library.database.writing() as session:
            result = session.get(Result, self.desk.result(harvest))
            session.get(Target, result.harvest.target_id).dublin_core = dublin_core
            record = record_of(result)
        self.desk.store.job("start_extracting", result.id, record)
        library.do(endorse, harvest, 1, "")
        library.do(add_harvests, collection.id, [harvest])
        with library.database.reading() as session:
            self.items[name] = session.scalar(select(Material).filter_by(harvest_id=harvest))

    def get(self, path, at=STREET, **query):
        reply = requests.get(self.url + path, query, headers={"X-Forwarded-For": at}, allow_redirects=False)
        assert "Set-Cookie" not in reply.headers
        return reply

    def item(self, name, at=STREET, then=""):
        return self.get(f"/read/items/{self.items[name].uuid}{then}", at)


@pytest.fixture(scope="module")
def hall(tmp_path_factory):
    port = free_ports()
    with (
        open_desk(tmp_path_factory.mktemp("hall")) as desk,
        listening(for_readers(desk.library.core), "127.0.0.1", port),
    ):
        library, hall = desk.library, Hall(desk, f"http://127.0.0.1:{port}")
        settings, agency = library.core.settings, library.admin.agency_id
        settings.readers_port, settings.trusted_proxies = port, [ip_network("127.0.0.1/32")]
        about = {"name": "Elections", "description": AWKWARD, "rights_statement": "For study alone."}
        more = {"label_names": ["Parties", "Zsecret label"], "image": IMAGE, "alt_text": "A ballot box"}
        hall.first = library.do(create_collection, about, **more)
        hall.second = library.do(create_collection, {"name": "Miscellany"})
        hall.draft = library.do(create_collection, {"name": "Zsecret draft"}, image=IMAGE, alt_text="None")
        for name, (title, dublin_core) in SITES.items():
            hall.collect(hall.second if name == "other" else hall.first, name, title, dublin_core)
        for label, names in [(1, ["open", "curators"]), (2, ["curators", "taken-down"])]:
            library.do(label_material, hall.first.id, [hall.items[it].id for it in names], label)
        for collection in (hall.first, hall.second):
            library.do(publish, collection.id)
        proxy = {"login_url": "https://proxy.example/?url="}
        library.do(create_venue, agency, kind="institution", name="Campus", networks=CAMPUS, **proxy)
        library.do(
            create_venue, agency, kind="reading_room", name="Room", networks=ROOM, directions="Upstairs"
        )
        for name in list(SITES)[2:6]:
            terms = {"level": name.replace("-", "_"), "opens_on": date(2999, 1, 1)}
            library.do(create_rule, agency, site=f"{name}.example", **terms)
        Pusher(library.core).turn()
        assert texts(hall.get("/read/"), ".cards .meta")[0].startswith("5 items")
        library.do(take_down, agency, site="taken-down.example", reason="A complaint")
        Pusher(library.core).turn()
        yield hall


def test_a_collections_home_page(hall):
    front = hall.get("/read/")
    home = hall.get(link(front, ".cards a"))

    assert texts(front, ".cards h3") == ["Elections", "Miscellany"]
    assert [each.partition(" ·")[0] for each in texts(front, ".cards .meta")] == ["4 items", "1 item"]
    assert texts(home, ".reading") == [AWKWARD] and texts(home, ".chips li") == ["Parties 1"]
    assert "For study alone." in text_of(home) and texts(home, ".side b")
    assert hall.get(LexborHTMLParser(home.text).css_first("img").attributes["src"]).content == IMAGE
    assert texts(hall.get(link(home, ".chips a")), ".entries h2") == ["The Ballot"]
    staff = hall.desk.get(hall.first.path)
    assert link(staff, "a[href*='/read/']") == f"{hall.url}/read/collections/{hall.first.uuid}"


def test_browsing_within_a_collection_and_across_all(hall):
    def shown(way, selector, **query):
        return texts(hall.get(f"/read/browse/{way}", **query), selector)

    titles = ["The Ballot", "Campus paper", "Diary", "Embargoed minutes"]
    assert shown("title", ".entries h2") == [*titles, AWKWARD]
    assert shown("title", ".entries h2", collection=hall.first.uuid, page=99) == titles
    assert shown("title", ".letters a") == ["All", "B", "C", "D", "E", "M"]
    assert shown("title", ".entries h2", letter="D") == ["Diary"]
    assert shown("subject", ".values li") == ["Māori seats 2 items", "Parties 1 item", "Voting 2 items"]
    assert shown("subject", ".entries h2", value="Maori seats") == ["The Ballot", AWKWARD]
    assert shown("creator", ".values li", collection=hall.first.uuid) == ["Smith, A. 1 item"]
    assert shown("label", ".values li") == ["Parties 1 item"]
    year = hall.items["open"].harvested_at.year
    assert shown("date", ".values li") == [f"{year} 5 items", "1996 1 item"]
    assert shown("date", ".entries h2", archived=year)[0] == "Embargoed minutes"
    assert shown("date", ".entries h2", dated=1996) == ["The Ballot"]


def test_a_record_has_its_metadata_rights_citation_and_a_way_in(hall):
    record, stable = hall.item("open"), f"{hall.url}/read/items/{hall.items['open'].uuid}"

    assert "not the live site" in texts(record, ".lead")[0] and texts(record, "#rights") == [WARNING]
    assert texts(record, ".record dd a") == ["Elections", "Smith, A.", "Parties", "Voting", "Māori seats"]
    [citation] = texts(record, "#citation")
    assert "The Ballot" in citation and citation.endswith(stable) and link(record, "#stable") == stable
    replay = f"{hall.library.settings.replay_url}/public/{hall.first.uuid}/{WHEN}/https://open.example/"
    assert hall.get(link(record, ".way-in a")).headers["Location"] == replay


@pytest.mark.parametrize(
    ("name", "words", "qualified"),
    [
        ("institution", "network of Campus.*Log in through Campus", CAMPUS),
        ("reading-room", "only on site.*Upstairs", ROOM),
        ("embargo", "until 1 January 2999", None),
    ],
)
def test_restricted_material_shows_its_metadata_the_reason_and_where_to_go(hall, name, words, qualified):
    record, found = hall.item(name), hall.get("/read/search", q=f"https://{name}.example/")

    assert texts(record, "h1") == [SITES[name][0]]
    for page in (record, found):
        assert re.search(words, texts(page, ".restriction")[0]) and "electorate" not in page.text
    assert hall.item(name, then="/open").headers["Location"].startswith("/read/items/")
    if name == "institution":
        assert link(record, ".restriction a") == f"https://proxy.example/?url={link(record, '#stable')}"
    if qualified:
        assert not texts(hall.item(name, qualified), ".restriction")
        assert "/public/" in hall.item(name, qualified, "/open").headers["Location"]


def test_search_by_scope_with_snippets_and_facets(hall):
    def hits(at=STREET, **query):
        return sorted(texts(hall.get("/read/search", at, **query), ".hits h3"))

    both = [hall.first.uuid, hall.second.uuid]
    assert hits(q="electorate") == hits(q="electorate", collection=both) == ["Page of open", "Page of other"]
    assert hits(CAMPUS, q="electorate", collection=both[0]) == ["Page of institution", "Page of open"]
    assert hits(q="electorate", **{"in": "metadata"}) == hits(q="smith", **{"in": "text"}) == []
    assert hits(q="smith", **{"in": "metadata"}) == hits(url="open.example") == ["Page of open"]
    found = hall.get("/read/search", q="electorate", collection=both)
    assert texts(found, "mark") == ["electorate"] * 2
    narrowed = hall.get(link(found, ".facets a[href*='open.example']"))
    assert texts(narrowed, "summary") == ["Search options: 2 collections"]
    assert texts(hall.get(link(narrowed, ".hits .meta a[href*=items]")), "h1") == ["The Ballot"]
    opened = hall.get(link(narrowed, ".hits h3 a")).headers["Location"]
    assert opened.endswith(f"/public/all/{WHEN}/https://open.example/")
    assert texts(hall.get("/read/search", q="miscellany"), ".catalogue li") == ["Miscellany Collection"]


def test_a_search_that_finds_nothing_gets_advice_that_fits(hall):
    for words, advice in [
        ("https://never.example/", "Check the address"),
        ("electorate OR voters", "plain words"),
        ("elector*", "in full"),
        ("electorates", "another form"),
    ]:
        found = hall.get("/read/search", q=words)
        assert advice in texts(found, ".nothing")[0] and not texts(found, "#wider")
    narrow = hall.get("/read/search", q="smith", collection=hall.second.uuid, year=1999)
    assert texts(hall.get(link(narrow, "#wider")), ".hits h3") == ["Page of open"]
    for url in ("open.example/*", "*.open.example"):
        assert texts(hall.get("/read/search", url=url), ".hits h3") == ["Page of open"]


@pytest.mark.parametrize("at", [STREET, ROOM])
def test_no_link_leads_to_a_trace_of_what_is_hidden_and_text_stays_text(hall, at):
    seen, waiting = set(), ["/read/", "/read/search?q=electorate", "/read/search?q=voting"]
    while waiting:
        if (path := waiting.pop()) in seen:
            continue
        seen.add(path)
        reply = hall.get(path, at)
        assert reply.status_code in (200, 303), path
        assert not re.search(r"zsecret|curators\.example|taken-down|\b1901 ", reply.text, re.IGNORECASE), path
        page = LexborHTMLParser(reply.text)
        assert not page.css("#planted, script"), path
        waiting += [each.attributes["href"] for each in page.css("a[href^='/']")]
        assert len(seen) < 300

    assert {f"/read/items/{hall.items[name].uuid}" for name in list(SITES)[:5]} < seen


def test_what_is_hidden_is_answered_like_what_never_was(hall):
    def alike(pattern, hidden, absent):
        one, other = (hall.get(pattern.format(each), ROOM) for each in (hidden, absent))
        assert one.status_code == other.status_code < 500
        assert one.text.replace(str(hidden), str(absent)) == other.text, pattern

    for name in ("curators", "taken-down"):
        alike("/read/items/{}", hall.items[name].uuid, uuid4())
        alike("/read/items/{}/open", hall.items[name].uuid, uuid4())
        alike("/read/search?url={}", f"{name}.example", "never.example")
    for pattern in ("collections/{}", "collections/{}/image", "browse/title?collection={}"):
        alike(f"/read/{pattern}", hall.draft.uuid, uuid4())
    alike("/read/search?q=a&collection={}", hall.draft.uuid, uuid4())
    for pattern in (
        "search?q={}",
        "browse/subject?value={}",
        "browse/creator?value={}",
        "browse/label?value={} label",
    ):
        alike(f"/read/{pattern}", "Zsecret", "Zabsent")


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("items/nonsense", 404),
        ("browse/colour", 404),
        ("nothing/here", 404),
        ("static/harvestry.css", 404),
        ("browse/title?page=999999999&letter=%00%25&words=%25_%5C", 200),
        ("browse/subject?page=-1&letter=" + "é" * 3000, 200),
        ("search?q=%00%22+-&year=999999999&kind=x&page=999999999", 400),
        ("open?url=javascript:alert(1)&at=2020", 400),
        ("open?url=http://a.example/&at=../..", 400),
        ("open?url=http://a.example/%0D%0ASet-Cookie:a=%C4%81&at=2020", 303),
    ],
    ids=range(10),
)
def test_bad_input_gets_a_readers_page(hall, path, status):
    reply = hall.get(f"/read/{path}")

    assert reply.status_code == status
    assert status == 303 or "/read/about" in reply.text


def test_the_readers_listener_has_no_other_route_even_for_staff(hall):
    staff, elsewhere = hall.desk.curator, [it for it in ROUTES if not re.match("/read(/|$)|/$", it.path)]
    asked = [(each.method, address_of(each)) for each in elsewhere]
    services = ["/services/curator", "/services/coordinator", "/api/v1/targets", "/api/v1/openapi.json"]
    asked += [
        (method, f"{it}?wsdl") for it in [*services, "/wasapi/v1/webdata"] for method in ("GET", "POST")
    ]
    asked += [("GET", "/read/../login"), ("GET", "/read/%2e%2e/targets"), ("POST", "/read/")]

    assert len(elsewhere) > 200 and staff.http.cookies
    for method, path in asked:
        assert staff.http.request(method, hall.url + path, allow_redirects=False).status_code == 404, path
    assert hall.get("/").headers["Location"] == "/read/" and hall.get("/health").ok
    assert f"{hall.url}/oai" in hall.get("/oai", verb="Identify").text
    assert texts(staff.get("/read/"), ".cards h3") == ["Elections", "Miscellany"]


@contextmanager
def changed(hall, **settings):
    """Another core on the same database."""
    core = Core(hall.library.settings.model_copy(update=settings))
    with listening(for_readers(core), "127.0.0.1", 0) as port:
        yield lambda path: requests.get(f"http://127.0.0.1:{port}{path}")
    tally_of(core).save()
    core.database.close()


def test_without_the_store_records_remain_and_the_rest_explains_itself(hall):
    store, item = f"http://127.0.0.1:{free_ports()}", f"/read/items/{hall.items['open'].uuid}"
    with changed(hall, store_url=store) as get:
        assert not texts(get(item), ".outage")
        for reply in (get(f"{item}/open"), found := get("/read/search?q=ballot")):
            assert reply.status_code == 503 and "You can still browse the records" in reply.text
            assert urlsplit(store).netloc not in reply.text
        assert item in found.text
        Pusher(Core(hall.library.settings.model_copy(update={"store_url": store}))).turn()
        assert texts(get(item), ".outage")
    Pusher(hall.library.core).turn()


def test_without_the_database_readers_are_asked_to_come_back(hall, tmp_path):
    with changed(hall, database=SecretStr(f"sqlite:///{tmp_path}/gone/core.sqlite")) as get:
        for path in ("/read/", "/read/search?q=ballot", f"/read/items/{uuid4()}", "/read/browse/title"):
            reply = get(path)
            assert reply.status_code == 503 and "Try again in a few minutes" in reply.text
            assert "unable to open" not in reply.text
        assert get("/oai?verb=Identify").status_code == 503


def test_links_lie_under_the_path_of_the_public_address(hall):
    with changed(hall, readers_url="https://library.example/web") as get:
        front = LexborHTMLParser(get("/read/").text)

    assert {each.attributes["href"][:10] for each in front.css("[href^='/']")} == {"/web/read/"}


def test_an_items_pages_and_its_record_follow_a_new_address_with_a_path_prefix(hall, monkeypatch):
    """They are asked for as a proxy passes them on, without it."""
    site, core = f"{hall.url}/harvestry", hall.library.core
    with monkeypatch.context() as patch:
        patch.setattr(core.settings, "readers_url", site)
        Pusher(core).turn()
        record, restricted = hall.item("open"), hall.item("institution")
        turned_back = hall.item("institution", then="/open")
        others = [hall.get(path) for path in ("/", "/read/", f"/read/collections/{hall.first.uuid}")]
        others += [hall.get("/read/browse/title"), hall.get("/read/search", q="electorate")]
    Pusher(core).turn()

    path = f"/read/items/{hall.items['institution'].uuid}"
    assert link(record, ".way-in a") == f"/harvestry/read/items/{hall.items['open'].uuid}/open"
    assert link(restricted, ".restriction a") == f"https://proxy.example/?url={site}{path}"
    assert turned_back.headers["Location"] == f"/harvestry{path}"
    for reply in (record, restricted, *others):
        reply.url = reply.url.replace(hall.url, site, 1)
        assert reply.ok and not strays(reply, site)


def test_nothing_is_shown_once_the_rules_have_lapsed(hall):
    with hall.library.database.writing() as session:
        session.execute(update(Edition).values(renewed_at=now() - timedelta(days=1)))
    replies = [hall.get("/read/"), hall.item("open"), hall.get("/read/search", q="ballot")]
    Pusher(hall.library.core).turn()

    for reply in replies:
        assert reply.status_code == 503 and "access rules" in reply.text and "Ballot" not in reply.text


def test_use_is_counted_in_memory_and_reaches_the_report(hall):
    def reported():
        [row] = [it for it in texts(hall.desk.get("/reports/collections"), "tbody tr") if "Miscellany" in it]
        return [int(each) for each in row.split()[-4:]]

    tally_of(hall.library.core).save()
    before = reported()
    for _ in range(3):
        hall.get(f"/read/collections/{hall.second.uuid}")
    requests.head(f"{hall.url}/read/collections/{hall.second.uuid}")
    hall.get(link(hall.item("other"), ".way-in a"))
    hall.get(link(hall.get("/read/search", q="electorate", collection=hall.second.uuid), ".hits h3 a"))

    assert reported() == before
    tally_of(hall.library.core).save()
    assert [after - was for after, was in zip(reported(), before, strict=True)] == [3, 1, 1, 2]


def test_the_other_pages_suit_a_phone_and_a_screen_reader(hall, browser):
    """tests/system has a reader's main path."""
    if not AXE.exists():
        pytest.skip("axe-core is not installed (scripts/test --all fetches it with npm)")
    paths = [f"items/{hall.items[name].uuid}" for name in ("other", "institution")]
    paths += ["browse/title", "browse/subject", "browse/date", "search?q=campus&year=2020", "about", "gone"]
    with browser.new_context(viewport={"width": 390, "height": 844}) as context:
        context.add_init_script(path=AXE)
        page = context.new_page()
        for path in paths:
            page.goto(f"{hall.url}/read/{path}")
            assert faults_of(page) == [], path
            assert page.evaluate("document.documentElement.scrollWidth") <= 390, path


def test_headings_follow_an_edit_on_every_database(any_library):
    library = any_library
    harvest, collection = library.harvested(), library.do(create_collection, {"name": "A"}, label_names=["L"])
    library.do(endorse, harvest, 1, "")
    library.do(add_harvests, collection.id, [harvest])
    library.do(label_material, collection.id, [1], 1)
    library.do(publish, collection.id)

    for subject, listed in [("Old", ["L", "Old"]), ("選挙;\n" + "x" * 900 + ";;", ["L", "x" * 200, "選挙"])]:
        with library.database.writing() as session:
            session.execute(update(Target).values(dublin_core={"subject": subject}))
        Pusher(library.core).turn()
        with library.database.reading() as session:
            assert [it.name for it in browsing.values(session, (), HeadingKind.SUBJECT)] == listed
            assert browsing.labels(session, (1,)) == [("L", 1)] and browsing.sizes(session) == {1: 1}
            for name in listed:
                shelf = browsing.Shelf((1,), "L", HeadingKind.SUBJECT, name, "example")
                assert len(browsing.items(Reader.at(session, STREET), shelf).rows) == 1


def test_a_search_names_each_title_once_by_its_newest_harvest(any_library):
    library, collection = any_library, any_library.do(create_collection, {"name": "A"})
    harvests = [library.harvested(f"https://{name}.example/", name=name) for name in "abcd"]
    for harvest in harvests:
        library.do(endorse, harvest, 1, "")
    library.do(add_harvests, collection.id, harvests)
    with library.database.writing() as session:
        for harvest, year in zip(harvests, (2001, 2003, 2002), strict=False):
            values = {"title": "Weekly", "url": "https://a.example/"}
            when = datetime(year, 1, 1, tzinfo=UTC)
            session.execute(
                update(Material).filter_by(harvest_id=harvest).values(harvested_at=when, **values)
            )
    library.do(publish, collection.id)
    Pusher(library.core).turn()

    with library.database.reading() as session:
        found = browsing.newest_of_each(Reader.at(session, STREET), browsing.Shelf(words="example"), 3)
        assert [it.material.harvest_id for it in found.rows] == [harvests[3], harvests[1]]
    assert found.total == 4


def test_use_is_counted_on_the_day_of_the_collections_agency(library, monkeypatch):
    collection, tally = library.do(create_collection, {"name": "A"}), Tally(library.database)
    with library.database.writing() as session:
        session.execute(update(Agency).values(time_zone="Asia/Kathmandu"))
    for minute in (14, 15, 16):
        monkeypatch.setattr(counting, "now", partial(datetime, 2030, 6, 1, 18, minute, tzinfo=UTC))
        tally.count(Use.VISIT, collection.id)
    tally.save()

    with library.database.reading() as session:
        days = [uses_between(session, day, day) for day in (date(2030, 6, 1), date(2030, 6, 2))]
    assert days == [{(collection.id, "visit"): 1}, {(collection.id, "visit"): 2}]


def test_several_cores_add_to_the_same_count(any_library):
    def read(tally):
        for _ in range(5):
            tally.count(Use.SEARCH, 7, 8)
            tally.save()

    tallies = [Tally(any_library.database) for _ in range(4)]
    threads = [threading.Thread(target=read, args=[each]) for each in tallies]
    for each in threads:
        each.start()
    for each in threads:
        each.join()
    for each in tallies:
        each.save()

    with any_library.database.reading() as session:
        assert uses_between(session, date(2000, 1, 1), date.max) == {(7, "search"): 20, (8, "search"): 20}


def test_up_gives_readers_a_port_that_no_service_has(tmp_path):
    assert (
        Installation.open(tmp_path, 9000, readers_port=9004).core.readers_address == "http://127.0.0.1:9004"
    )
    assert Installation.open(tmp_path, 9000).core.readers_address == "http://127.0.0.1:9000"
    with pytest.raises(BadSetting, match="another --readers-port"):
        Installation.open(tmp_path, 9000, readers_port=9002)
