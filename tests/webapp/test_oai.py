"""OAI-PMH and the listings beneath it. Every reply is checked against the schema, and Sickle harvests."""

import time
from contextlib import closing, contextmanager
from datetime import date, timedelta

import pytest
import requests
from lxml import etree
from sickle import Sickle
from sqlalchemy import select, update

from core_server.authorisations.models import Permission
from core_server.collections.material import describe_material, withdraw_material
from core_server.collections.models import Extent, Material
from core_server.collections.services import create_collection, delete_collection, publish, unpublish
from core_server.columns import now
from core_server.publishing import assembling, pushing
from core_server.publishing.current import current_access
from core_server.publishing.listed import decision_for, listed_material, seeds_shown
from core_server.publishing.models import Edition, Listing
from core_server.publishing.pushing import Pusher
from core_server.review.services import endorse
from core_server.rights.models import Takedown
from core_server.rights.rules import create_rule
from core_server.rights.statements import WARNING
from core_server.rights.takedowns import take_down, undo_takedown
from core_server.system.models import StoredParameters
from core_server.targets.models import DUBLIN_CORE, Target
from harvestry_common.serving import listening
from tests.core_server.collecting import add_harvests
from tests.core_server.library import Library
from tests.ports import free_ports
from tests.waiting import eventually
from webapp.api.oai import verbs
from webapp.api.oai.app import OaiPmh
from wsdl.access import Viewer

RECORDS = "verb=ListRecords&metadataPrefix=oai_dc"
ELEMENTS = set(DUBLIN_CORE) - {"issn", "isbn"}
LONG_AGO = now() - timedelta(days=400)


class Repository:
    """Its store is down throughout, which neither the listings nor OAI-PMH may mind."""

    def __init__(self, library, schema):
        self.library, self.schema, self.do = library, schema, library.do
        self.url, self.agency = f"{library.settings.url}/oai", library.admin.agency_id
        self.push = Pusher(library.core).turn
        self.collection = self.do(create_collection, {"name": "Elections", "description": "Of 2020"})

    def add(self, *seeds, collection=None, published=True):
        harvest, collection = self.library.harvested(*seeds), collection or self.collection
        self.do(endorse, harvest, 1, "")
        [material] = self.do(add_harvests, collection.id, [harvest])
        if published:
            self.do(publish, collection.id)
        return material

    def set(self, model, *where, **values):
        with self.library.database.writing() as session:
            session.execute(update(model).where(*where).values(values))

    def take_down(self, site):
        return self.do(take_down, self.agency, site=site, reason="A complaint")

    def ask(self, query):
        reply = requests.get(f"{self.url}?{query}")
        assert (reply.status_code, reply.headers["Content-Type"]) == (200, "text/xml; charset=utf-8")
        self.schema.assertValid(root := etree.fromstring(reply.content))
        assert {etree.QName(each).localname for each in root.iterfind(".//{*}dc/*")} <= ELEMENTS
        return root

    def harvest(self, method="GET", **more):
        found = Sickle(self.url, http_method=method).ListRecords(metadataPrefix="oai_dc", **more)
        return {each.header.identifier: each for each in found}

    def changes(self, after):
        """What an incremental harvest gets, each item as whether it is there."""
        self.push()
        self.set(Listing, changed_at=LONG_AGO)
        since = self.ask("verb=Identify").findtext("{*}responseDate")
        after()
        self.push()
        headers = self.ask(f"{RECORDS}&from={since}").iterfind(".//{*}header")
        return {each.findtext("{*}identifier"): each.get("status") is None for each in headers}


@contextmanager
def open_repository(folder, schemas, database_url=None):
    port = free_ports()
    with (
        closing(Library(folder, database_url, port=port)) as library,
        listening(OaiPmh(library.core), "127.0.0.1", port),
    ):
        yield Repository(library, etree.XMLSchema(file=str(schemas / "OAI-PMH.xsd")))


@pytest.fixture
def repository(tmp_path, schemas):
    with open_repository(tmp_path, schemas) as opened:
        yield opened


