import hashlib
import zipfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import Mock
from uuid import uuid4

import bagit
import pytest
from warcio import ArchiveIterator

from core_server.accessions import bringing
from core_server.accessions.admitting import Admission, admit
from core_server.accessions.bringing import Offered
from core_server.accessions.models import Accession
from core_server.archiving.services import submit
from core_server.authorisations.models import Permission, PermissionStatus
from core_server.authorisations.services import record_permission
from core_server.authority import Privilege, Scope
from core_server.complaints.hosts import Host
from core_server.complaints.visits import visits_to
from core_server.harvests import control
from core_server.harvests.budgets import budget_of
from core_server.harvests.models import Harvest
from core_server.patching.permitting import standing_permissions
from core_server.patching.services import fetches_of, patch
from core_server.planning.completing import complete_targets
from core_server.repairs import changes, staging
from core_server.review.services import endorse, reject
from core_server.targets.models import Target, TargetState
from core_server.workflow.steps import steps_of
from digital_asset_store.accessions import assembling, examining
from digital_asset_store.accessions.arrivals import find_arrival
from digital_asset_store.accessions.gzips import seems_an_archive
from digital_asset_store.viewers.exports import export_wacz
from harvestry_common.errors import Conflict, Forbidden, Invalid, NoSpace, TooLarge
from tests.bags import Bag
from tests.core_server.accessioning import Importing, do_jobs_at_once
from tests.core_server.events import events_of
from tests.core_server.library import CONSENT
from tests.warcs import digest, http_head, response, revisit, write_warc
from wsdl.accessions import MOST_FILE_BYTES, ImportAccount
from wsdl.exploring import Selection
from wsdl.exporting import ExportDescription

SITE = "https://example.org"
ARC_FIELDS = b"URL IP-address Archive-date Content-type Archive-length\n\n"
DAMAGED = {
    "warcio/example-bad-non-chunked.warc.gz": (0, "gzipped as a whole"),
    "warcio/example-digest.warc": (0, "payload digest"),
    "warcio/example-trunc.warc": (1197, "does not end where its stated length says"),
}


@pytest.fixture
def library(tmp_path, monkeypatch):
    do_jobs_at_once(monkeypatch)
    with closing(Importing(tmp_path)) as opened:
        yield opened


@pytest.fixture
def warc(tmp_path):
    def written(*records, ending=".warc.gz"):
        write_warc(path := tmp_path / f"made{ending}", *records)
        return path.read_bytes()

    return written


def arc(url, body):
    block = http_head() + body
    start = b"filedesc://a.arc 0.0.0.0 20050101000000 text/plain 65\n1 0 Test\n" + ARC_FIELDS
    return start + f"{url} 192.0.2.1 20050101000000 text/html {len(block)}\n".encode() + block + b"\n"


def archived(library, harvest, number=1):
    library.do(endorse, harvest, number, "")
    library.do(submit, harvest)
    library.until(lambda: library.state(harvest) == "archived")
    bag = Path(library.result(harvest, number, lambda it: it.receipt))
    bagit.Bag(str(bag)).validate()
    return bag


def bodies_in(paths):
    found = {}
    for path in paths:
        with path.open("rb") as file:
            records = (each for each in ArchiveIterator(file, arc2warc=True) if each.rec_type == "response")
            found |= {it.rec_headers["WARC-Target-URI"]: it.content_stream().read() for it in records}
    return found


