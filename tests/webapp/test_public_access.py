"""From the curators' rules, through the pushed rule set, to what the store shows a reader."""

import json
import time
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from ipaddress import ip_network
from uuid import uuid4

import pytest
import requests
from sqlalchemy import select, update

from core_server.authorisations.models import Permission
from core_server.authorisations.permissions import add_permission, change_permission
from core_server.collections.models import Extent, Material
from core_server.collections.services import create_collection, publish, unpublish
from core_server.harvests.models import Reliance
from core_server.harvests.starting import harvest_now
from core_server.intray.models import Task
from core_server.publishing.assembling import assemble
from core_server.publishing.pushing import Pusher
from core_server.review.services import endorse
from core_server.rights.clearing import RightsNeeded, check_rights
from core_server.rights.models import Enforcement
from core_server.rights.rules import create_rule
from core_server.rights.statements import PUBLIC_DOMAIN, WARNING, statement_for
from core_server.rights.venues import create_venue
from core_server.targets.models import Target
from digital_asset_store.access import rules, seats
from digital_asset_store.access.app import PublicAccess
from digital_asset_store.granted import catalogue_finder
from digital_asset_store.replay.app import granted_replay
from harvestry_common.serving import listening
from harvestry_common.url_keys import url_key
from tests.core_server.collecting import add_harvests
from tests.curator import text_of
from tests.digital_asset_store.stores import SECRET
from tests.warcs import WHEN, digest, http_head, redirect, revisit
from tests.webapp.reviewing import SITE, open_desk, page, texts
from wsdl import access
from wsdl.access import Level, Publication, Rule, RuleSet, Viewer
from wsdl.deciding import Access, Item

STREET, CAMPUS, CAMPUS_6, ROOM = "203.0.113.9", "192.0.2.7", "2001:db8::7", "198.51.100.3"
LATER = "20220601120000"
LEVELS = ["public", "institution", "reading_room", "embargo", "curators", "taken_down"]


def records_under(level):
    body = f"<p>secret of {level}</p>".encode()
    return [
        page(f"/{level}/page", body),
        revisit(f"{SITE}/copy-of-{level}", digest(body), head=http_head()),
        redirect(f"{SITE}/to-{level}", f"{SITE}/{level}/page"),
    ]


class Archive:
    def __init__(self, desk, url):
        self.desk, self.library, self.url = desk, desk.library, url
        self.agency, self.push = desk.library.admin.agency_id, Pusher(desk.library.core).turn
        for kind, networks in [("institution", "192.0.2.0/24 2001:db8::/32"), ("reading_room", ROOM)]:
            more = {"directions": "Second floor", "login_url": "https://proxy.example/?url="}
            self.library.do(create_venue, self.agency, kind=kind, name=kind, networks=networks, **more)
        self.collection = self.library.do(create_collection, {"name": "Elections"})

    def add(self, *records):
        harvest = self.desk.harvest(*records)
        self.library.do(endorse, harvest, 1, "")
        self.library.do(add_harvests, self.collection.id, [harvest])
        self.library.do(publish, self.collection.id)
        self.push()
        return harvest

    def change(self, model, **values):
        with self.library.database.writing() as session:
            session.execute(update(model).values(values))
        Pusher(self.library.core).turn()

    def get(self, path, at=STREET, mount="all", follow=True, **headers):
        headers = {"X-Forwarded-For": at, **{k.replace("_", "-"): v for k, v in headers.items()}}
        request = requests.Request("GET", self.url, headers).prepare()
        request.url = f"{self.url}/public/{mount}/{path}"
        with requests.Session() as http:
            return http.send(request, allow_redirects=follow, timeout=30)

    def status(self, path="/", at=STREET):
        return self.get(f"{WHEN}id_/{SITE}{path}", at).status_code


@contextmanager
def open_archive(folder, proxies=("127.0.0.1/32",)):
    with open_desk(folder) as desk:
        granted = granted_replay(catalogue_finder(desk.store.folder, SECRET), [])
        app = PublicAccess(granted, desk.store.folder, [], [ip_network(each) for each in proxies])
        with listening(app, "127.0.0.1", 0) as port:
            desk.library.core.settings.replay_url = f"http://127.0.0.1:{port}"
            yield Archive(desk, f"http://127.0.0.1:{port}")


