"""Derived results in the store: what they hold, what they need, and their packages."""

import io
import shutil
import threading
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import bagit
import pytest
from lxml import etree
from warcio import ArchiveIterator

from digital_asset_store.intake import Intake
from digital_asset_store.jobs import Jobs
from digital_asset_store.mets import NAMESPACES
from digital_asset_store.misses import Miss, misses_of, note_miss
from digital_asset_store.purging import purge_noted
from digital_asset_store.rebuilding import Rebuilder
from digital_asset_store.self_contained import whole_warcs
from harvestry_common.errors import Conflict, Invalid, NotFound
from harvestry_common.warc.validation import faults_in
from tests.digital_asset_store.stores import contents_of, damage, description, rebuild
from tests.warcs import WHEN, chunked, digest, http_head, iso, record, response, revisit, write_warc
from wsdl.asset_store import EarlierResult, JobStatus, Purged
from wsdl.deriving import Addition, Derivation, ImportedFile
from wsdl.exploring import Selection
from wsdl.mtom import Attachment
from wsdl.packages import PackageResult

HOME, SECRET, COPY, ADVERT = (
    "http://a.test/",
    "http://a.test/private/x",
    "http://a.test/copy",
    "http://ads.test/banner",
)
SHARED = b"a payload that two URLs have " * 40


def request(url, **fields):
    block = f"GET {url} HTTP/1.1\r\n\r\n".encode()
    fields["Payload_Digest"] = digest(b"")
    return record("request", url, block, content_type="application/http; msgtype=request", **fields)


def refers(url, to, payload=SHARED, headers=(), **fields):
    head = http_head(headers=headers)
    return revisit(
        url, digest(payload), head=head, Refers_To_Target_URI=to, Refers_To_Date=iso(WHEN), **fields
    )


@pytest.fixture
def warc(tmp_path):
    def written(*records, name="made.warc.gz"):
        write_warc(tmp_path / name, *records)
        return (tmp_path / name).read_bytes()

    return written


@pytest.fixture
def crawled(store, warc):
    site = warc(
        response(HOME, "home"),
        request(HOME),
        response(SECRET, SHARED),
        request(SECRET),
        refers(COPY, SECRET),
        response(ADVERT, "buy", mime="image/gif"),
    )
    other = warc(response("http://a.test/other", "other"))
    files = {"warcs/a.warc.gz": site, "warcs/b.warc.gz": other, "logs/crawl.log": b""}
    return indexed(store, store.sealed(files))


def indexed(store, result):
    job = store.job("start_indexing", result)
    assert job.status is JobStatus.DONE, job.message
    return result


def derive(store, parent, *prunes, result=None, **more):
    result = result or uuid4()
    store.core.derive_result(result, Derivation(parent=parent, prunes=list(prunes), **more))
    return indexed(store, result)


def bring(store, result, url, content, number=1):
    file = ImportedFile(number=number, url=url, media_type="text/plain", dated="2021-01-02T03:04:05+13:00")
    store.core.import_file(result, file, Attachment.of_bytes(content))


def logged(url, hops, seed=HOME):
    return f"2020-06-01T12:00:00.000Z 200 9 {url} {hops} {HOME} text/html #001 - - {seed} -\n".encode()


def patch_of(store, warc, **hops):
    """Each keyword is a hop path, and gives the URL that the patch reached by it."""
    name = f"{uuid4()}.warc.gz"
    fetched = warc(*(response(url, "fetched", when="20220101000000") for url in hops.values()))
    log = b"".join(logged(url, path) for path, url in hops.items())
    return store.sealed({f"warcs/{name}": fetched, "logs/crawl.log": log})


def outcomes(store, result, *urls):
    return [each.outcome for each in store.core.explain_urls(result, list(urls))]


def payload(store, result, url):
    return b"".join(store.core.fetch_payload(result, url).content.blocks)


def records_in(*warcs):
    return [
        (each.rec_type, each.rec_headers["WARC-Target-URI"], each.content_stream().read())
        for content in warcs
        for each in ArchiveIterator(io.BytesIO(content), check_digests="raise")
        if each.rec_type != "warcinfo"
    ]


def whole(store, result):
    return records_in(*(b"".join(each.blocks) for each in whole_warcs(store.on_disk(result))))