def test_every_sound_sample_imports_and_each_damaged_one_is_named(library, samples):
    everything = {str(path.relative_to(samples)): path for path in sorted(samples.glob("*/*"))}
    paths = {name: path for name, path in everything.items() if seems_an_archive(path, name)}
    assert {path.suffix for name, path in everything.items() if name not in paths} == {
        ".cdxj",
        ".cxml",
        ".xml",
    }

    number = library.bring({name: path.read_bytes() for name, path in paths.items()})

    files = library.files(number)
    assert {name for name, file in files.items() if file.verdict != "sound"} == set(DAMAGED)
    for name, (offset, words) in DAMAGED.items():
        assert any(each["offset"] == offset and words in each["message"] for each in files[name].faults), name
    with pytest.raises(Conflict, match=r"example-bad-non-chunked\.warc\.gz is damaged"):
        library.admit(number)

    library.do(bringing.choose, number, [files["warcio/example-trunc.warc"].number], keep=True)
    library.do(bringing.choose_for_undecided, number, keep=False)
    harvest = library.admit(number)

    held, report = library.held(harvest), library.report(harvest)
    kept = {each["name"]: each for each in report["files"] if each["kept"]}
    assert set(kept) == (set(paths) - set(DAMAGED)) | {"warcio/example-trunc.warc"}
    for name, each in kept.items():
        assert each["sha256"] == hashlib.sha256(paths[name].read_bytes()).hexdigest()
        assert files[name].captures > 0, name
        if not name.endswith(".wacz"):
            assert held.path(each["stored_as"][0]["name"]).read_bytes() == paths[name].read_bytes()
    assert library.result(harvest, 1, lambda it: it.captures) == sum(files[name].captures for name in kept)
    assert report["revisits"]["count"] > 123
    assert report["revisits"]["without_original"] == 0
    assert b"Internet Assigned Numbers Authority" in library.payload(harvest, 1, "http://www.iana.org/")
    assert not (held.folder / "arriving").exists()
    with library.database.reading() as session:
        failures = [each.message for each in events_of(session, [held.id]) if not each.succeeded]
    assert sum("offset 1197" in each and each.endswith("It was kept as it is.") for each in failures) == 1
    assert (archived(library, harvest) / "data/reports/import.json").exists()


def test_a_new_target_is_pending_with_seeds_and_dates_from_the_records(library, warc):
    records = [response(f"{SITE}/{n}", when=f"201105{n + 10}120000") for n in range(12)]
    content = warc(
        *records,
        response(f"{SITE}/", when="20110501120000"),
        response("https://ads.test/", when="20110501120000"),
    )

    harvest = library.admit(library.bring({"2011.warc.gz": content}), name="Example in 2011")

    with library.database.reading() as session:
        made = session.get(Harvest, harvest)
        assert (made.state, made.target.name, made.target.state) == (
            "harvested",
            "Example in 2011",
            "pending",
        )
        assert [seed.url for seed in made.target.seeds] == made.seeds == [f"{SITE}/"]
        assert (made.attempt.started_at, made.attempt.ended_at) == (
            datetime(2011, 5, 1, 12, tzinfo=UTC),
            datetime(2011, 5, 21, 12, tzinfo=UTC),
        )
        provenance = made.results[0].provenance
        assert provenance.startswith("1 file imported by admin on ")
        assert provenance.endswith("from the old system. Right to hold: A gift")
        assert budget_of(session, made.agency).used == made.results[0].bytes > len(content)
        assert not made.settings["live_screenshots"]
        assert [it.harvest for it in visits_to(session, library.admin, Host("ads.test"), []).rows] == [made]
        assert session.query(Permission).count() == 0


def test_rights_are_a_permission_or_a_stated_basis_and_a_refusal_holds_the_harvest(library, warc):
    number = library.bring({"a.warc.gz": warc(response(f"{SITE}/"))})
    with pytest.raises(Invalid, match="No permission in force covers"):
        library.do(admit, number, Admission())
    permission = library.do(record_permission, CONSENT, [f"{SITE}/"]).id
    covered = library.do(admit, number, Admission())
    assert [each["permission_id"] for each in covered.permissions] == [permission]

    with library.database.writing() as session:
        session.get(Permission, permission).status = PermissionStatus.REVOKED
    held = library.admit(library.bring({"b.warc.gz": warc(response(f"{SITE}/b"))}))

    with pytest.raises(Conflict, match=r"is held.*was revoked"):
        library.do(endorse, held, 1, "")