@pytest.fixture(scope="module")
def ruled(tmp_path_factory):
    with open_archive(tmp_path_factory.mktemp("ruled")) as archive:
        for level in LEVELS[:-1]:
            terms = {"site": f"example.org/{level}", "level": level, "opens_on": date(2999, 1, 1)}
            archive.library.do(create_rule, archive.agency, **terms)
        archive.desk.press("/rights/takedowns/new", site="example.org/taken_down", reason="A complaint")
        archive.add(page("/"), *(each for level in LEVELS for each in records_under(level)))
        archive.add(page("/", "<p>Later</p>", when=LATER))
        yield archive


@pytest.fixture
def archive(tmp_path):
    with open_archive(tmp_path) as opened:
        home = page("/", "<link rel=stylesheet href=a.css>")
        opened.add(home, page("/other"), page("/a.css", "p {}", mime="text/css"))
        yield opened


@pytest.mark.parametrize("level", ["curators", "taken_down"])
@pytest.mark.parametrize("way", ["2020/", "2020mp_/", "2020id_/", "2020info_/", "timegate/", "timemap/link/"])
def test_what_is_hidden_looks_like_what_was_never_captured(ruled, level, way):
    hidden, never = (ruled.get(f"{way}{SITE}/{each}/page", ROOM) for each in (level, "never"))

    assert (hidden.status_code, hidden.text.replace(f"/{level}/", "/never/")) == (
        never.status_code,
        never.text,
    )


def test_a_reader_elsewhere_is_told_why_and_where_to_go(ruled):
    reply = ruled.get(f"{WHEN}/{SITE}/reading_room/page")

    assert reply.status_code == 403
    assert "only on site, in reading_room" in reply.text
    assert "Second floor" in reply.text
    assert "https://proxy.example/?url=http://127.0.0.1" in reply.text


def test_only_the_nearest_forwarded_address_is_believed(ruled):
    assert ruled.status("/institution/page", f"{CAMPUS}, {STREET}") == 403
    assert ruled.status("/institution/page", f"::ffff:{CAMPUS}") == 200


def test_memento_spans_results(ruled):
    gate = ruled.get(f"timegate/{SITE}/", follow=False, Accept_Datetime="Tue, 01 Sep 2020 00:00:00 GMT")
    latest = ruled.get(f"timegate/{SITE}/", mount=ruled.collection.uuid)
    listed = requests.utils.parse_header_links(ruled.get(f"timemap/link/{SITE}/").text.replace("\n", " "))

    assert (gate.status_code, gate.headers["Vary"]) == (302, "accept-datetime")
    assert gate.headers["Location"] == f"{ruled.url}/public/all/{WHEN}mp_/{SITE}/"
    assert latest.headers["Memento-Datetime"] == "Wed, 01 Jun 2022 12:00:00 GMT"
    assert set(latest.links) == {"original", "timegate", "timemap"}
    assert [x["rel"] for x in listed] == ["original", "self", "timegate", "first memento", "last memento"]
    assert ruled.get(f"timegate/{SITE}/", Accept_Datetime="yesterday").status_code == 400


def test_cdx_spans_results_and_names_no_file(ruled):
    lines = [json.loads(x) for x in ruled.get(f"cdx?url={SITE}/&output=json&sort=reverse").text.splitlines()]

    assert [each["timestamp"] for each in lines] == [LATER, WHEN]
    assert "filename" not in lines[0]


def test_a_url_that_escapes_a_public_page_is_sent_back(ruled):
    referer = f"{ruled.url}/public/all/{WHEN}mp_/{SITE}/"

    assert "secret of public" in requests.get(f"{ruled.url}/public/page", headers={"Referer": referer}).text


def test_a_forwarded_address_from_a_stranger_is_ignored(tmp_path):
    with open_archive(tmp_path, proxies=()) as archive:
        archive.library.do(create_rule, archive.agency, site="*.example.org", level="institution")
        archive.add(page("/"))

        assert archive.status("/", CAMPUS) == 403


