"""What a host's page finds, and what stopping and excluding do. tests/webapp has the pages."""

import pytest

from core_server.archiving.models import Deposit
from core_server.authorisations.site_exclusions import exclude_site, lift_site_exclusion
from core_server.authority import Scope
from core_server.collections.services import create_collection
from core_server.columns import now
from core_server.complaints import visits
from core_server.complaints.acting import keep_away, stop_harvests
from core_server.complaints.crawls import crawls_at
from core_server.complaints.hosts import Host
from core_server.complaints.standing import standing_of
from core_server.harvests.control import steer
from core_server.harvests.excluding import keep_exclusions_current
from core_server.harvests.lifecycle import Action
from core_server.harvests.models import Harvest
from core_server.review.services import endorse
from core_server.rights.takedowns import take_down
from core_server.scheduling.deferring import Rechecks
from core_server.tallies.services import record_tallies
from harvestry_common.errors import Forbidden, Invalid
from tests.core_server.collecting import add_harvests
from tests.core_server.snapshotting import Snapshotter
from wsdl.asset_store import ResultTally, TalliedBy

HOST = Host("example.org")


def captured(library, harvest, *hosts):
    with library.database.writing() as session:
        it = session.get(Harvest, harvest)
        rows = [ResultTally(TalliedBy.HOST, each, 2, 100) for each in hosts]
        record_tallies(session, it.results[0].id, harvest, it.agency_id, now(), rows)
    return harvest


def visits_to(library, host=HOST, by=None, before=0):
    actor = by or library.admin
    with library.database.reading() as session:
        return visits.visits_to(session, actor, host, visits.targets_on(session, actor, host), before)


def numbers(found):
    return [each.harvest.id for each in found.rows]


@pytest.mark.parametrize(
    ("typed", "name", "url"),
    [
        (" WWW.Example.org. ", "example.org", ""),
        ("<owner@example.org>", "example.org", ""),
        ("*.example.org", "example.org", ""),
        ("(example.org),", "example.org", ""),
        ("mailto:owner@example.org?subject=Stop", "example.org", ""),
        ("https://me:secret@example.org/a", "example.org", "https://example.org/a"),
        ("https://archive.test/public/all/2020/http://example.org/a", "example.org", "http://example.org/a"),
        ("archive.test/grant/a.b/20200101000000mp_/http://example.org/", "example.org", ""),
        ("http://www.example.org:8080/a?b=@c", "example.org", "http://www.example.org:8080/a?b=@c"),
        ("māori.example", "xn--mori-qsa.example", ""),
        ("192.0.2.1:81", "192.0.2.1", ""),
        ("2001:db8::1", "[2001:db8::1]", ""),
    ],
)
def test_a_host_is_read_from_whatever_is_pasted_and_from_its_own_path(typed, name, url):
    host = Host.read(typed)

    assert (host.name, host.url) == (name, url)
    assert Host.read(host.path.removeprefix("/complaints/")).name == name


@pytest.mark.parametrize(
    "typed", ["", "two words", "example", "ftp://example.org/", "a" * 5000, "http://[", "a(b.example"]
)
def test_what_names_no_host_is_refused(typed):
    with pytest.raises(Invalid, match="not a host or an address"):
        Host.read(typed)