def test_the_right_to_hold_files_allows_no_patch_until_a_permission_covers_the_seeds(library, warc):
    harvest = library.admit(library.bring({"a.warc.gz": warc(response(f"{SITE}/"))}))
    with pytest.raises(Conflict, match=f"imported, and no permission allows {SITE}/ "):
        library.do(patch, harvest, 1, fetches_of([f"{SITE}/logo.png"]), "")

    permission = library.do(record_permission, CONSENT, [f"{SITE}/"]).id

    with library.database.reading() as session:
        result = session.get(Harvest, harvest).results[0]
        assert [each.id for each in standing_permissions(session, result)] == [permission]


def test_an_import_does_not_complete_its_target(library, warc):
    harvest = library.admit(library.bring({"a.warc.gz": warc(response(f"{SITE}/"))}))
    with library.database.writing() as session:
        session.get(Target, 1).state = TargetState.APPROVED

    complete_targets(library.database)

    assert library.look(harvest, lambda it: it.target.state) == "approved"


def test_revisits_wait_for_the_import_before_them_which_is_retried_once_it_has_failed(library, warc):
    library.admit(library.bring({"a.warc.gz": warc(response(f"{SITE}/"))}))
    first = library.bring({"b.warc.gz": warc(response(f"{SITE}/b", "The page"))})
    second = library.bring({"c.warc.gz": warc(revisit(f"{SITE}/b", digest(b"The page"), head=http_head()))})
    first, second = (
        library.do(admit, each, Admission(target="1", basis="A gift")).id for each in (first, second)
    )

    def step_of(harvest):
        with library.database.reading() as session:
            return steps_of(session, [library.held(harvest).id], "import")[0]

    with library.database.writing() as session:
        session.merge(step_of(first)).status = "exception"
    library.until(lambda: f"waits for the import of harvest {first}" in step_of(second).message)
    library.do(control.retry_step, first, step_of(first).id)
    library.until(lambda: library.state(second) == "harvested")

    assert library.payload(second, 1, f"{SITE}/b") == b"The page"


def test_the_check_says_when_an_original_lies_in_a_damaged_file(library, warc):
    faulty = warc(response(f"{SITE}/", "The page", Block_Digest=digest(b"other")))
    again = warc(revisit(f"{SITE}/", digest(b"The page"), head=http_head()))

    number = library.bring({"a.warc.gz": faulty, "b.warc.gz": again})

    assert "A damaged file has the original of 1," in library.accession(number, lambda it: it.revisits)


def test_the_same_bytes_are_imported_once_unless_their_harvest_is_rejected(library, warc):
    content = warc(response(f"{SITE}/"))
    first = library.bring({"a.warc.gz": content, "copy of a": content})
    second = library.bring({"renamed.warc.gz": content})
    harvest = library.admit(first)

    assert library.files(first)["copy of a"].same_as == "It is the same as a.warc.gz."
    assert len(library.held(harvest).warcs()) == 1
    with pytest.raises(Conflict, match="nothing to import"):
        library.admit(second)

    library.do(reject, harvest, "The wrong target")
    assert library.state(library.admit(second)) == "harvested"


def test_a_file_that_another_target_has_is_left_out_and_still_lends_its_originals(library, warc):
    original = warc(response(f"{SITE}/", "The page"))
    again = warc(revisit(f"{SITE}/", digest(b"The page"), head=http_head()))
    first = library.admit(library.bring({"a.warc.gz": original}))

    second = library.admit(library.bring({"a.warc.gz": original, "b.warc.gz": again}), name="Another")

    assert library.held(second).manifest().depends_on == [library.held(first).id]
    assert library.payload(second, 1, f"{SITE}/") == b"The page"


def test_a_file_that_the_check_cannot_get_through_is_refused_and_the_rest_import(library, warc, monkeypatch):
    def faults_in(path):
        return [][0] if path.read_bytes() == b"odd" else []

    monkeypatch.setattr(examining, "faults_in", faults_in)
    number = library.bring({"odd.warc": b"odd", "a.warc.gz": warc(response(f"{SITE}/"))})
    odd = library.files(number)["odd.warc"]
    library.do(bringing.choose_for_undecided, number, keep=False)

    assert odd.verdict == "refused" and "IndexError" in odd.faults[0]["message"]
    assert library.state(library.admit(number)) == "harvested"


