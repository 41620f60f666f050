"""What one agency may learn of another's collections, and whose rules bind what it borrows."""

import pytest
from sqlalchemy import select, update

from core_server.authorisations.models import Permission
from core_server.authorisations.permissions import change_permission
from core_server.authority import Scope
from core_server.collections import services
from core_server.collections.material import withdraw_material
from core_server.collections.models import Collection, Material
from core_server.intray.models import Task
from core_server.publishing.borrowing import borrow_material, list_borrowable
from core_server.publishing.current import current_access
from core_server.publishing.listed import item_of
from core_server.publishing.models import Listing
from core_server.publishing.pushing import Pusher
from core_server.rights.clearing import record_notice
from core_server.rights.rules import create_rule, delete_rule
from core_server.rights.takedowns import take_down
from core_server.workflow.models import Step
from harvestry_common.errors import Conflict, Forbidden, Invalid, NotFound
from tests.core_server.collecting import add_harvests
from tests.core_server.test_collections import create, endorsed, endorsed_again
from wsdl.access import Viewer

OURS, THEIRS = 1, 2


def lend(library, *harvests):
    guest = library.user("guest", Scope.AGENCY, agency="Museum")
    assert (create(library), create(library, by=guest)) == (OURS, THEIRS)
    library.do(add_harvests, OURS, harvests)
    library.do(services.publish, OURS)
    return guest


def verdicts(library):
    """In the lender's collection, in the borrower's, and in all. A search's barriers must agree."""
    Pusher(library.core).turn()
    with library.database.reading() as session:
        access, it = current_access(session), session.get(Material, 1)
        scopes = [
            *([each] for each in session.scalars(select(Collection.uuid).order_by(Collection.id))),
            None,
        ]
    found = [access.decide(item_of(it.result_id, it.extent, it.url), Viewer(), x).verdict for x in scopes]
    for scope, verdict in zip(scopes, found, strict=True):
        results = [result for result, _ in access.extents(scope)]
        assert (bool(results) and not access.barriers(Viewer(), results, scope)) == (verdict == "open")
    return found


def test_another_agency_is_offered_only_what_readers_may_know_of(any_library):
    library = any_library
    sites = ("https://open.example/", "https://secret.example/", "https://gone.example/")
    mixed = ("https://mixed.example/", "https://secret.example/part/")
    guest = lend(library, *(endorsed(library, each) for each in sites), endorsed(library, *mixed))
    library.do(create_rule, 1, site="open.example", level="reading_room")
    library.do(create_rule, 1, site="secret.example", level="curators")
    library.do(take_down, 1, site="gone.example", reason="A complaint")
    assert not library.do(list_borrowable, THEIRS, by=guest).rows

    Pusher(library.core).turn()

    assert [each.url for each in library.do(list_borrowable, THEIRS, by=guest).rows] == [mixed[0], sites[0]]
    assert library.do(list_borrowable, THEIRS).total == 4
    for hidden in (2, 3):
        with pytest.raises(NotFound):
            library.do(borrow_material, THEIRS, [hidden], by=guest)
    with pytest.raises(Conflict, match="cannot be borrowed whole"):
        library.do(borrow_material, THEIRS, [4], by=guest)


def test_a_borrowers_rules_and_permissions_bind_its_own_collections_alone(library):
    guest = lend(library, endorsed(library))
    library.queue(by=guest)
    Pusher(library.core).turn()
    [lent] = library.do(borrow_material, THEIRS, [1], by=guest)
    library.do(services.publish, THEIRS, by=guest)
    library.do(change_permission, 2, {"copyright_statement": "The Museum's words"}, by=guest)

    rule = library.do(create_rule, guest.agency_id, site="example.org", level="institution", by=guest)
    assert verdicts(library) == ["open", "metadata", "open"]
    records = library.all(select(Listing.record).order_by(Listing.material_id))
    assert ["The Museum's words" in each["rights"] for each in records] == [False, True]
    library.do(delete_rule, rule.id, by=guest)
    with library.database.writing() as session:
        session.execute(update(Permission).filter_by(id=2).values(status="revoked"))
    assert verdicts(library) == ["open", "hidden", "open"]

    library.do(withdraw_material, THEIRS, [lent.id], by=guest)
    library.queue("https://example.org/again/", by=guest)
    library.do(borrow_material, THEIRS, [lent.id], by=guest)
    assert verdicts(library) == ["open", "open", "open"]
    rule = library.do(create_rule, 1, site="example.org", level="curators")
    assert verdicts(library) == ["hidden", "hidden", "hidden"]
    library.do(delete_rule, rule.id)
    library.do(take_down, guest.agency_id, site="example.org", reason="A complaint", by=guest)
    library.do(services.unpublish, OURS)
    assert verdicts(library) == ["hidden", "hidden", "hidden"]


def test_scheme_b_raises_one_task_until_the_owner_has_been_told(library):
    guest = library.user("guest", Scope.AGENCY, agency="Museum")
    collection, harvests = create(library), [endorsed(library), endorsed_again(library)]
    library.do(change_permission, 1, {"scheme": "implicit"})
    tasks = select(Task.path).where(Task.title.like("Tell The publisher %"))

    for each in harvests:
        library.do(add_harvests, collection, [each])

    assert library.all(tasks) == ["/rights/permissions/1/notified"]
    day = library.all(select(Permission.starts_on))[0]
    with pytest.raises(Forbidden):
        library.do(record_notice, 1, day, "By letter", by=guest)
    with pytest.raises(Invalid):
        library.do(record_notice, 1, day.replace(2999, 1, 1), "By letter")
    library.do(record_notice, 1, day, "By letter")
    library.do(add_harvests, collection, [endorsed_again(library)])
    assert library.all(tasks) == []
    assert library.all(select(Step.status).filter_by(name="notify-owner")) == ["completed"]