@pytest.fixture(scope="module")
def filled(tmp_path_factory, schemas):
    with open_repository(tmp_path_factory.mktemp("oai"), schemas) as it:
        it.other = it.do(create_collection, {"name": "Māori <sport>"})
        it.items = [it.add(f"https://{name}.example.org/") for name in "abc"]
        it.items.append(it.add("https://d.example.org/", collection=it.other))
        it.do(create_rule, it.agency, site="b.example.org", level="embargo", opens_on=date(2999, 1, 1))
        said = {"creator": "Bell\x07 & <Co> \ufffe\ud800 ]]>", "issn": "1234-5679", "subject": "Voting"}
        it.set(Target, Target.id == 1, dublin_core=said)
        it.push()
        for day, item in enumerate(it.items, 1):
            moment = now().replace(2020, 3, day, 12, 0, 0, 500_000)
            it.set(Listing, Listing.material_id == item.id, changed_at=moment)
        it.names = [each.uuid.urn for each in it.items]
        yield it


@pytest.fixture(autouse=True)
def short_pages(monkeypatch):
    monkeypatch.setattr(verbs, "PAGE_SIZE", 1)


def error_in(root):
    return root.find("{*}error").get("code")


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_sickle_uses_all_six_verbs(filled, method):
    sickle, records = Sickle(filled.url, http_method=method), filled.harvest(method)
    first, embargoed = (records[each].metadata for each in filled.names[:2])

    assert list(records) == filled.names
    assert [each.identifier for each in sickle.ListIdentifiers(metadataPrefix="oai_dc")] == filled.names
    assert sickle.GetRecord(identifier=filled.names[0], metadataPrefix="oai_dc").metadata == first
    assert [each.setName for each in sickle.ListSets()] == ["Elections", "Māori <sport>"]
    assert [each.metadataPrefix for each in sickle.ListMetadataFormats()] == ["oai_dc"]
    assert (sickle.Identify().baseURL, sickle.Identify().deletedRecord) == (filled.url, "persistent")
    assert first["creator"] == ["Bell\ufffd & <Co> \ufffd\ufffd ]]>"]
    assert first["identifier"] == [
        f"{filled.library.settings.url}/read/items/{filled.items[0].uuid}",
        "urn:issn:1234-5679",
    ]
    assert (first["source"], first["rights"]) == (["https://a.example.org/"], [WARNING])
    assert embargoed["rights"] == ["This material is under embargo until 1 January 2999.", WARNING]


@pytest.mark.parametrize(
    ("query", "pages"),
    [
        ("verb=Identify", 1),
        ("verb=ListMetadataFormats&identifier={}", 1),
        ("verb=GetRecord&metadataPrefix=oai_dc&identifier={}", 1),
        ("verb=ListSets", 2),
        ("verb=ListIdentifiers&metadataPrefix=oai_dc", 4),
        (RECORDS, 4),
    ],
)
def test_every_page_of_every_verb_is_valid(filled, query, pages):
    verb = query.partition("&")[0]
    replies = [filled.ask(query.format(filled.names[0]))]
    while token := replies[-1].findtext(".//{*}resumptionToken"):
        replies.append(filled.ask(f"{verb}&resumptionToken={token}"))

    assert [etree.QName(each[2]).localname for each in replies] == [verb.removeprefix("verb=")] * pages
    assert (replies[-1].find(".//{*}resumptionToken") is not None) == (pages > 1)


@pytest.mark.parametrize(
    ("selection", "numbers"),
    [
        ({"from": "2020-03-02", "until": "2020-03-03"}, [1, 2]),
        ({"from": "2020-03-02T12:00:00Z", "until": "2020-03-02T12:00:00Z"}, [1]),
        ({"from": "2020-03-03T12:00:01Z"}, [3]),
        ({"until": "2020-03-02T11:59:59Z"}, [0]),
        ({"from": "0001-01-01", "until": "9999-12-31"}, [0, 1, 2, 3]),
    ],
)
def test_a_period_includes_both_its_ends(filled, selection, numbers):
    assert list(filled.harvest(**selection)) == [filled.names[each] for each in numbers]


def test_a_set_is_a_collection(filled):
    assert list(filled.harvest(set=str(filled.collection.uuid))) == filled.names[:3]
    assert filled.harvest()[filled.names[3]].header.setSpecs == [str(filled.other.uuid)]


