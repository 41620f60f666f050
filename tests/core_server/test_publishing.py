"""The rule set and the listings follow what has changed, in one core or in two."""

from contextlib import closing
from datetime import timedelta

import pytest
from sqlalchemy import delete, insert, select, update

from core_server.audit.models import AuditEntry
from core_server.authorisations.permissions import change_permission
from core_server.collections.labels import add_label, rename_label
from core_server.collections.material import describe_material, withdraw_material
from core_server.collections.models import Material
from core_server.collections.services import change_collection, create_collection, publish, unpublish
from core_server.columns import now
from core_server.harvests.holding import hold, release
from core_server.harvests.models import Harvest
from core_server.publishing import pushing, relisting
from core_server.publishing.current import current_access
from core_server.publishing.models import Edition, Listing
from core_server.publishing.pushing import Pusher
from core_server.review.services import endorse
from core_server.rights.models import Takedown
from core_server.rights.rules import change_rule, create_rule
from core_server.rights.takedowns import take_down, undo_takedown
from core_server.rights.venues import create_venue
from core_server.selection.targets import change_target
from core_server.targets.models import Seed, Target
from tests.core_server.collecting import add_harvests
from tests.core_server.library import Library

LONG_AGO = now() - timedelta(days=1)


@pytest.fixture
def library(tmp_path):
    """Sites a, b and c are harvests, targets, permissions and items 1, 2 and 3."""
    with closing(Library(tmp_path)) as it:
        it.do(create_collection, {"name": "All"})
        for name in "abc":
            harvest = it.harvested(f"https://{name}.example.org/")
            it.do(endorse, harvest, 1, "")
            it.do(add_harvests, 1, [harvest])
        it.do(publish, 1)
        it.execute(update(Material).values(changed_at=LONG_AGO))
        it.pusher = Pusher(it.core)
        yield it


@pytest.fixture
def described(monkeypatch):
    """The results that are read for the listings."""
    seen, descriptions = [], relisting.descriptions

    def noting(session, access, results):
        seen.extend(results)
        return descriptions(session, access, results)

    monkeypatch.setattr(relisting, "descriptions", noting)
    return seen


def state(library):
    with library.database.reading() as session:
        listings = select(Listing.material_id, Listing.record).where(Listing.listed)
        return current_access(session).rule_set, dict(session.execute(listings).all())


def close(library, name):
    return library.do(take_down, library.admin.agency_id, site=f"{name}.example.org", reason="A complaint")


def test_each_change_reads_only_what_it_concerns_and_ends_as_a_whole_pass_would(library, described):
    do, agency = library.do, library.admin.agency_id
    do(add_label, 1, "Parties")
    library.pusher.turn()
    changes = [
        (1, lambda: close(library, "a")),
        (1, lambda: do(undo_takedown, 1, "Settled")),
        (1, lambda: do(create_rule, agency, site="b.example.org", level="curators")),
        (2, lambda: do(change_rule, 1, site="c.example.org", level="reading_room")),
        (3, lambda: do(create_venue, agency, kind="reading_room", name="Hall", networks="192.0.2.7")),
        (1, lambda: do(change_target, 1, dublin_core={"creator": "A party"})),
        (1, lambda: do(change_target, 1, access_zone="on_site")),
        (1, lambda: do(change_permission, 2, {"copyright_statement": "The party's"})),
        (1, lambda: do(hold, 2, "In doubt")),
        (1, lambda: do(release, 2)),
        (1, lambda: do(describe_material, 1, 2, "New", [1])),
        (3, lambda: do(rename_label, 1, 1, "Sides")),
        (3, lambda: do(change_collection, 1, {"name": "All", "rights_statement": "Ours"})),
        (1, lambda: do(withdraw_material, 1, [2])),
        (3, lambda: do(unpublish, 1)),
    ]
    for step, (count, change) in enumerate(changes):
        before = state(library)
        described.clear()
        change()
        library.pusher.turn()
        after, read = state(library), len(described)
        Pusher(library.core).turn()

        assert read == count, step
        assert before != after == state(library), step


def test_a_change_to_nothing_published_makes_no_version(library):
    library.pusher.turn()
    harvest, draft = library.harvested("https://d.example.org/"), library.do(create_collection, {"name": "D"})
    library.do(endorse, harvest, 1, "")
    library.do(add_harvests, draft.id, [harvest])
    library.do(change_target, 4, dublin_core={"creator": "A party"})

    library.pusher.turn()

    with library.database.reading() as session:
        assert session.scalar(select(Edition.version)) == 1


def test_closing_a_target_closes_its_seeds_in_a_groups_harvest(library):
    library.execute(update(Target).filter_by(id=1).values(is_group=True))
    library.execute(update(Harvest).filter_by(id=2).values(target_id=1))
    library.pusher.turn()
    with library.database.reading() as session:
        member = session.scalar(select(Seed.target_id).filter_by(url="https://b.example.org/"))

    for zone, listed in (("restricted", {1, 3}), ("public", {1, 2, 3})):
        library.do(change_target, member, access_zone=zone)
        library.pusher.turn()
        assert state(library)[1].keys() == listed


def test_a_takedown_goes_ahead_of_a_long_pass_and_the_site_stays_open(library, described, monkeypatch):
    library.pusher.turn()
    monkeypatch.setattr(relisting, "BATCH", 1)
    library.do(change_collection, 1, {"name": "All", "rights_statement": "Ours"})
    close(library, "b")
    library.execute(update(Takedown).values(made_at=LONG_AGO))
    described.clear()

    library.pusher.supply_store()

    assert library.pusher.keep_listings()
    assert (len(described), state(library)[1].keys()) == (1, {1, 3})
    library.pusher.turn()
    assert [each["rights"][-1] for each in state(library)[1].values()] == ["Ours", "Ours"]


def test_an_entry_that_is_committed_after_later_ones_is_not_missed(library):
    library.pusher.turn()
    library.do(hold, 2, "In doubt")
    with library.database.reading() as session:
        late = session.execute(select(AuditEntry.__table__).order_by(AuditEntry.id.desc())).mappings().first()
    library.execute(insert(AuditEntry).values({**late, "id": late["id"] + 500, "subject_type": "users"}))
    library.execute(delete(AuditEntry).filter_by(id=late["id"]))
    library.pusher.turn()
    assert 2 in state(library)[1]

    library.execute(insert(AuditEntry).values(dict(late)))
    library.pusher.turn()

    assert 2 not in state(library)[1]


def test_a_core_that_is_overtaken_while_listing_writes_nothing_stale(library, monkeypatch):
    other, descriptions = Pusher(library.core), relisting.descriptions

    def overtaken(*arguments):
        stale = list(descriptions(*arguments))
        monkeypatch.undo()
        close(library, "a")
        other.turn()
        return stale

    monkeypatch.setattr(relisting, "descriptions", overtaken)

    for _ in range(2):
        library.pusher.turn()
        assert state(library)[1].keys() == {2, 3}


def test_an_overtaken_core_finishes_what_the_other_never_saw(library, monkeypatch):
    monkeypatch.setattr(pushing, "RETRY_SECONDS", 0)
    one, other = library.pusher, Pusher(library.core)
    close(library, "a")
    one.turn()
    other.turn()
    library.do(undo_takedown, 1, "A mistake")
    one.turn()
    close(library, "a")
    one.supply_store()
    other.turn()
    one.keep_listings()
    assert 1 in state(library)[1]

    one.turn()

    assert state(library)[1].keys() == {2, 3}