def test_a_file_is_refused_once_its_check_has_died_twice_without_a_restart(library, warc, monkeypatch):
    number = library.do(bringing.begin_accession, "the old system").id
    library.send(number, "a.warc.gz", warc(response(f"{SITE}/")))
    arrival = find_arrival(library.store.on_disk(library.accession(number, lambda it: it.result_id)), 1)

    def cut_short(run, by):
        monkeypatch.setattr(examining, "faults_in", Mock(side_effect=by))
        with pytest.raises(type(by)):
            arrival.examine(0, run)

    for _ in range(3):
        cut_short("first", NoSpace("Full"))
    for run in ("first", "first", "second", "second"):
        cut_short(run, SystemExit())

    findings = arrival.examine(0, "second").findings
    assert findings.refused and "died twice" in findings.faults[0].message


def test_revisits_resolve_across_files_and_earlier_results_of_any_kind(library, warc):
    faulty = response(f"{SITE}/faulty", "from a damaged file", Block_Digest=digest(b"other"))
    old = {
        "a.arc": arc(f"{SITE}/arc", b"from the ARC"),
        "b.warc": warc(response(f"{SITE}/plain", "from the plain file"), faulty, ending=".warc"),
    }
    number = library.bring(old)
    library.do(bringing.choose_for_undecided, number, keep=True)
    first = library.admit(number)
    bodies = {"arc": b"from the ARC", "plain": b"from the plain file", "own": b"from a neighbour"}
    bodies |= {"faulty": b"from a damaged file"}
    revisits = [revisit(f"{SITE}/{path}", digest(body), head=http_head()) for path, body in bodies.items()]
    lone = revisit(f"{SITE}/lone", digest(b"nowhere"), head=http_head())
    new = {"c.warc.gz": warc(*revisits, lone), "d.warc.gz": warc(response(f"{SITE}/first", bodies["own"]))}

    number = library.bring(new, target_id=1)
    assert library.accession(number, lambda it: it.revisits) == (
        f"No original was found for 1 of 5 revisits: {SITE}/lone in c.warc.gz."
    )
    second = library.admit(number, target="1")

    assert library.held(second).manifest().depends_on == [library.held(first).id]
    assert [each["url"] for each in library.report(second)["revisits"]["first_without_original"]] == [
        f"{SITE}/lone"
    ]
    assert library.store.core.purge_result(library.held(first).id, False)
    assert {path: library.payload(second, 1, f"{SITE}/{path}") for path in bodies} == bodies
    packaged = bodies_in((archived(library, second) / "data/warcs").iterdir())
    assert set(packaged.values()) == set(bodies.values())


def test_an_imported_arc_is_repaired_packaged_and_exported(library, tmp_path):
    content = arc(f"{SITE}/", b"kept") + arc("https://ads.test/", b"pruned").split(ARC_FIELDS)[1]
    harvest = library.admit(library.bring({"OLD.ARC": content}))

    library.do(staging.apply_apart, harvest, 1, [changes.prune(Selection(host="ads.test"))], "Adverts")
    library.checked(harvest, 2)
    export_wacz(library.held(harvest, 2), ExportDescription(title="Old", seeds=[]), 0)

    assert bodies_in((archived(library, harvest, 2) / "data/warcs").iterdir()) == {f"{SITE}/": b"kept"}
    with zipfile.ZipFile(library.held(harvest, 2).wacz) as wacz:
        wacz.extractall(tmp_path / "wacz")
    assert bodies_in((tmp_path / "wacz/archive").iterdir()) == {f"{SITE}/": b"kept"}


def test_the_right_to_hold_is_among_the_packages_rights(library, warc, schemas):
    harvest = library.admit(library.bring({"a.warc.gz": warc(response(f"{SITE}/"))}), basis="Deed <7>")

    bag = Bag(archived(library, harvest), schemas)

    assert bag.texts("dc:rights") == ["Right to hold: Deed <7>"]
    assert bag.texts("premis:otherRightsBasis") == ["Deed <7>"]
    assert not bag.texts("wct:ReviewNote")


