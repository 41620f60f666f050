"""Collections through their service functions. tests/webapp has seeds and pages, which need a store."""

from datetime import timedelta
from uuid import uuid4

import pytest
from sqlalchemy import select

from core_server.accounts.models import User
from core_server.administration.ownership import holdings
from core_server.authority import Privilege, Scope
from core_server.collections import finding, labels, services
from core_server.collections.following import dismiss_candidate, follow, unfollow
from core_server.collections.material import label_material, recall_harvest, withdraw_material
from core_server.collections.models import Collection, Material
from core_server.collections.published import published_material
from core_server.columns import now
from core_server.groups.models import Membership
from core_server.harvests.lifecycle import State
from core_server.harvests.models import Harvest, Result, ResultState
from core_server.harvests.starting import harvest_now
from core_server.intray.models import Notification, Task
from core_server.publishing.borrowing import borrow_material, list_borrowable
from core_server.publishing.pushing import Pusher
from core_server.reports.catalogue import REPORTS, run_report
from core_server.reports.criteria import Criteria
from core_server.retention.purging import order_purges, purge_date
from core_server.retention.restoring import drop_copy
from core_server.review.services import endorse, material_address, unendorse
from core_server.rights.clearing import RightsNeeded
from core_server.rights.takedowns import take_down, undo_takedown
from core_server.targets.models import Target
from core_server.workflow.models import Step
from harvestry_common.errors import Conflict, EditedMeanwhile, Forbidden, Invalid, NameTaken, NotFound
from tests.core_server.collecting import add_harvests


def create(library, name="Elections", by=None, **options):
    return library.do(services.create_collection, {"name": name}, by=by, **options).id


def endorsed(library, *seeds, **details):
    harvest = library.harvested(*seeds, **details)
    library.do(endorse, harvest, 1, "")
    return harvest


def endorsed_again(library):
    harvest = library.do(harvest_now, 1).id
    library.deliver(*library.start(harvest))
    library.do(endorse, harvest, 1, "")
    return harvest


def published(library):
    return library.all(published_material(Material.harvest_id).order_by(Material.id))


def archive_long_ago(library, harvest_id):
    with library.database.writing() as session:
        harvest = session.get(Harvest, harvest_id)
        harvest.state, harvest.closed_at = State.ARCHIVED, now() - timedelta(days=99)
        harvest.agency.keep_archived_days = 1


def test_only_what_a_published_collection_holds_is_published(library):
    collection, harvest = create(library), endorsed(library)
    with pytest.raises(Conflict, match="empty"):
        library.do(services.publish, collection)
    [first] = library.do(add_harvests, collection, [harvest])
    assert published(library) == []

    library.do(services.publish, collection)
    assert published(library) == [harvest]
    assert library.do(withdraw_material, collection, [first.id], "A mistake") == 1
    assert library.do(withdraw_material, collection, [first.id]) == 0
    assert published(library) == []
    [back] = library.do(borrow_material, collection, [first.id])
    assert (published(library), back.uuid, back.borrowed_from_id) == ([harvest], first.uuid, None)
    library.do(services.unpublish, collection)
    assert published(library) == []


def test_every_database_counts_searches_and_keeps_alike(any_library):
    library = any_library
    first, second = create(library, "Māori Elections", image=b"GIF89a\0"), create(library, "Other")
    harvest = endorsed(library)
    library.do(follow, first, 1)
    library.do(add_harvests, first, [harvest])
    endorsed_again(library)
    archive_long_ago(library, harvest)

    with library.database.reading() as session:
        assert finding.sizes_of(session, select(Collection.id)) == {first: (2, 6, 2000)}
        assert len(list_borrowable(session, library.admin, second, words="maori example").rows) == 2
        report = run_report(session, library.admin, REPORTS["collections"], Criteria())
        assert report.findings.total[5:10] == (2, 6, 2000, 2, 0)
    assert not order_purges(library.database)
    library.do(services.delete_collection, first)
    assert order_purges(library.database)


def test_adding_is_all_or_nothing_and_starts_the_copies_once(library):
    collection, good = create(library), endorsed(library)
    unreviewed = library.harvested("https://example.net/")
    with pytest.raises(Conflict, match="Only an endorsed result"):
        library.do(add_harvests, collection, [good, unreviewed])
    assert library.all(select(Material)) == []

    for _ in range(2):
        library.do(add_harvests, collection, [good, good])

    assert len(library.all(select(Material))) == 1
    result = library.look(good, lambda it: it.endorsed.id)
    assert library.all(select(Step.subject_id).where(Step.name == "copy")) == [result]


def test_creating_can_be_repeated_and_a_stale_edit_is_refused(library):
    key = uuid4()
    assert create(library, key=key) == create(library, key=key) == 1
    with pytest.raises(NameTaken):
        create(library)
    made = library.all(select(Collection))[0]

    changed = library.do(services.change_collection, 1, {"description": "ā" * 20_000}, 1)

    assert changed.updated_at > made.updated_at and changed.created_at == made.created_at
    with pytest.raises(EditedMeanwhile):
        library.do(services.change_collection, 1, {"name": "Polls"}, 1)