@pytest.mark.parametrize(
    ("query", "code"),
    [
        ("", "badVerb"),
        ("verb=%00%FF", "badVerb"),
        ("verb=Identify&verb=Identify", "badVerb"),
        ("verb=Identify&%01=1", "badArgument"),
        ("verb=ListRecords", "badArgument"),
        ("verb=GetRecord&metadataPrefix=oai_dc", "badArgument"),
        (f"{RECORDS}&metadataPrefix=oai_dc", "badArgument"),
        (f"{RECORDS}&resumptionToken=a", "badArgument"),
        (f"{RECORDS}&set=", "badArgument"),
        (f"{RECORDS}&set=a+b", "badArgument"),
        (f"{RECORDS}&from=2020-02-30", "badArgument"),
        (f"{RECORDS}&from=2020-03-01T12:00:00", "badArgument"),
        (f"{RECORDS}&from=2020-03-02&until=2020-03-01", "badArgument"),
        (f"{RECORDS}&from=2020-03-01&until=2020-03-02T00:00:00Z", "badArgument"),
        ("verb=ListRecords&resumptionToken=%00%C3%A9", "badResumptionToken"),
        ("verb=ListSets&resumptionToken=e30", "badResumptionToken"),
        ("verb=ListRecords&metadataPrefix=marc21", "cannotDisseminateFormat"),
        ("verb=GetRecord&metadataPrefix=mods&identifier={}", "cannotDisseminateFormat"),
        ("verb=GetRecord&metadataPrefix=oai_dc&identifier=http://[%22%25", "idDoesNotExist"),
        ("verb=ListMetadataFormats&identifier=urn:uuid:1", "idDoesNotExist"),
        (f"{RECORDS}&from=2999-01-01", "noRecordsMatch"),
        (f"{RECORDS}&set=nothing", "noRecordsMatch"),
    ],
)
def test_errors(filled, query, code):
    root = filled.ask(query.format(filled.names[0]))

    assert error_in(root) == code
    assert bool(root.find("{*}request").attrib) == (code not in ("badVerb", "badArgument"))


def test_a_form_that_arrives_in_pieces_is_read_whole(filled):
    pieces = iter([RECORDS.encode(), b"&set=nothing"])

    assert error_in(etree.fromstring(requests.post(filled.url, pieces).content)) == "noRecordsMatch"


def test_other_methods_and_long_requests_are_refused(filled):
    assert requests.put(filled.url).status_code == 405
    assert requests.post(filled.url, {"verb": "x" * 9000}).status_code == 413


def test_an_empty_repository_has_no_sets_and_says_who_runs_it(repository):
    with repository.library.database.writing() as session:
        session.merge(StoredParameters(id=1, values={"repository_email": "web@library.example"}))
    repository.push()

    assert error_in(repository.ask("verb=ListSets")) == "noSetHierarchy"
    assert error_in(repository.ask(RECORDS)) == "noRecordsMatch"
    assert repository.ask("verb=Identify").findtext(".//{*}adminEmail") == "web@library.example"


def test_an_incremental_harvest_gets_each_change_and_no_more(tmp_path, schemas, database_url, monkeypatch):
    monkeypatch.setattr(verbs, "PAGE_SIZE", 10)
    with open_repository(tmp_path, schemas, database_url) as it:
        first, second = (it.add(f"https://{name}.example.org/") for name in "ab")
        a, b, collection = first.uuid.urn, second.uuid.urn, it.collection.id

        def rule(site, level):
            return lambda: it.do(create_rule, it.agency, site=site, level=level)

        assert it.changes(lambda: Pusher(it.library.core).turn()) == {}
        assert it.changes(lambda: it.do(describe_material, collection, first.id, "New", [])) == {a: True}
        assert it.changes(rule("b.example.org", "reading_room")) == {b: True}
        assert it.changes(lambda: it.take_down("a.example.org")) == {a: False}
        assert it.changes(lambda: it.do(undo_takedown, 1, "Settled")) == {a: True}
        assert it.changes(lambda: it.do(unpublish, collection)) == {a: False, b: False}
        assert it.changes(lambda: it.do(publish, collection)) == {a: True, b: True}
        assert it.changes(lambda: it.do(withdraw_material, collection, [second.id])) == {b: False}
        assert it.changes(rule("*.example.org", "curators")) == {a: False}

        it.do(unpublish, collection)
        it.do(delete_collection, collection)
        it.push()
        monkeypatch.setattr(verbs, "PAGE_SIZE", 1)
        assert {name: each.deleted for name, each in it.harvest().items()} == {a: True, b: True}
        assert b"example.org" not in etree.tostring(it.ask(RECORDS))