def test_every_harvest_that_touched_a_host_is_found_within_the_actors_reach(any_library, monkeypatch):
    library = any_library
    guest = library.user("guest", Scope.AGENCY, agency="Museum")
    own = captured(library, library.harvested("https://www.example.org/"), "www.example.org")
    embedding = captured(library, library.harvested("https://example.net/"), "example.net", "img.example.org")
    captured(library, library.harvested("https://notexample.org/example.org"), "notexample.org")
    aborted, _ = library.running("https://example.org/news/")
    library.do(steer, aborted, Action.ABORT)
    foreign = captured(library, library.harvested("https://example.com/", by=guest), "example.org")
    library.do(endorse, own, 1, "")
    library.do(add_harvests, library.do(create_collection, {"name": "Elections"}).id, [own])
    with library.database.writing() as session:
        result = session.get(Harvest, own).endorsed
        result.receipt = "IE42"
        session.add(Deposit(result_id=result.id, manifest_sha256=""))
    library.do(take_down, 1, site="https://img.example.org/a.png?x=1", one_url=True, reason="Private")
    library.do(take_down, 1, site="*.notexample.org", reason="Another site")

    found = visits_to(library)

    assert numbers(found) == [foreign, aborted, embedding, own]
    assert (found.rows[2].seeds, found.rows[2].hosts) == ([], {"img.example.org": 2})
    assert ([it.name for it in found.rows[3].collections], found.rows[3].deposits) == (
        ["“Elections”"],
        ["The archive: IE42"],
    )
    assert numbers(visits_to(library, Host("img.example.org"))) == [embedding]
    assert numbers(visits_to(library, by=guest)) == [foreign]
    assert numbers(visits_to(library, by=library.user("junior", Scope.OWNER))) == []
    ours, theirs = (library.do(standing_of, HOST, by=each) for each in (library.admin, guest))
    assert (len(ours.permissions), [each.reason for each in ours.takedowns]) == (2, ["Private"])
    assert not (theirs.permissions or theirs.takedowns)
    monkeypatch.setattr(visits, "PAGE_SIZE", 3)
    last = visits_to(library, before=visits_to(library).more)
    assert (numbers(last), last.more) == ([own], 0)


def test_an_exclusion_binds_the_agencys_running_and_later_harvests_until_it_is_lifted(library):
    guest = library.user("guest", Scope.AGENCY, agency="Museum")
    embedding, _ = library.running("https://example.net/")
    waiting, foreign = library.queue(), library.queue(by=guest)
    with pytest.raises(Forbidden):
        library.do(exclude_site, 1, "*.example.org", "Not theirs to say", by=guest)
    with pytest.raises(Forbidden):
        library.do(keep_away, guest.agency_id, "example.org", "Nor this", everywhere=True, by=guest)

    first, again = (library.do(exclude_site, 1, "*.example.org", "The owner rang") for _ in range(2))
    keep_exclusions_current(library.database)
    library.dispatch()

    assert first.id == again.id
    assert library.look(embedding, lambda it: it.attempt.excluded_since) == ["*.example.org"]
    assert "the agency has excluded *.example.org" in library.situation(waiting)
    assert (library.state(foreign), library.look(foreign, lambda it: it.exclusions)) == ("running", [])
    later, _ = library.running("https://example.com/")
    assert library.look(later, lambda it: it.exclusions) == ["*.example.org"]

    library.do(lift_site_exclusion, first.id, "Settled")
    with library.database.writing() as session:
        session.get(Harvest, waiting).not_before = None
    Rechecks().take_turn(library.database)
    library.dispatch()
    assert library.state(waiting) == "running"


def test_stopping_passes_over_what_has_ended_and_is_all_or_nothing(library):
    guest = library.user("guest", Scope.AGENCY, agency="Museum")
    ended, (theirs, _) = library.harvested("https://example.org/a/"), library.running(by=guest)
    ours, _ = library.running()
    [crawl] = crawls_at(library.core, guest, HOST)
    assert (crawl.harvest_id, crawl.is_for_it_alone, bool(crawl.trouble)) == (theirs, True, True)
    with pytest.raises(Forbidden):
        library.do(stop_harvests, HOST, [theirs, ours], "The owner rang", by=guest)

    assert library.do(stop_harvests, HOST, [ended, ours], "The owner rang") == 1

    assert (library.state(ours), library.state(theirs)) == ("stopping", "running")
    assert library.history(ours)[-2:] == [("admin", "complaint"), ("admin", "stop")]


def test_a_snapshots_job_is_found_by_its_domains_and_goes_on_without_an_excluded_one(library):
    snapshot, host = Snapshotter(library), Host("a.test")
    snapshot.add_domains("a.test", "b.test")
    snapshot.create()
    snapshot.start()

    [visit] = visits_to(library, host).rows
    [crawl] = crawls_at(library.core, library.admin, host)
    library.do(exclude_site, 1, "*.a.test", "The owner rang")
    keep_exclusions_current(library.database)

    assert visit.harvest.in_snapshot and crawl.is_there and not crawl.is_for_it_alone
    assert library.look(crawl.harvest_id, lambda it: (it.state, it.exclusions)) == ("running", ["*.a.test"])
