"""The archive adapters, the reference receiver, and restoring from each."""

import hashlib
import os
import sys
from collections import Counter
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import pytest

from digital_asset_store import tasks
from digital_asset_store.archives import open_archive
from digital_asset_store.archives.adapting import manifest_of
from digital_asset_store.archives.restoring import restore
from digital_asset_store.catalogue import Catalogue
from digital_asset_store.digests import prepare_digests
from digital_asset_store.packaging import Package, PackageFile
from digital_asset_store.replay.selection import nearest
from harvestry_common.errors import (
    BadSetting,
    Busy,
    ChecksumMismatch,
    Conflict,
    Invalid,
    NotAuthenticated,
    NotFound,
    Unavailable,
    WrongOffset,
)
from tests.archives import ADAPTERS, archive_of_kind
from tests.digital_asset_store.stores import contents_of, description
from tests.waiting import eventually
from tests.warcs import WHEN, digest, http_head, iso, response, revisit, write_warc
from wsdl.asset_store import EarlierResult, Restoration
from wsdl.deriving import Derivation
from wsdl.digital_archive import BagFile, DepositStatus
from wsdl.exploring import Selection
from wsdl.mtom import Attachment

URL = "http://a.test/"
METS = b'<mets xmlns="http://www.loc.gov/METS/"/>'

only_soap = pytest.mark.parametrize("archive", ["soap"], indirect=True)


@pytest.fixture(params=ADAPTERS)
def archive(request, tmp_path):
    with archive_of_kind(request.param, tmp_path / "archive", request) as opened:
        yield opened


def adapter_for(archive, **changes):
    options = archive.settings | changes
    return open_archive(options.pop("adapter"), options, Path(options.get("folder", "")).parent)


def small_bag(folder, warc=b"0123456789" * 100, mets=METS):
    def write(path, content):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
        return PackageFile(path, folder / path, len(content), hashlib.sha256(content).hexdigest())

    def listed(files):
        return "".join(f"{file.sha256}  {file.path}\n" for file in files).encode()

    payload = [write("data/METS.xml", mets), write(f"data/warcs/{len(warc)}.warc", warc)]
    tags = [write("bagit.txt", b"BagIt-Version: 1.0\n"), write("bag-info.txt", b"")]
    tags.append(write("manifest-sha256.txt", listed(payload)))
    return Package(uuid4(), [*payload, *tags, write("tagmanifest-sha256.txt", listed(tags))])


def deposited(adapter, package):
    def once():
        with suppress(Busy):
            return adapter.deposit(package, None) or eventually(
                lambda: adapter.receipt(package.id, manifest_of(package).sha256)
            )

    return eventually(once)


def tracing(work, at_line):
    def trace(frame, event, _):
        if "digital_asset_store/archives/" not in frame.f_code.co_filename:
            return None
        if event == "line":
            at_line((frame.f_code.co_filename, frame.f_lineno))
        return trace

    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(None)


