"""From the pages to each kind of archive and back, with a real store."""

import hashlib
import re
import shutil
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
import zeep
from sqlalchemy import delete

from core_server.archiving import grants
from core_server.archiving.models import OutsideArchive
from core_server.archiving.offering import Offering
from core_server.archiving.services import submit, withdraw
from core_server.authority import Privilege, Scope
from core_server.batch.choosing import Choice, resolve
from core_server.fixity.holdings import held_by
from core_server.fixity.models import Damage, DamageState
from core_server.harvests.holding import hold, release
from core_server.replication.models import Copy, CopyState, Replica
from core_server.retention.purging import order_purges
from core_server.retention.restoring import restore
from core_server.review.services import endorse
from digital_asset_store.archives import pulls
from harvestry_common.errors import Conflict, Forbidden, NotAuthenticated
from tests.archives import archive_of_kind
from tests.bags import Bag
from tests.core_server.depositing import Depositor, do_jobs_at_once
from tests.core_server.repairing import SITE
from tests.curator import text_of
from tests.digital_asset_store.stores import contents_of
from tests.digital_asset_store.test_access import call
from tests.webapp.serving import with_pages
from wsdl.asset_store import ASSET_STORE
from wsdl.auditing import PRIMARY, Harm
from wsdl.pulling import Pulls


@pytest.fixture
def library(tmp_path, monkeypatch):
    do_jobs_at_once(monkeypatch)
    with with_pages(Depositor, tmp_path) as opened:
        yield opened


@pytest.fixture
def outside(library, tmp_path, request):
    with archive_of_kind("soap", tmp_path / "archive", request) as archive:
        library.use(**archive.settings)
        yield archive


def test_nothing_is_purged_before_the_receipt_and_a_restored_copy_replays_for_its_time(
    library, outside, curator, schemas
):
    outside.may_check.clear()
    library.submitted()
    library.until_it_says("has yet to give its receipt")
    library.age(100)
    order_purges(library.database)
    assert library.look(1, lambda it: (it.state, it.purging)) == ("archiving", False)
    with pytest.raises(Conflict, match="has begun"):
        library.do(withdraw, 1)
    outside.may_check.set()
    library.until_it_says("The archive holds it as urn:uuid:")
    result, used = library.result(1, 1, lambda it: it.id), library.budget()
    Bag(outside.bags / str(result), schemas)
    assert library.events("transfer") == [library.situation(1)]
    assert len(outside.receiver.saved) == len(outside.bag(result))
    with pytest.raises(Conflict, match="needs no restoring"):
        library.do(restore, 1)
    library.purge()
    with pytest.raises(Forbidden):
        library.do(restore, 1, by=library.user("reader", Scope.ALL, [Privilege.VIEW_RECORDS]))

    assert "Restore from the archive" in text_of(curator.get("/harvests/1"))
    for _ in range(2):
        curator.press("/harvests/1/restore")
    library.until(lambda: library.result(1, 2, lambda it: it.state) == "restored")

    assert library.payload(1, 2, f"{SITE}/") == f"Harvested from {SITE}/".encode()
    assert re.search("was restored on .*, as result 2, which will be purged on", curator.situation(1))
    assert "warcs/site.warc.gz" in text_of(curator.get("/harvests/1/files"))
    assert (len(library.events("recovery")), library.look(1, lambda it: len(it.results))) == (1, 2)
    library.age(29)
    assert not order_purges(library.database)
    library.age(2)
    library.until(lambda: library.result(1, 2, lambda it: it.purged))
    assert library.budget() == used
    assert library.do(restore, 1).number == 3


def test_a_rejection_is_shown_and_a_failed_restore_can_be_tried_again_or_given_up(library, outside, curator):
    outside.may_check.clear()
    library.submitted()
    library.until_it_says("has yet to give its receipt")
    result, path = library.result(1, 1, lambda it: it.id), "data/warcs/site.warc.gz"
    (outside.folder / f"incoming/{result}/bag" / path).write_bytes(b"decayed")
    outside.may_check.set()
    library.until_it_says("The archive rejected the package")
    library.until_it_says("The archive holds it")
    library.purge()
    outside.overwrite(result, path, b"decayed")

    curator.press("/harvests/1/restore")
    library.until_it_says(f"It could not be restored. The archive's {path} does not match")

    assert "Try the restore again" in text_of(curator.get("/harvests/1"))
    curator.press("/harvests/1/restore")
    assert "It is being restored" in library.situation(1)
    curator.press("/harvests/1/drop-copy")
    library.until(lambda: library.result(1, 2, lambda it: it.purged))
    assert not list(library.store.folder.glob("results/*/*"))
    assert "Restore from the archive" in text_of(curator.get("/harvests/1"))