@pytest.mark.parametrize(
    ("details", "options", "field"),
    [
        ({"name": " "}, {}, "name"),
        ({"description": "a" * 20_001}, {}, "description"),
        ({"agreement_url": "javascript:alert(1)"}, {}, "agreement_url"),
        ({}, {"co_curators": ["nobody"]}, "co_curators"),
        ({}, {"label_names": list(map(str, range(101)))}, "labels"),
        ({}, {"image": b"<svg/>"}, "image"),
        ({}, {"image": b"GIF89a" + bytes(2 * 10**6)}, "image"),
    ],
)
def test_bad_values_are_refused_by_name(library, details, options, field):
    with pytest.raises(Invalid) as refusal:
        library.do(services.create_collection, {"name": "Elections"} | details, **options)

    assert refusal.value.field == field and library.all(select(Collection)) == []


def test_a_co_curator_of_another_agency_curates_and_sponsors_but_does_not_own(library):
    guest = library.user("guest", Scope.AGENCY, agency="Museum")
    collection, harvest = create(library), endorsed(library)
    [item] = library.do(add_harvests, collection, [harvest])
    with pytest.raises(Forbidden):
        library.do(labels.add_label, collection, "Parties", by=guest)

    library.do(services.set_co_curators, collection, ["Guest"])

    library.do(labels.add_label, collection, "Parties", by=guest)
    with library.database.reading() as session:
        [listed] = finding.list_collections(session, guest, mine=True).rows
        assert list(map(str, listed.sponsors)) == ["Library", "Museum"]
        assert "/grant/" in material_address(session, library.settings, guest, session.get(Material, item.id))
    for service, *arguments in (
        (services.delete_collection,),
        (services.set_co_curators, ["guest", "admin"]),
        (services.transfer_collection, guest.user_id),
        (add_harvests, [harvest]),
        (follow, 1),
    ):
        with pytest.raises(Forbidden):
            library.do(service, collection, *arguments, by=guest)
    library.do(services.set_co_curators, collection, [], by=guest)
    with pytest.raises(Forbidden):
        library.do(finding.get_collection, collection, by=guest)


def test_whoever_manages_only_their_own_collections_adds_only_their_own_harvests(library):
    wide = library.user("junior", Scope.AGENCY)
    wide.scopes[Privilege.MANAGE_COLLECTION] = Scope.OWNER
    collection, others = create(library, by=wide), endorsed(library)
    own = endorsed(library, "https://example.net/", by=wide)

    assert library.do(add_harvests, collection, [own], by=wide)
    with pytest.raises(Forbidden):
        library.do(add_harvests, collection, [others], by=wide)


def test_a_label_is_deleted_only_when_nothing_has_it(library):
    collection = create(library, label_names=["Parties", "parties", "", "Media"])
    [item] = library.do(add_harvests, collection, [endorsed(library)], [1])
    library.do(follow, collection, 1, 2)
    library.do(labels.move_label, collection, 2, 1)
    library.do(labels.rename_label, collection, 2, "Press")
    with library.database.reading() as session:
        assert list(map(str, session.get(Collection, collection).labels)) == ["Press", "Parties"]
    for label, why in ((1, "on 1 item"), (2, "followed")):
        with pytest.raises(Conflict, match=why):
            library.do(labels.delete_label, collection, label)
    with pytest.raises(NotFound):
        library.do(add_harvests, create(library, "Other"), [1], [1])

    library.do(label_material, collection, [item.id], 1, remove=True)
    library.do(labels.delete_label, collection, 1)

    with library.database.reading() as session:
        assert list(map(str, session.get(Collection, collection).labels)) == ["Press"]


def test_borrowed_material_has_its_rights_decided_again_and_its_agency_can_recall_it(library):
    guest = library.user("guest", Scope.AGENCY, agency="Museum")
    ours, theirs, harvest = create(library), create(library, by=guest), endorsed(library)
    [item] = library.do(add_harvests, ours, [harvest])
    with pytest.raises(NotFound):
        library.do(borrow_material, theirs, [item.id], by=guest)
    library.do(services.publish, ours)
    Pusher(library.core).turn()
    with pytest.raises(RightsNeeded, match="no rights"):
        library.do(borrow_material, theirs, [item.id], by=guest)

    library.queue(by=guest)
    [lent] = library.do(borrow_material, theirs, [item.id], by=guest)

    assert lent.borrowed_from_id == ours
    with library.database.reading() as session:
        address = material_address(session, library.settings, guest, session.get(Material, lent.id))
        assert f"/public/{item.collection.uuid}/" in address
    library.do(withdraw_material, ours, [item.id])
    with pytest.raises(Conflict, match="a draft collection of Museum"):
        library.do(unendorse, harvest, by=library.user("reviewer", Scope.AGENCY))
    assert library.do(recall_harvest, harvest, "It is defamatory.") == 1
    assert "It is defamatory." in library.all(select(Notification.body).filter_by(user_id=guest.user_id))
    with pytest.raises(Conflict, match="own agency"):
        library.do(borrow_material, theirs, [lent.id], by=guest)
    library.do(unendorse, harvest)