def test_a_prune_takes_urls_from_the_new_result_alone_and_copies_nothing(store, crawled):
    before = contents_of(store.on_disk(crawled).folder)

    derived = derive(store, crawled, Selection(subtree="http://a.test/private/"), Selection(host="ads.test"))

    assert outcomes(store, derived, HOME, SECRET, ADVERT) == ["captured", "pruned", "pruned"]
    assert outcomes(store, crawled, SECRET, ADVERT) == ["captured", "captured"]
    assert payload(store, derived, COPY) == SHARED
    assert store.core.describe_result(derived).bytes == 0
    assert before.items() <= contents_of(store.on_disk(crawled).folder).items()
    assert store.job("start_checking", derived).faults == 0


def test_an_import_replaces_a_capture_and_each_call_can_be_repeated(store, crawled, result):
    for _ in range(2):
        bring(store, result, HOME, b"from a curator")
    for _ in range(2):
        derive(store, crawled, result=result, replaces=[HOME])

    [home] = store.core.explain_urls(result, [HOME])
    assert (home.added, home.timestamp) == (True, "20210101140405")
    assert [each for each in whole(store, result) if each[1] == HOME] == [
        ("resource", HOME, b"from a curator")
    ]
    [added] = store.core.list_additions(result)
    assert replace(added, bytes=0) == Addition("a.test", "text/plain", 1, 0)
    assert store.job("start_checking", result).faults == 0


@pytest.mark.parametrize("wrong", [{"status": 404}, {"status": 206}, {"Truncated": "disconnect"}], ids=str)
def test_a_fetch_that_went_wrong_does_not_cost_the_capture_that_was_there(store, crawled, warc, wrong):
    again = warc(response(HOME, "ho", when="20220101000000", **wrong), response(ADVERT, "new"))
    fetched = store.sealed({"warcs/again.warc.gz": again, "logs/crawl.log": b""})

    derived = derive(store, crawled, fetched=fetched, replaces=[HOME, ADVERT])
    derive(store, crawled, result=derived, fetched=fetched, replaces=[HOME, ADVERT])

    assert (payload(store, derived, HOME), payload(store, derived, ADVERT)) == (b"home", b"new")
    assert store.get(derived, "warcs/again.warc.gz") == again
    assert not store.on_disk(fetched).folder.exists()


def test_a_patch_outlasts_a_backup_without_holding_up_its_repair(store, crawled, warc):
    fetched, backup = patch_of(store, warc, L=f"{HOME}new"), uuid4()
    store.core.hold_removals(backup, 60)

    derived = derive(store, crawled, fetched=fetched)
    with closing(Jobs(store.folder)) as jobs:
        purge_noted(store.folder, intake := Intake(store.folder, 0), jobs)
        assert store.on_disk(fetched).holds_its_warcs()
        store.core.hold_removals(backup, 0)
        purge_noted(store.folder, intake, jobs)

    assert not store.on_disk(fetched).folder.exists() and not any(store.folder.glob("taken/*"))
    assert payload(store, derived, f"{HOME}new") == b"fetched"


def test_fetching_a_page_brings_back_no_requisite_that_was_pruned_or_replaced(store, crawled, warc, result):
    bring(store, result, COPY, b"blacked out")
    first = derive(store, crawled, Selection(url=SECRET), result=result, replaces=[COPY])
    fetched = patch_of(store, warc, L=HOME, LE=SECRET, LRE=ADVERT, LEE=COPY, LX=f"{HOME}new")

    second = derive(store, first, Selection(host="ads.test"), fetched=fetched)

    assert outcomes(store, second, SECRET, ADVERT, f"{HOME}new") == ["pruned", "pruned", "captured"]
    held = [(url, content) for _, url, content in whole(store, second) if url in (SECRET, ADVERT, COPY)]
    assert held == [(COPY, b"blacked out")]


def test_what_was_pruned_comes_back_when_it_is_asked_for_by_name(store, crawled, warc, result):
    first = derive(store, crawled, *(Selection(url=url) for url in (SECRET, ADVERT, COPY)))
    bring(store, result, COPY, b"from a curator")
    fetched = patch_of(store, warc, E=ADVERT, LR=SECRET, LE=COPY, LEE=HOME)

    derive(store, first, result=result, fetched=fetched, replaces=[HOME])

    assert outcomes(store, result, SECRET, ADVERT, COPY, HOME) == ["captured"] * 4
    assert ("resource", COPY, b"from a curator") in whole(store, result)