def test_a_takedown_is_pending_until_the_store_has_it_and_can_be_undone(archive):
    desk = archive.desk
    desk.press("/rights/takedowns/new", site=f"{SITE}/other", one_url="y", reason="A complaint")
    assert texts(desk.get("/rights/takedowns"), "td .badge") == ["Pending"]

    archive.push()
    assert texts(desk.get("/rights/takedowns"), "td .badge") == ["Taken down"]
    assert (archive.status("/other"), archive.status("/")) == (404, 200)

    desk.press("/rights/takedowns/1/undo", reason="Withdrawn")
    archive.push()
    assert archive.status("/other") == 200
    assert "Withdrawn" in text_of(desk.get("/rights/takedowns/1/history"))

    desk.store.close()
    desk.press("/rights/takedowns/new", site="example.org", reason="Again")
    archive.push()
    assert texts(desk.get("/rights/takedowns"), "td .badge") == ["Pending", "Undone"]
    assert "changes stay pending" in text_of(desk.get("/rights/takedowns"))


def test_permissions_and_zones_are_enforced_and_the_strictest_wins(archive):
    def statuses():
        return [archive.status("/", at) for at in (STREET, ROOM)]

    archive.change(Permission, access_status="on_site")
    assert statuses() == [403, 200]
    archive.change(Target, access_zone="restricted")
    assert statuses() == [404, 404]
    archive.change(Target, access_zone="public")
    archive.change(Permission, access_status="embargoed")
    assert statuses() == [403, 403]
    archive.change(Permission, open_access_on=date(2001, 1, 1))
    assert statuses() == [200, 200]
    archive.change(Permission, status="revoked")
    assert statuses() == [404, 404]


def test_each_of_several_permissions_binds_its_own_part(archive):
    values = {"patterns": ["example.org/other"], "agent_name": "A", "status": "approved"}
    second = archive.library.do(add_permission, 1, values | {"access_status": "on_site"})
    with archive.library.database.writing() as session:
        session.add(Reliance(permission_id=second.id, harvest_id=1))
        result = session.get(Material, 1).result
        assert statement_for(session, result, f"{SITE}/").text == WARNING
        decider = Access(assemble(session, archive.library.core.settings))

    def verdict(path, seed=f"{SITE}/"):
        return decider.decide(Item(result.id, url_key(SITE + path), seed), Viewer()).verdict

    assert [verdict("/"), verdict("/other/a"), verdict("/", seed="")] == ["open", "metadata", "metadata"]


def test_a_revisit_is_bound_by_its_agencys_rules_for_its_original():
    result = uuid4()
    published = Publication(result=result, extents=(access.Extent(collection=uuid4()),), agencies=(1,))
    item = Item(result, "org,example)/", original="org,other,news:8080)/a?utm_source=b")

    def verdict(place, agency):
        rule = Rule(level=Level.TAKEN_DOWN, places=(place,), agency=agency)
        return Access(RuleSet(publications=(published,), rules=(rule,))).decide(item, Viewer()).verdict

    assert verdict("*org,other", 1) == verdict("=org,other,news)/a", None) == "hidden"
    assert verdict("*org,other", 2) == verdict("org,other)/", 1) == "open"


def test_a_fourth_reader_waits_for_a_place(archive, monkeypatch):
    archive.change(Permission, access_status="limited")

    assert [archive.status("/", f"203.0.113.{n}") for n in (1, 2, 3, 4, 1)] == [200, 200, 200, 503, 200]
    monkeypatch.setattr(seats, "IDLE_SECONDS", 0)
    assert archive.status("/", "203.0.113.4") == 200


def test_only_what_is_published_is_served(archive):
    archive.change(Material, extent=Extent.PAGE, url=f"{SITE}/")
    assert [archive.status(each) for each in ("/", "/a.css", "/other")] == [200, 200, 404]
    assert len(archive.get("cdx?url=example.org/*").text.splitlines()) == 1

    archive.library.do(unpublish, archive.collection.id)
    archive.push()
    assert archive.status("/") == 404


def test_old_or_damaged_rules_close_the_archive_until_the_core_sends_them_again(archive, monkeypatch):
    later = time.time() + 3601
    with monkeypatch.context() as patch:
        patch.setattr(rules.time, "time", lambda: later)
        assert (archive.status(), archive.get("cdx?url=example.org").status_code) == (503, 503)

    (archive.desk.store.folder / "access/held.json").write_text("{")
    assert archive.status() == 503
    Pusher(archive.library.core).turn()
    assert archive.status() == 200