def kill_at(line, visit, work):
    visits = Counter()

    def at_line(reached):
        visits[reached] += 1
        if (reached, visits[reached]) == (line, visit):
            os._exit(9)

    if (child := os.fork()) == 0:
        try:
            tracing(work, at_line)
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9, line


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_deposit_killed_at_any_line_never_looks_whole_and_makes_one_copy(archive, tmp_path):
    package, adapter, lines = small_bag(tmp_path / "bag"), adapter_for(archive), Counter()
    whole, fresh = contents_of(tmp_path / "bag"), adapter_for(archive)
    tracing(lambda: adapter.deposit(package, None), lambda line: lines.update([line]))
    assert len(lines) > 15

    for line, visits in lines.items():
        next_one = replace(package, id=uuid4())
        kill_at(line, (visits + 1) // 2, lambda: fresh.deposit(next_one, None))  # noqa: B023

        assert archive.bag(next_one.id) in ({}, whole), line
        assert deposited(adapter, next_one) == deposited(adapter, next_one)
        assert archive.bag(next_one.id) == whole, line
    eventually(lambda: not archive.leavings())


def test_a_whole_deposit_is_never_replaced_and_half_of_one_is(archive, tmp_path):
    adapter, first = adapter_for(archive), small_bag(tmp_path / "first")
    second, third = (replace(small_bag(tmp_path / name, name.encode()), id=first.id) for name in ("2", "33"))
    first.files[-1].source.write_bytes(b"x" * first.files[-1].size)

    with pytest.raises(ChecksumMismatch, match="has changed since it was stored"):
        adapter.deposit(first, None)
    assert archive.bag(first.id) == {}
    deposited(adapter, second)
    with pytest.raises(Conflict, match="then retry"):
        adapter.deposit(third, None)

    assert archive.bag(first.id) == contents_of(tmp_path / "2")


@only_soap
def test_a_file_resumes_where_it_stopped_even_after_the_archive_has_restarted(archive, tmp_path):
    package = small_bag(tmp_path / "bag")
    warc = BagFile(package.files[1].path, package.files[1].size, package.files[1].sha256)
    archive.client.open_deposit(package.id, manifest_of(package).sha256)
    archive.client.save_file(package.id, warc, 0, Attachment.of_bytes(b"0123"))
    with pytest.raises(WrongOffset):
        archive.client.save_file(package.id, warc, 0, Attachment.of_bytes(b"0123"))
    archive.close()
    with pytest.raises(Unavailable, match="does not answer"):
        adapter_for(archive).deposit(package, None)
    archive.restart()

    deposited(adapter_for(archive), package)

    assert (warc.path, 4) in archive.receiver.saved
    assert b"".join(archive.client.fetch_file(package.id, warc.path, 8, 4).content.blocks) == b"8901"


@only_soap
def test_a_fetch_goes_on_where_the_line_broke(archive, tmp_path, monkeypatch):
    warc, adapter, offsets = os.urandom(4 * 2**20), adapter_for(archive), []
    identifier = deposited(adapter, package := small_bag(tmp_path / "bag", warc))
    path = next(each.path for each in package.files if each.size == len(warc))
    whole = archive.receiver.fetch_file

    def cut_short(package, path, offset, length):
        offsets.append(offset)
        rest = warc[offset:]
        content = Attachment([rest[: 3 * 2**20]], len(rest))
        return replace(whole(package, path, offset, length), content=content)

    monkeypatch.setattr(archive.receiver, "fetch_file", cut_short)

    assert b"".join(adapter.fetch(package.id, identifier, path).blocks) == warc
    assert len(offsets) == 2 and offsets[1] > 0


@only_soap
def test_the_receiver_rejects_a_faulty_bag_and_takes_it_once_mended(archive, tmp_path):
    adapter, package = adapter_for(archive), small_bag(tmp_path / "bag")
    with pytest.raises(Conflict, match=r"1 fault\. data/METS\.xml is not a METS document"):
        deposited(adapter, small_bag(tmp_path / "other", mets=b"<html>"))
    with pytest.raises(Conflict, match=r"data/warcs/1000\.warc is missing"):
        deposited(adapter, replace(package, files=[package.files[0], *package.files[2:]]))
    archive.may_check.clear()
    assert adapter.deposit(package, None) is None
    (archive.folder / f"incoming/{package.id}/bag/data/warcs/1000.warc").write_bytes(b"x" * 1000)
    archive.may_check.set()
    eventually(lambda: archive.client.get_receipt(package.id).status is DepositStatus.REJECTED)
    assert "does not match its checksum" in archive.client.get_receipt(package.id).message
    assert archive.bag(package.id) == {}

    assert deposited(adapter, package).startswith("urn:uuid:")


@only_soap
def test_the_receiver_keeps_to_its_secret_and_to_the_bag(archive, tmp_path):
    package = small_bag(tmp_path / "bag")
    with pytest.raises(NotAuthenticated, match=r"archive\.secret"):
        adapter_for(archive, secret="wrong").deposit(package, None)
    archive.client.open_deposit(package.id, "0" * 64)
    for path in ("", "../secret", "/tmp/a", "data/../../a", "data//a", "data/a\n"):
        with pytest.raises(Invalid, match="cannot name a file"):
            archive.client.offer_file(package.id, BagFile(path, 1, "0" * 64))
        with pytest.raises(Invalid, match="cannot name a file"):
            archive.client.fetch_file(package.id, path, 0, None)
    with pytest.raises(NotFound):
        archive.client.fetch_file(package.id, "bagit.txt", 0, None)


@pytest.mark.parametrize(
    ("adapter", "options", "named"),
    [
        ("soap", {"secret": "s"}, "url"),
        ("soap", {"url": "archive.test", "secret": "s"}, "url"),
        ("s3", {"bukcet": "web"}, "bukcet"),
        ("pull", {"folder": "here"}, "folder"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, adapter, options, named):
    with pytest.raises(BadSetting, match=rf"setting archive\.{named}\b"):
        open_archive(adapter, options, tmp_path)


def test_a_deposit_waits_while_the_archives_disk_is_not_mounted(tmp_path, monkeypatch):
    mounts, disk = {"/", str(tmp_path / "disk")}, tmp_path / "disk"
    monkeypatch.setattr(os.path, "ismount", lambda path: str(path) in mounts)
    adapter = open_archive("filesystem", {"folder": disk / "bags", "min_free": 0}, tmp_path)
    adapter.deposit(small_bag(tmp_path / "first"), None)
    disk.rename(tmp_path / "unmounted")
    mounts.remove(str(disk))
    package = small_bag(tmp_path / "second")

    with pytest.raises(Unavailable, match="not mounted"):
        adapter.deposit(package, None)

    assert not disk.exists()
    (tmp_path / "archive-mount.json").unlink()
    assert adapter.deposit(package, None) == str(disk / "bags" / str(package.id))


def family(store, folder):
    """A result, one that is deduplicated against it, and a prune of that."""

    def sealed(result, *records):
        write_warc(folder / "a.warc.gz", *records)
        warc = store.put(result, "warcs/a.warc.gz", (folder / "a.warc.gz").read_bytes())
        store.core.seal_result(result, [warc, store.put(result, "logs/crawl.log", b"")])
        tasks.index(store.on_disk(result))

    lender, crawled, pruned = uuid4(), uuid4(), uuid4()
    sealed(lender, response(f"{URL}film", "film"))
    store.intake.pin(store.on_disk(crawled), [lender])
    prepare_digests(store.on_disk(crawled), [EarlierResult(result=lender, originals=True)])
    refers = {"Refers_To_Target_URI": f"{URL}film", "Refers_To_Date": iso(WHEN)}
    again = revisit(f"{URL}again", digest(b"film"), when="20210101000000", head=http_head(), **refers)
    sealed(crawled, again, response(f"{URL}advert", "advert"))
    store.core.derive_result(pruned, Derivation(parent=crawled, prunes=[Selection(url=f"{URL}advert")]))
    tasks.index(store.on_disk(pruned))
    return lender, crawled, pruned


def archived(store, adapter, result):
    tasks.package(store.on_disk(result), description())
    job = eventually(lambda: (it := tasks.deposit(store.on_disk(result), adapter, None)).receipt and it)
    return Restoration(package=result, identifier=job.receipt, manifest_sha256=job.manifest_sha256)


def replayed(copy, name):
    with closing(Catalogue(copy.catalogue)) as catalogue, nearest(catalogue, "2021", URL + name) as found:
        return found and b"".join(found.block)


def test_deduplicated_and_derived_results_replay_once_restored_with_their_ancestors_gone(
    store, archive, tmp_path
):
    results, adapter = family(store, tmp_path), adapter_for(archive)
    wanted = [archived(store, adapter, each) for each in results[1:]]
    for each in reversed(results):
        store.core.purge_result(each)
    assert not list(store.folder.glob("results/*/warcs/*"))
    (store.folder / "deposits" / f"{results[2]}.json").unlink()
    crawled, pruned = store.on_disk(uuid4()), store.on_disk(uuid4())

    restore(crawled, wanted[0], adapter)
    job = restore(pruned, wanted[1], adapter)

    assert replayed(crawled, "again") == replayed(pruned, "again") == b"film"
    assert (replayed(crawled, "advert"), job.captures) == (b"advert", 1)
    assert [tasks.check(each).faults for each in (crawled, pruned)] == [0, 0]
    assert all(store.on_disk(each).purged for each in results)


def test_a_bag_that_has_changed_is_not_restored_even_with_a_manifest_to_match(store, harvested, archive):
    adapter = adapter_for(archive)
    wanted, copy = archived(store, adapter, harvested), store.on_disk(uuid4())
    bag, path = archive.bag(harvested), "data/warcs/a.warc.gz"
    changed = bag[path][:-1] + b"x"
    before, after = (hashlib.sha256(each).hexdigest().encode() for each in (bag[path], changed))
    archive.overwrite(harvested, path, changed)
    archive.overwrite(harvested, "manifest-sha256.txt", bag["manifest-sha256.txt"].replace(before, after))
    store.core.purge_result(harvested)
    listing = store.folder / "deposits" / f"{harvested}.json"

    with pytest.raises(ChecksumMismatch, match=f"{path} does not match the checksum recorded at the deposit"):
        restore(copy, wanted, adapter)
    listing.rename(aside := listing.with_suffix(".aside"))
    with pytest.raises(ChecksumMismatch, match=r"manifest-sha256\.txt does not match"):
        restore(copy, wanted, adapter)
    assert not copy.sealed
    assert not copy.path("warcs/a.warc.gz").exists()

    # The store's own manifest stands in for the archive's.
    aside.rename(listing)
    archive.overwrite(harvested, path, bag[path])
    assert restore(copy, wanted, adapter).captures == 3