def test_what_was_never_listed_never_appears(repository):
    it = repository
    withdrawn = it.add("https://c.example.org/", published=False)
    it.push()
    it.do(withdraw_material, it.collection.id, [withdrawn.id])
    shown, hidden = it.add("https://a.example.org/"), it.add("https://b.example.org/")
    it.take_down("b.example.org")
    it.push()
    it.do(unpublish, it.collection.id)
    it.push()

    assert list(it.harvest()) == [shown.uuid.urn]
    for each in (withdrawn, hidden):
        reply = it.ask(f"verb=GetRecord&metadataPrefix=oai_dc&identifier={each.uuid.urn}")
        assert error_in(reply) == "idDoesNotExist"


def test_a_token_outlasts_changes_and_misses_none(repository):
    items = [repository.add(f"https://{name}.example.org/") for name in "abc"]
    repository.push()
    records = Sickle(repository.url).ListRecords(metadataPrefix="oai_dc")
    first = next(records)

    repository.do(withdraw_material, repository.collection.id, [items[0].id])
    Pusher(repository.library.core).turn()

    assert [(each.header.identifier, each.deleted) for each in (first, *records)] == [
        *((each.uuid.urn, False) for each in items),
        (items[0].uuid.urn, True),
    ]


def test_a_change_that_was_stamped_before_a_harvest_and_committed_after_it_is_in_the_next(repository):
    item = repository.add("https://a.example.org/")
    repository.push()
    since = repository.ask(RECORDS).findtext("{*}responseDate")

    # As a core leaves it that is killed between writing a change and settling it.
    repository.set(Listing, changed_at=LONG_AGO, settled=False)
    assert repository.harvest(**{"from": since})[item.uuid.urn].header.datestamp == since

    Pusher(repository.library.core).turn()
    with repository.library.database.reading() as session:
        assert session.scalar(select(Listing.settled).where(Listing.changed_at > LONG_AGO))


def test_a_rule_that_runs_out_lists_its_material_by_itself(repository, monkeypatch):
    repository.add("https://a.example.org/")
    repository.set(Permission, access_status="restricted", open_access_on=date(2999, 1, 1))
    repository.push()
    assert error_in(repository.ask(RECORDS)) == "noRecordsMatch"

    soon = now() + timedelta(seconds=0.5)
    monkeypatch.setattr(assembling, "_start_of", lambda *_: soon)
    push = Pusher(repository.library.core).turn
    eventually(lambda: push() or repository.ask(RECORDS).find(".//{*}metadata") is not None)


def test_rules_that_are_missing_old_or_behind_a_takedown_close_it(repository, monkeypatch):
    def status():
        reply = requests.get(f"{repository.url}?{RECORDS}")
        assert reply.ok or reply.headers["Retry-After"] == "30"
        return reply.status_code

    repository.add("https://a.example.org/")
    assert status() == 503
    repository.push()
    assert status() == 200

    repository.set(Edition, renewed_at=LONG_AGO)
    assert status() == 503
    later = time.monotonic() + pushing.RENEW_SECONDS
    with monkeypatch.context() as patch:
        patch.setattr(pushing.time, "monotonic", lambda: later)
        repository.push()
    assert status() == 200

    repository.take_down("a.example.org")
    repository.set(Takedown, made_at=LONG_AGO)
    assert status() == 503
    repository.push()
    assert status() == 200


def test_a_hidden_seed_is_named_nowhere(repository):
    it, seeds = repository, ["https://a.example.org/", "https://b.example.org/"]
    item = it.add(*seeds)
    it.set(Target, dublin_core={"description": "All about A"})

    def seen():
        Pusher(it.library.core).turn()
        with it.library.database.reading() as session:
            access, material = current_access(session), session.get(Material, item.id)
            record = session.scalar(listed_material(Listing.record))
            assert (decision_for(access, material, Viewer()).verdict == "hidden") == (record is None)
            return record and (record["source"], "description" in record, seeds_shown(access, material))

    assert seen() == (seeds[:1], True, seeds)
    it.take_down("b.example.org")
    assert seen() == (seeds[:1], True, seeds[:1])
    it.do(undo_takedown, 1, "A mistake")
    it.take_down("a.example.org")
    assert seen() is None
    it.set(Material, extent=Extent.SEED, url=seeds[1])
    assert seen() == (seeds[1:], False, seeds[1:])