def test_a_lost_log_does_not_undo_a_prune_that_rests_on_it(store, warc):
    log = logged(SECRET, "L", seed=SECRET)
    crawled = store.sealed({"warcs/a.warc.gz": warc(response(SECRET)), "logs/crawl.log": log})
    derived = derive(store, indexed(store, crawled), Selection(seed=SECRET))
    shutil.rmtree(store.folder / "catalogues")
    (path := store.on_disk(crawled).path("logs/crawl.log")).unlink()

    rebuild(store)
    assert not store.on_disk(derived).catalogue.exists()
    assert "crawl.log" in store.job("start_indexing", derived).message
    path.write_bytes(log)
    rebuild(store)

    assert outcomes(store, derived, SECRET) == ["pruned"]


@pytest.mark.parametrize(
    "spoil", [Path.unlink, lambda path: damage(path, b"?" * 5000)], ids=["lost", "damaged"]
)
def test_a_purged_ancestors_catalogue_is_built_again_for_its_descendant(store, crawled, spoil):
    derived = derive(store, crawled, Selection(url=SECRET))
    store.core.purge_result(crawled)
    with closing(Jobs(store.folder)) as jobs:
        rebuilder = Rebuilder(store.folder, jobs, threading.Event())
        rebuilder.rebuild()
        spoil(store.on_disk(crawled).catalogue)
        rebuilder.rebuild()

    assert outcomes(store, derived, HOME, SECRET) == ["captured", "pruned"]


def test_a_purged_ancestors_misses_and_screenshots_stay_while_it_has_a_descendant(store, crawled, warc):
    derived, parent = derive(store, crawled, Selection(url=ADVERT)), store.on_disk(crawled)
    later_harvest(store, crawled, warc(refers(COPY, SECRET)))
    note_miss(parent, miss := Miss(f"{HOME}a.js", HOME, True))
    parent.screenshots.mkdir(parents=True)

    store.core.purge_result(crawled)
    assert misses_of(parent) == [miss] and parent.screenshots.exists()
    store.core.purge_result(derived)

    assert parent.holds_its_warcs()
    assert not any(each.exists() for each in (parent.misses, parent.screenshots, parent.folder / "logs"))


def test_a_revisit_that_never_had_an_original_does_not_keep_a_repair_from_the_archive(store, warc):
    files = {"warcs/a.warc.gz": warc(refers(COPY, SECRET), response(ADVERT))}

    derived = derive(store, indexed(store, store.sealed(files)), Selection(url=ADVERT))

    assert whole(store, derived) == [("revisit", COPY, b"")]


def test_a_repair_does_not_hand_out_the_originals_of_what_it_pruned(store, crawled, warc):
    later = later_harvest(store, crawled, warc(refers(SECRET, SECRET), response(HOME)))

    with pytest.raises(NotFound, match="WACZ"):
        store.core.fetch_originals(derive(store, later, Selection(url=SECRET)))


def test_what_cannot_be_derived_is_refused(store, crawled, result):
    for blank in (Selection(), Selection(host=" "), Selection(media_type=" ", status=" ")):
        with pytest.raises(Invalid, match="would take everything"):
            derive(store, crawled, blank)
    with pytest.raises(Invalid, match="not a status"):
        derive(store, crawled, Selection(status="4o4"), result=result)
    with pytest.raises(Conflict, match="not sealed"):
        derive(store, uuid4())
    with pytest.raises(Invalid, match="three different ids"):
        derive(store, crawled, fetched=crawled)
    with pytest.raises(Invalid, match="not a web address"):
        bring(store, result, "file:///notes", b"x")
    with pytest.raises(Conflict, match="is not derived from"):
        derive(store, uuid4(), result=crawled)
    store.core.purge_result(crawled)
    with pytest.raises(Purged):
        derive(store, crawled)