def test_a_restored_database_overtakes_the_stores_version(archive):
    for _ in range(3):
        Pusher(archive.library.core).turn()
    archive.library.do(unpublish, archive.collection.id)

    archive.change(Enforcement, issued=0, confirmed=0)

    assert archive.status() == 404


def test_the_schemes_decide_what_joins_a_collection_and_what_readers_are_told(archive):
    desk, library = archive.desk, archive.library

    def tasks():
        with library.database.reading() as session:
            return session.scalars(select(Task.path).where(Task.title.like("Tell %"))).all()

    assert not tasks()
    assert WARNING in text_of(desk.get("/rights", params={"url": SITE}))
    library.do(change_permission, 1, {"scheme": "implicit"})
    archive.add(page("/", when=LATER))
    [path] = tasks()
    desk.press(path, day="2020-01-01", how="By letter")
    assert not tasks()
    library.do(change_permission, 1, {"scheme": "open"})
    assert PUBLIC_DOMAIN in text_of(desk.get("/rights", params={"url": SITE}))

    with library.database.writing() as session:
        result = session.get(Material, 1).result
        with pytest.raises(RightsNeeded, match="recorded no rights"):
            check_rights(session, archive.agency + 1, result, [f"{SITE}/"])
        session.execute(update(Permission).values(status="requested"))
        with pytest.raises(RightsNeeded, match="is requested"):
            check_rights(session, archive.agency, result, [f"{SITE}/"])


def test_a_target_that_ignores_robots_txt_asks_for_the_right_to(archive):
    archive.change(Target, overrides={"robots": "ignore"})
    assert "ignores robots.txt" in text_of(archive.desk.get("/targets/1"))
    assert "ignores robots.txt" not in text_of(archive.desk.get("/harvests/1"))
    queued = archive.library.do(harvest_now, 1)
    assert "ignores robots.txt" in text_of(archive.desk.get(f"/harvests/{queued.id}"))

    archive.library.do(change_permission, 1, {"waives_robots": True})
    assert "ignores robots.txt" not in text_of(archive.desk.get("/targets/1"))


@pytest.mark.parametrize(
    ("path", "fields", "words"),
    [
        ("venues", {"networks": "192.0.2.7/24"}, "starts at its first address"),
        ("venues", {"networks": "::/0"}, "the whole internet"),
        ("venues", {"networks": "192.0.2.1-::1"}, "not an address or a range"),
        ("venues", {"networks": "::1", "login_url": "javascript:x"}, "starting with https://"),
        ("rules", {"site": "example.org", "level": "embargo"}, "the embargo ends"),
        ("rules", {"site": "example.org", "level": "limited"}, "how many may read"),
        ("rules", {"site": "example.org/?p=1", "level": "curators"}, "This address alone"),
        ("takedowns", {"site": "*.example.org", "one_url": "y", "reason": "x"}, "more than one address"),
    ],
)
def test_bad_input_is_refused_with_the_remedy(ruled, path, fields, words):
    reply = ruled.desk.post(f"/rights/{path}/new", kind="institution", name="Campus", venue_id=0, **fields)

    assert (reply.status_code, words in text_of(reply)) == (400, True)


@pytest.mark.parametrize(("level", "lacking"), [("institution", "network"), ("reading_room", "reading room")])
def test_a_rule_that_nobody_can_meet_says_so_to_curators_and_readers(library, curator, level, lacking):
    library.do(create_rule, 1, site="example.org", level=level)
    with library.database.reading() as session:
        rule_set = assemble(session, library.settings)
    held = Publication(result=uuid4(), agencies=(1,), extents=(access.Extent(collection=uuid4()),))
    deciding = Access(replace(rule_set, publications=(held,)))

    reason = deciding.decide(Item(held.result, url_key(f"{SITE}/")), Viewer()).reason
    assert "no place has been set up" in reason and "ask the institution" in reason
    assert f"Nobody can read it until the agency lists a {lacking}" in text_of(curator.get("/rights/rules"))
    library.do(create_venue, 1, kind="reading_room", name="Room", networks=ROOM)
    assert "Nobody can read it" not in text_of(curator.get("/rights/rules"))