def test_an_upload_goes_on_from_what_was_acknowledged(library, warc):
    content = warc(response(f"{SITE}/"))
    number = library.do(bringing.begin_accession, "a disk").id
    assert library.send(number, "a.warc.gz", content, 0, 100) == 100
    arrival = find_arrival(library.store.on_disk(library.accession(number, lambda it: it.result_id)), 1)
    with arrival.content.open("ab") as file:
        file.write(b"what a broken connection or a power cut left")

    assert library.send(number, "a.warc.gz", content, 0, 100) == 100
    assert library.send(number, "a.warc.gz", content, 200) == 100
    assert library.send(number, "b.warc.gz", content, 0, 50) == 50
    assert library.send(number, "a.warc.gz", content, 100) == len(content)
    library.check(number)

    assert library.files(number)["a.warc.gz"].sha256 == hashlib.sha256(content).hexdigest()
    with pytest.raises(Conflict, match=r"b\.warc\.gz is incomplete"):
        library.admit(number)
    with pytest.raises(Invalid, match="can only be left out"):
        library.do(bringing.choose, number, [2], keep=True)


def test_a_full_store_and_a_file_past_the_limit_are_refused_at_once(library):
    number = library.do(bringing.begin_accession, "a disk").id
    library.store.intake.min_free = 2**60

    with pytest.raises(NoSpace, match="out of space"):
        library.send(number, "a.warc", b"WARC/1.0")
    with pytest.raises(TooLarge, match=r"may have 500\.0 GB"):
        library.do(bringing.expect_file, number, Offered("huge.warc", MOST_FILE_BYTES + 1, ""))


def test_assembly_that_is_cut_short_goes_on(library, warc, monkeypatch):
    number = library.bring({f"{name}.warc.gz": warc(response(f"{SITE}/{name}")) for name in "ab"})
    held = library.store.on_disk(library.accession(number, lambda it: it.result_id))
    account = ImportAccount(imported_by="admin", imported_at="", origin="", basis="", kept=[1, 2])
    put_file, budget = assembling.put_file, iter([True] * 3)

    def until_the_disk_fills(*arguments, **options):
        if not next(budget, False):
            raise NoSpace("Full.")
        put_file(*arguments, **options)

    monkeypatch.setattr(assembling, "put_file", until_the_disk_fills)
    with pytest.raises(NoSpace):
        assembling.assemble(held, account, 0)
    assert not held.sealed
    monkeypatch.setattr(assembling, "put_file", put_file)

    assert library.result(library.admit(number), 1, lambda it: (it.captures, it.faults)) == (2, 0)
    assert library.store.core.start_assembling(uuid4(), held.id, account, []).message == "2 files imported."


def test_an_abandoned_import_is_discarded_with_its_files(library):
    number = library.do(bringing.begin_accession, "a disk").id
    library.send(number, "a.warc", b"WARC/1.0 and so on", 0, 8)
    held = library.store.on_disk(library.accession(number, lambda it: it.result_id))
    bringing.discard_abandoned(library.database)
    assert library.accession(number, lambda it: it.state) == "uploading"

    with library.database.writing() as session:
        session.get(Accession, number).touched_at -= timedelta(days=31)
    library.until(lambda: not held.folder.exists())

    with pytest.raises(Conflict, match="discarded already"):
        library.send(number, "a.warc", b"WARC/1.0 and so on", 8)


def test_authority_over_the_import_and_its_target(any_library):
    any_library.queue()
    own = any_library.user("own", Scope.OWNER, [Privilege.IMPORT_HARVESTS])
    others = any_library.do(bringing.begin_accession, "a disk").id
    mine = any_library.do(bringing.begin_accession, "a disk", by=own).id

    assert any_library.do(
        bringing.expect_file, mine, Offered("\udcff\x1b.warc", 5 * 10**9, ""), by=own
    ).name == (r"\udcff\x1b.warc")
    with pytest.raises(Forbidden):
        any_library.do(bringing.discard, others, by=own)
    with pytest.raises(Forbidden):
        any_library.do(bringing.begin_accession, "a disk", target_id=1, by=own)