def test_a_package_holds_nothing_pruned_is_complete_and_gives_the_provenance(store, crawled, result):
    first = derive(store, crawled, Selection(url=SECRET))
    bring(store, result, "http://a.test/new", b"new")
    derive(store, first, Selection(media_type="image/*"), result=result)
    lineage = [
        PackageResult(
            number=n, creator="ana", created="2021", provenance=f"Note {n}", modifications=[f"Did {n}"]
        )
        for n in (1, 2, 3)
    ]

    packaged = store.job("start_packaging", result, replace(description(), lineage=lineage))
    assert packaged.status is JobStatus.DONE, packaged.message
    deposited = store.job("start_deposit", result, None)
    assert deposited.status is JobStatus.DONE, deposited.message

    [bag] = [each.parent for each in store.folder.rglob("bagit.txt")]
    bagit.Bag(str(bag)).validate()
    warcs = sorted(bag.glob("data/warcs/*"))
    assert records_in(*map(Path.read_bytes, warcs)) == [
        ("response", HOME, b"home"),
        ("request", HOME, b""),
        ("response", COPY, SHARED),
        ("response", "http://a.test/other", b"other"),
        ("resource", "http://a.test/new", b"new"),
    ]
    assert not [fault for each in warcs for fault in faults_in(each)]
    assert warcs[1].read_bytes() == store.get(crawled, "warcs/b.warc.gz")
    index = (bag / "data/indexes/a.warc.gz.cdxj").read_text()
    assert COPY in index and SECRET not in index
    assert (bag / "data/logs/crawl.log").exists()
    mets = etree.parse(bag / "data/METS.xml")
    assert mets.xpath("//wct:ModificationNote/text()", namespaces=NAMESPACES) == ["Did 3", "Did 2"]
    oldest = "//wct:DerivedFrom//wct:DerivedFrom//wct:ProvenanceNote/text()"
    assert mets.xpath(oldest, namespaces=NAMESPACES) == ["Note 1"]


@pytest.mark.parametrize("name", ["a.warc.gz", "a.warc"])
def test_a_revisit_becomes_a_response_only_if_its_original_is_pruned(store, warc, name, tmp_path):
    framed = response(
        SECRET, chunked(SHARED, 100), headers=["Transfer-Encoding: chunked"], Payload_Digest=digest(SHARED)
    )
    records = (
        framed,
        refers(COPY, SECRET),
        refers(f"{COPY}2", SECRET, headers=["Transfer-Encoding: chunked"]),
        response(HOME, "home"),
        refers(f"{HOME}index", HOME, b"home"),
    )
    parent = indexed(store, store.sealed({f"warcs/{name}": warc(*records, name=name)}))

    derived = derive(store, parent, Selection(url=SECRET))

    assert whole(store, derived) == [
        ("response", COPY, SHARED),
        ("response", f"{COPY}2", SHARED),
        ("response", HOME, b"home"),
        ("revisit", f"{HOME}index", b""),
    ]


def test_a_decayed_file_is_not_packaged_under_a_new_checksum(store, crawled):
    derived = derive(store, crawled, Selection(url=SECRET))
    path = store.on_disk(crawled).path("warcs/a.warc.gz")
    damage(path, path.read_bytes()[:-1] + b"!")

    assert "has changed since it was stored" in store.job("start_packaging", derived, description()).message
    damage(path, b"")
    assert "inherits" in store.job("start_checking", derived).message


def later_harvest(store, lender, content):
    result = uuid4()
    store.job("start_pinning", result, [EarlierResult(result=lender, originals=True)])
    store.core.seal_result(result, [store.put(result, "warcs/later.warc.gz", content)])
    return indexed(store, result)


def test_purging_keeps_all_that_a_descendant_needs_until_it_goes_too(store, crawled, warc):
    later = later_harvest(store, crawled, warc(refers(COPY, SECRET), response(ADVERT, "buy")))
    child = derive(store, later, Selection(url=ADVERT))
    grandchild = derive(store, child, Selection(host="nowhere.test"))

    for each in (crawled, later, child):
        assert grandchild in [dependant.result for dependant in store.core.purge_result(each)]
    shutil.rmtree(store.folder / "catalogues")
    rebuild(store)

    assert payload(store, grandchild, COPY) == SHARED
    assert whole(store, grandchild) == [("response", COPY, SHARED)]
    assert store.core.purge_result(grandchild) == []
    assert not [each for each in (store.folder / "results").iterdir() if each.is_dir()]
    assert not list((store.folder / "catalogues").iterdir())


def test_a_later_harvest_borrows_what_a_repair_fetched_and_outlives_its_ancestors(store, crawled, warc):
    fresh = b"only a repair has this " * 40
    fetched = store.sealed({"warcs/again.warc.gz": warc(response(f"{HOME}late", fresh))})
    derived = derive(store, crawled, fetched=fetched)
    later = later_harvest(store, derived, warc(refers(f"{HOME}late", f"{HOME}late", fresh)))

    assert [each.result for each in store.core.purge_result(derived)] == [later]
    assert store.core.purge_result(crawled) == []

    assert payload(store, indexed(store, later), f"{HOME}late") == fresh
    assert ("response", f"{HOME}late", fresh) in whole(store, later)
