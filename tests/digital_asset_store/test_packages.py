import json
import os
import shutil
import time
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import bagit
import pytest
from lxml import etree
from warcio import ArchiveIterator

from digital_asset_store import tasks
from digital_asset_store.archives import open_archive
from digital_asset_store.mets import NAMESPACES
from harvestry_common.cdxj import entries_in, read_index
from harvestry_common.errors import BadSetting, ChecksumMismatch, Conflict, Forbidden, Invalid
from tests.bags import Bag, schema_at
from tests.digital_asset_store.stores import contents_of, damage, described, description
from tests.waiting import eventually
from wsdl.asset_store import JobStatus, NoPackage
from wsdl.deriving import Derivation
from wsdl.exploring import Selection

AWKWARD_TEXT = 'Māori <b a="1">&amp;</b> ]]> %0A\r\nPayload-Oxum: 1.1\u2028🦜'


@pytest.fixture(scope="module")
def mets_schema(schemas):
    return schema_at(schemas / "mets.xsd")


@pytest.fixture
def packaged(store, harvested):
    tasks.package(store.on_disk(harvested), description())
    return harvested


def deposit(store, result, destination=None):
    return Path(tasks.deposit(store.on_disk(result), store.archive, destination).receipt)


def bag_of(store, result, about):
    tasks.package(store.on_disk(result), about)
    return deposit(store, result)


def in_archive(store):
    return sorted((store.folder / "archive").glob("*"))


def test_a_deposited_result_is_a_valid_bag_that_holds_its_files(store, harvested):
    assert store.job("start_packaging", harvested, description()).status is JobStatus.DONE

    bag = Path(store.job("start_deposit", harvested, None).receipt)

    assert in_archive(store) == [bag] == [store.folder / "archive" / str(harvested)]
    bagit.Bag(str(bag)).validate()
    for file in store.core.list_files(harvested, None):
        assert described(file.name, (bag / "data" / file.name).read_bytes()) == file


@pytest.mark.parametrize("text", ["", "Plain words", AWKWARD_TEXT])
def test_the_mets_is_valid_and_lists_every_file_of_the_payload(store, harvested, mets_schema, text):
    data = bag_of(store, harvested, description(text)) / "data"
    mets = etree.parse(data / "METS.xml")

    mets_schema.assertValid(mets)
    listed = {
        file[0].get(f"{{{NAMESPACES['xlink']}}}href"): (int(file.get("SIZE")), file.get("CHECKSUM"))
        for file in mets.iter("{*}file")
    }
    payload = [described(*each) for each in contents_of(data).items() if each[0] != "METS.xml"]
    assert listed == {file.name: (file.size, file.sha256) for file in payload}
    pointed_at = [each.get("FILEID") for each in mets.iter("{*}fptr")]
    assert pointed_at == [each.get("ID") for each in mets.iter("{*}file")]


def test_a_result_without_files_makes_a_valid_package(store, mets_schema):
    bag = bag_of(store, store.sealed({}), description())

    bagit.Bag(str(bag)).validate()
    mets_schema.assertValid(etree.parse(bag / "data/METS.xml"))


def test_what_users_typed_stays_text(store, harvested):
    store.job("start_packaging", harvested, description(AWKWARD_TEXT))

    path = deposit(store, harvested)

    bag, mets = bagit.Bag(str(path)), etree.parse(path / "data/METS.xml")
    bag.validate()
    assert bag.info["External-Description"] == " ".join(AWKWARD_TEXT.split())
    assert mets.getroot().get("LABEL") == AWKWARD_TEXT
    for name in ("name", "title", "SeedURL", "Evidence", "Pattern", "ProvenanceNote", "ReviewNote"):
        assert {each.text for each in mets.iter(f"{{*}}{name}")} == {AWKWARD_TEXT}
    assert json.loads((path / "data/profile.json").read_bytes())["user_agent"] == AWKWARD_TEXT


def test_packaging_and_depositing_again_make_no_second_copy(store, packaged):
    bag = deposit(store, packaged)
    before = contents_of(bag.parent)
    time.sleep(1.1)  # The METS is dated to the second.
    store.restart()

    assert bag_of(store, packaged, description()) == bag
    assert contents_of(bag.parent) == before


def test_a_bag_that_the_archive_has_taken_in_is_not_deposited_again(store, packaged, tmp_path):
    bag = deposit(store, packaged)
    bag.rename(tmp_path / "ingested")

    assert deposit(store, packaged) == bag
    assert in_archive(store) == []