def test_a_followed_target_or_group_publishes_each_newly_endorsed_result(library):
    earlier = endorsed(library)
    with library.database.writing() as session:
        outer, inner = (Target(agency_id=1, owner_id=1, profile_id=1, is_group=True, name=it) for it in "AB")
        session.add_all([Membership(group=outer, member=inner), Membership(group=inner, member_id=1)])
    collection = create(library, label_names=["Parties"])
    library.do(follow, collection, outer.id, 1)
    library.do(follow, collection, 1)
    library.do(services.publish, collection)

    second = endorsed_again(library)
    library.do(unfollow, collection, 1)
    third = endorsed_again(library)
    endorsed(library, "https://example.net/")

    assert earlier not in published(library) and published(library) == [second, third]
    assert len(library.do(finding.list_material, collection, label_id=1).rows) == 2
    assert len(library.all(select(Step).where(Step.name == "copy"))) == 2
    library.do(recall_harvest, third, "Look again")
    library.do(unendorse, third)
    library.do(endorse, third, 1, "")
    assert published(library) == [second]


def test_a_followed_result_that_the_rights_refuse_is_endorsed_and_waits_for_a_curator(library):
    harvests = [library.harvested()]
    for _ in range(2):
        harvests.append(library.do(harvest_now, 1).id)
        library.deliver(*library.start(harvests[-1]))
    collection = create(library)
    library.do(follow, collection, 1)
    takedown = library.do(take_down, 1, site="example.org", reason="A complaint")
    tasks = select(Task.title).where(Task.privilege == Privilege.MANAGE_COLLECTION)

    for each in harvests:
        library.do(endorse, each, 1, "")

    assert library.all(select(Material)) == []
    assert library.all(tasks) == ["Decide on 3 harvests that could not join “Elections”"]
    library.do(undo_takedown, takedown.id, "Settled")
    library.do(add_harvests, collection, harvests[:1])
    library.do(unendorse, harvests[1])
    assert library.all(tasks) == ["Decide on 1 harvest that could not join “Elections”"]
    library.do(dismiss_candidate, collection, harvests[2])
    assert library.all(tasks) == []


def test_what_a_collection_holds_is_not_purged_or_unendorsed_until_it_is_withdrawn(library):
    collection, harvest = create(library), endorsed(library)
    [item] = library.do(add_harvests, collection, [harvest])
    with pytest.raises(Conflict, match="is in “Elections”, so it stays endorsed"):
        library.do(unendorse, harvest)
    archive_long_ago(library, harvest)

    assert not order_purges(library.database)
    with library.database.reading() as session:
        assert purge_date(session, session.get(Harvest, harvest)) is None
    library.do(withdraw_material, collection, [item.id])
    assert order_purges(library.database) and library.look(harvest, lambda it: it.purging)
    with pytest.raises(Conflict, match="Restore it"):
        library.do(borrow_material, collection, [item.id])


def test_a_restored_copy_can_be_collected_and_then_stays(library):
    collection, harvest = create(library), endorsed(library)
    archive_long_ago(library, harvest)
    order_purges(library.database)
    with library.database.writing() as session:
        found, long_ago = session.get(Harvest, harvest), now() - timedelta(days=60)
        copy = Result(number=2, state=ResultState.RESTORED, provenance="", captures=3, restored_at=long_ago)
        copy.attempt_id = found.attempt.id
        found.results.append(copy)

    [item] = library.do(add_harvests, collection, [harvest])

    assert item.result_id == copy.id and not order_purges(library.database)
    with pytest.raises(Conflict, match="restored copy stays"):
        library.do(drop_copy, harvest)


def test_a_collection_is_transferred_within_its_agency_and_deleted_only_as_a_draft(library):
    heir, guest = library.user("heir", Scope.OWNER), library.user("guest", Scope.AGENCY, agency="Museum")
    collection, harvest = create(library), endorsed(library)
    library.do(add_harvests, collection, [harvest])
    library.do(follow, collection, 1)
    library.do(services.publish, collection)
    with pytest.raises(Invalid):
        library.do(services.transfer_collection, collection, guest.user_id)

    given = library.do(services.transfer_collection, collection, heir.user_id, stay=True)

    assert list(map(str, given.curators)) == ["heir", "admin"]
    with pytest.raises(Conflict, match="Close it to readers"):
        library.do(services.delete_collection, collection, by=heir)
    library.do(services.unpublish, collection, by=heir)
    library.do(services.delete_collection, collection, by=heir)
    with pytest.raises(NotFound, match="deleted"):
        library.do(finding.get_collection, collection)
    endorsed_again(library)
    library.do(unendorse, harvest)
    assert len(library.all(select(Material))) == 1 and create(library) != collection
    with library.database.reading() as session:
        assert holdings(session, session.get(User, heir.user_id)) == {}
