"""Results made of WARC records, stored, indexed and inspected."""

from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from tests.warcs import write_warc
from wsdl.asset_store import JobStatus
from wsdl.deriving import Derivation

SITE = "https://example.org"


def logged(path, hops="-", status=200):
    """A line of crawl.log."""
    return f"2020-06-01T12:00:00.000Z {status} 9 {SITE}{path} {hops} - text/html #001 - - {SITE}/ -\n"


def left_out(path, rule):
    return f"{SITE}{path}\t{SITE}/\t{rule}: a reason\n"


def store_files(store, result, records, log="", refused=""):
    with TemporaryDirectory() as folder:
        write_warc(Path(folder, "a.warc.gz"), *records)
        warc = Path(folder, "a.warc.gz").read_bytes()
    contents = {f"warcs/{result}.warc.gz": warc}
    contents |= {"logs/crawl.log": log.encode()} if log else {}
    contents |= {"logs/left-out.log": refused.encode()} if refused else {}
    store.core.seal_result(result, [store.put(result, *each) for each in contents.items()])


def finish(store, result):
    for operation in ("start_indexing", "start_inspecting"):
        job = store.job(operation, result)
        assert job.status is JobStatus.DONE, job.message
    return job.message


def inspected(store, *records, **logs):
    result = uuid4()
    store_files(store, result, records, **logs)
    finish(store, result)
    return result


def derived(store, parent, *records, prunes=(), replaces=()):
    """With its inspection's message."""
    result, fetched = uuid4(), uuid4() if records else None
    if records:
        store_files(store, fetched, records)
    derivation = Derivation(parent=parent, prunes=list(prunes), replaces=list(replaces), fetched=fetched)
    store.core.derive_result(result, derivation)
    return result, finish(store, result)