def test_a_harvest_with_a_lost_file_is_restored_and_the_copy_is_kept_like_any_result(library, curator):
    library.submitted()
    library.until_it_says("The archive holds it")
    result = library.result(1, 1, lambda it: it.id)
    assert "Restore from the archive" not in text_of(curator.get("/harvests/1"))
    library.store.on_disk(result).path("warcs/site.warc.gz").unlink()
    with library.database.writing() as session:
        lost = {"file": "warcs/site.warc.gz", "harm": Harm.MISSING, "state": DamageState.LOST}
        session.add(Damage(result_id=result, place=PRIMARY, **lost))
        session.add(Replica(name="far", adapter="disk", holds_bytes=True))

    assert "Restore from the archive" in text_of(curator.get("/harvests/1"))
    curator.press("/harvests/1/restore")
    library.until(lambda: library.result(1, 2, lambda it: it.state) == "restored")
    library.purge()

    assert library.payload(1, 2, f"{SITE}/") == f"Harvested from {SITE}/".encode()
    copy = library.result(1, 2, lambda it: it.id)
    with library.database.reading() as session:
        assert session.get(Copy, (copy, "far")).state is CopyState.BEHIND
        assert session.scalars(held_by(PRIMARY)).one().id == copy
        assert session.scalars(resolve(session, library.admin, Choice()).results).all() == [copy]


def puller(library, secret):
    """Stock zeep, with nothing but the served WSDL."""
    client = zeep.Client(f"{library.store.url}?wsdl")
    client.transport.session.auth = ("archive", secret)
    return client.service


def granted(library, curator, agency=0):
    page = curator.post("/outside-archives/new", name="Dark archive", agency_id=agency)
    return text_of(page, "#secret")


def fault_of(operation, *arguments):
    with pytest.raises(zeep.exceptions.Fault) as raised:
        operation(*arguments)
    return raised.value.detail.findtext(".//{*}code")


def pull(service, package, folder):
    for file in service.list_package_files(package):
        (path := folder / file.path).parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as out:
            while out.tell() < file.size:
                with suppress(zeep.exceptions.Fault):
                    out.write(service.fetch_package_file(package, file.path, out.tell(), 4000).content)
    return contents_of(folder)


def test_an_archive_pulls_a_package_and_its_receipt_archives_the_harvest(library, curator, schemas, tmp_path):
    library.use(adapter="pull")
    library.submitted()
    library.until_it_says("waits for an outside archive to pull it")
    service = puller(library, granted(library, curator))
    (offer,) = library.until(service.list_packages)
    outgoing = library.store.folder / "outgoing" / offer.package

    first = pull(service, offer.package, tmp_path / "bag")
    made = (outgoing / "data/METS.xml").stat().st_ino, contents_of(outgoing).keys()
    assert pull(service, offer.package, tmp_path / "again") == first
    assert made[0] == (outgoing / "data/METS.xml").stat().st_ino
    assert "data/warcs/site.warc.gz" not in made[1]
    shutil.rmtree(outgoing)
    assert pull(service, offer.package, tmp_path / "later") == first

    Bag(tmp_path / "bag", schemas)
    assert (offer.files, offer.bytes) == (len(first), sum(map(len, first.values())))
    assert offer.manifest_sha256 == hashlib.sha256(first["manifest-sha256.txt"]).hexdigest()
    assert fault_of(service.fetch_package_file, offer.package, "../store.json", 0) == "not_found"
    assert fault_of(service.fetch_package_file, offer.package, "bagit.txt", 999) == "invalid"
    assert fault_of(service.give_receipt, offer.package, "0" * 64, "IE7") == "checksum_mismatch"
    assert fault_of(service.give_receipt, offer.package, offer.manifest_sha256, " ") == "invalid"
    assert library.state(1) == "archiving"
    for _ in range(2):
        service.give_receipt(offer.package, offer.manifest_sha256, "IE7")
    assert fault_of(service.give_receipt, offer.package, offer.manifest_sha256, "IE8") == "conflict"
    library.until_it_says("The archive holds it as IE7.")
    assert library.until(lambda: library.events("dissemination")) == [
        "Dark archive pulled the package, and holds it as IE7."
    ]
    assert (service.list_packages()[0].receipt, outgoing.exists()) == ("IE7", False)

    library.purge()
    assert not service.list_packages()
    library.do(restore, 1)
    library.until_it_says("An archive that pulls cannot be called")
    library.do(restore, 1, folder=str(tmp_path / "bag"))
    library.until(lambda: library.result(1, 2, lambda it: it.state) == "restored")
    assert library.payload(1, 2, f"{SITE}/") == f"Harvested from {SITE}/".encode()


