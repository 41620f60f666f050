"""Getting the digest file that the store has made for a job. A crawl that cannot have it goes without."""

from contextlib import suppress
from pathlib import Path

from harvest_agent.job import Job
from harvestry_common.earlier.digest_file import DigestFile
from harvestry_common.errors import ChecksumMismatch, HarvestryError, Unavailable
from harvestry_common.files import make_folder
from wsdl import transfers
from wsdl.asset_store import ASSET_STORE
from wsdl.client import connect
from wsdl.jobs import Digests, Wanted

PAUSES = (1.0, 2.0, 4.0, 8.0)


def digest_file_for(job: Job, authority: Path | None) -> Path | None:
    """Fetched once. Whether a crawl has one is settled before it begins, and holds across restarts."""
    path = job.folder.digest_file
    if path.exists():
        return path
    if job.record.digests is not Digests.READY or job.record.digests_trouble:
        return None
    make_folder(path.parent)
    for pause in (*PAUSES, None):
        if job.record.wanted is not Wanted.RUN:
            return None
        destination = job.record.destination
        store = connect(ASSET_STORE, destination.store_url, "ticket", destination.ticket, authority=authority)
        try:
            transfers.download_digests(store, destination.result, path)
            DigestFile(path).close()
            return path
        except (HarvestryError, OSError) as error:
            if pause is None or not isinstance(error, Unavailable | ChecksumMismatch):
                _drop(path)
                job.update(digests_trouble=f"The agent could not get their digests. {error}")
                break
            if job.closing.wait(pause):
                raise InterruptedError from None
    return None


def _drop(digest_file: Path) -> None:
    for path in digest_file.parent.glob(f"*{digest_file.name}*"):
        with suppress(OSError):
            path.unlink()