def test_a_deposit_that_stopped_just_before_its_receipt_finds_its_bag(store, packaged, tmp_path):
    shutil.copytree(store.folder / "packages", tmp_path / "before")
    bag = deposit(store, packaged)
    shutil.copytree(tmp_path / "before", store.folder / "packages", dirs_exist_ok=True)

    assert [deposit(store, packaged)] == in_archive(store) == [bag]


def test_an_interrupted_deposit_shows_no_bag_and_is_done_again(store, packaged):
    # Opening a pipe that nobody writes to holds the job in the middle of its copying.
    report = store.on_disk(packaged).path("reports/empty.txt")
    report.unlink()
    os.mkfifo(report)
    store.core.start_deposit(key := uuid4(), packaged, None)
    eventually(lambda: list(store.folder.glob("archive/*/data/logs/crawl.log")))

    store.restart()

    assert not (store.folder / "archive" / str(packaged)).exists()
    assert not [path for path in (store.folder / "packages").iterdir() if path.is_dir()]
    damage(report, b"")
    bag = store.job("start_deposit", packaged, None, key=key).receipt
    assert in_archive(store) == [Path(bag)]
    bagit.Bag(bag).validate()


def test_only_one_small_record_of_a_package_stays_in_the_store(store, packaged):
    assert list(contents_of(store.folder / "packages")) == [f"{packaged}.json"]

    deposit(store, packaged)

    assert [path.name for path in (store.folder / "packages").iterdir()] == [f"{packaged}.json"]


def test_a_bag_in_the_archive_is_never_overwritten(store, packaged):
    bag = deposit(store, packaged)
    before = contents_of(bag)

    with pytest.raises(Conflict, match="is not this package's"):
        bag_of(store, packaged, description("Other words"))

    assert contents_of(bag) == before


@pytest.mark.parametrize("remains", [None, b"a l", b"a lime\n"])
def test_a_damaged_result_is_not_deposited(store, packaged, remains):
    log = store.on_disk(packaged).path("logs/crawl.log")
    damage(log, remains) if remains else log.unlink()

    with pytest.raises(ChecksumMismatch, match=r"crawl\.log .* Restore it"):
        deposit(store, packaged)

    assert in_archive(store) == []


def test_a_deposit_needs_a_package(store, harvested):
    with pytest.raises(NoPackage, match="Package the result again"):
        deposit(store, harvested)


def test_a_deposit_waits_for_room_in_the_archive(store, packaged):
    store.restart(min_free=10**18)

    job = store.job("start_deposit", packaged, None)

    assert (job.status, "Free some space" in job.message) == (JobStatus.WAITING, True)
    assert in_archive(store) == []


def test_another_folder_is_used_only_where_the_settings_allow_it(store, packaged, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(Forbidden, match="allow_other_folders"):
        deposit(store, packaged, str(tmp_path / "out"))
    first = deposit(store, packaged)

    store.restart(allow_other_folders=True)

    assert contents_of(deposit(store, packaged, str(tmp_path / "out"))) == contents_of(first)
    with pytest.raises(Invalid, match="absolute"):
        deposit(store, packaged, "out")


def test_a_folder_that_cannot_be_written_is_named(store, packaged, tmp_path):
    (tmp_path / "taken").touch()
    store.restart(folder=tmp_path / "taken" / "archive")

    with pytest.raises(Invalid, match="taken is a file, where a folder is needed"):
        deposit(store, packaged)


@pytest.mark.parametrize(("adapter", "options"), [("tape", {}), ("filesystem", {"fodler": "a"})])
def test_a_bad_archive_setting_is_named(tmp_path, adapter, options):
    with pytest.raises(BadSetting, match=r"setting archive\.(adapter|fodler)"):
        open_archive(adapter, options, tmp_path)


@pytest.mark.parametrize("name", ["example.arc", "example.arc.gz", "example.warc"])
def test_an_imported_file_is_packaged_with_an_index_and_can_be_pruned(store, samples, schemas, name):
    source, about = samples / "warcio" / name, replace(description(), imported=True, settings=[])
    imported = store.sealed({f"warcs/{name}": source.read_bytes()})
    tasks.index(store.on_disk(imported))
    page = next(each for each in entries_in(source) if each.status == 200)
    store.core.derive_result(
        pruned := uuid4(), Derivation(parent=imported, prunes=[Selection(subtree=page.url)])
    )
    tasks.index(store.on_disk(pruned))

    whole, rest = (Bag(bag_of(store, each, about), schemas) for each in (imported, pruned))

    assert page in read_index(whole.data / f"indexes/{name}.cdxj")
    assert whole.texts("wct:CaptureSystem") == ["imported"] and not (whole.data / "profile.json").exists()
    with (rest.data / "warcs" / name).open("rb") as file:
        assert {each.rec_type for each in ArchiveIterator(file, arc2warc=True)} == {"warcinfo"}