def test_a_hold_takes_a_package_back_that_nobody_has_pulled(library, curator):
    library.use(adapter="pull")
    service = puller(library, granted(library, curator))
    library.submitted()
    library.until(service.list_packages)

    library.do(hold, 1, "The owner has complained.")

    def withdrawn():
        with suppress(Conflict):
            library.do(withdraw, 1)
        return library.state(1) == "endorsed"

    library.until(withdrawn)
    library.do(release, 1)
    Offering(library.database, library.core.store).keep_in_touch()
    assert not service.list_packages()
    library.do(submit, 1)
    assert library.until(service.list_packages)


def test_a_grant_reaches_its_agencys_packages_alone_until_it_is_revoked(library, curator, monkeypatch):
    offering, began = Offering(library.database, library.core.store), datetime.now(UTC).isoformat()
    library.submitted()
    library.do(endorse, library.crawl(again=True), 1, "")
    library.do(submit, 2)
    elsewhere = library.user("other", Scope.AGENCY, agency="Elsewhere")
    secret = granted(library, curator, 1)
    ours, theirs = puller(library, secret), puller(library, granted(library, curator, elsewhere.agency_id))
    first, second = library.until(lambda: len(it := ours.list_packages() or ()) == 2 and it)

    assert not theirs.list_packages()
    assert fault_of(theirs.list_package_files, first.package) == "not_found"
    assert fault_of(theirs.fetch_package_file, first.package, "bagit.txt", 0) == "not_found"
    assert fault_of(theirs.give_receipt, first.package, first.manifest_sha256, "IE7") == "not_found"
    for operation in ASSET_STORE.operations.keys() - vars(Pulls).keys():
        with pytest.raises(Forbidden):
            call(library.store.client("archive", secret), operation)
    with pytest.raises(Forbidden):
        library.do(grants.grant, "Mine", None, by=elsewhere)
    with monkeypatch.context() as patch:
        patch.setattr(pulls, "PACKAGES_PER_PAGE", 1)
        assert [ours.list_packages(began), ours.list_packages(None, first.position)] == [[first], [second]]
    assert not ours.list_packages((datetime.now(UTC) + timedelta(seconds=2)).isoformat())
    assert fault_of(ours.list_packages, "last week") == "invalid"

    harvest = next(it for it in (1, 2) if str(library.result(it, 1, lambda it: it.id)) == first.package)
    library.do(hold, harvest, "The owner has complained.")
    offering.keep_in_touch()
    assert ours.list_packages() == [second]
    library.do(release, harvest)
    offering.keep_in_touch()
    assert [each.package for each in ours.list_packages(None, second.position)] == [first.package]

    # As on a replica that has been promoted.
    for lost in ("offers.sqlite", f"packages/{first.package}.json", f"deposits/{first.package}.json"):
        (library.store.folder / lost).unlink()
    offering.keep_in_touch()
    library.until(lambda: len(ours.list_packages(None, second.position) or ()) == 2)

    library.store.close()
    curator.press("/outside-archives/1/revoke")
    assert "Being revoked" in text_of(curator.get("/outside-archives"))
    library.use()
    offering.keep_in_touch()
    assert "Revoked" in text_of(curator.get("/outside-archives"))
    with pytest.raises(NotAuthenticated, match="revoked"):
        library.store.client("archive", secret).list_packages(None, None)

    # As after the database is restored from before any grant.
    with library.database.writing() as session:
        session.execute(delete(OutsideArchive))
    Offering(library.database, library.core.store).keep_in_touch()
    assert fault_of(theirs.list_packages) == "not_authenticated"
