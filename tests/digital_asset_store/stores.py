"""A real store on a loopback port, wired as `harvestry store` wires it, less replay."""

import hashlib
import threading
from contextlib import ExitStack, closing
from datetime import date
from uuid import uuid4

import psutil

from digital_asset_store.archives import open_archive
from digital_asset_store.batch.runs import Batches
from digital_asset_store.intake import Intake
from digital_asset_store.jobs import Jobs
from digital_asset_store.rebuilding import Rebuilder
from digital_asset_store.results import Result, open_store
from digital_asset_store.soap import Store
from harvestry_common.grants import make_ticket
from harvestry_common.serving import listening, routing
from tests.processes import command_line
from tests.waiting import eventually
from wsdl.asset_store import ASSET_STORE, JobStatus, StoredFile
from wsdl.client import connect
from wsdl.jobs import Setting
from wsdl.mtom import Attachment
from wsdl.packages import PackageDescription, PackagePermission, PackageSeed
from wsdl.server import SoapEndpoint

SECRET = "the store's secret, for tests"


class RunningStore:
    def __init__(self, folder, batch=None, port=0):
        self.folder, self.batch = folder, batch
        self._running = ExitStack()
        self.restart(port=port)

    def restart(self, floor=0, adapter="filesystem", port=0, **archive):
        self.close()
        open_store(self.folder)
        jobs = self._running.enter_context(closing(Jobs(self.folder)))
        options = {"min_free": 0, **archive} if adapter == "filesystem" else archive
        self.archive = open_archive(adapter, options, self.folder)
        self.intake = Intake(self.folder, floor)
        apps = {}
        self.port = self._running.enter_context(listening(routing(apps), "127.0.0.1", port))
        self.base_url = f"http://127.0.0.1:{self.port}"
        self.url = self.base_url + ASSET_STORE.path
        self.batches = self._running.enter_context(closing(Batches(self.batch, self.base_url)))
        store = Store(self.folder, SECRET, self.intake, jobs, self.archive, batches=self.batches)
        apps[ASSET_STORE.path] = SoapEndpoint(ASSET_STORE, self.base_url, store.serve)
        self.core = self.client("core", SECRET)

    def close(self):
        self._running.close()

    def client(self, name, secret):
        return connect(ASSET_STORE, self.base_url, name, secret, patience=30)

    def agent(self, result):
        return self.client("ticket", make_ticket(SECRET, result))

    def on_disk(self, result):
        return Result(self.folder, result)

    def put(self, result, name, content):
        file = described(name, content)
        assert self.core.save_file(result, file, 0, Attachment.of_bytes(content)).stored
        return file

    def get(self, result, name, offset=0, length=None):
        return b"".join(self.core.fetch_file(result, name, offset, length).content.blocks)

    def sealed(self, contents):
        result = uuid4()
        self.core.seal_result(result, [self.put(result, *each) for each in contents.items()])
        return result

    def job(self, operation, *arguments, key=None):
        """Start a job, and wait for its end."""
        key = key or uuid4()
        getattr(self.core, operation)(key, *map(on_the_wire, arguments))
        return eventually(
            lambda: (job := self.core.get_job(key)).status is not JobStatus.RUNNING and job, every=0.03
        )

    def parts(self):
        return sorted((self.folder / "incoming").iterdir())


def on_the_wire(argument):
    return argument.attached() if isinstance(argument, PackageDescription) else argument


def described(name, content):
    return StoredFile(name, len(content), hashlib.sha256(content).hexdigest())


def job_starter():
    """It takes its name a moment after it has started."""
    children = psutil.Process().children
    (starter,) = eventually(lambda: [it for it in children() if "starter of the store" in command_line(it)])
    return starter


def rebuild(store):
    with closing(Jobs(store.folder)) as jobs:
        Rebuilder(store.folder, jobs, threading.Event()).rebuild()


def damage(path, content):
    path.unlink()
    path.write_bytes(content)


def contents_of(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def description(text="Plain words"):
    """`text` goes wherever a user's words can."""
    permission = PackagePermission(
        authorisation=text,
        authorising_agent=text,
        starts=date(2020, 1, 1),
        ends=None,
        access_status=text,
        evidence=text,
        patterns=[text],
        seeds=[text],
    )
    texts = ("target_name", "agency", "owner", "submitter", "agent", "provenance", "review_note")
    return PackageDescription(
        **dict.fromkeys(texts, text),
        harvest_number=7,
        result_number=1,
        seeds=[PackageSeed(url=text, primary=True)],
        permissions=[permission],
        settings=[Setting("harvester", "builtin"), Setting("user_agent", text)],
        started="2020-06-01T12:00:00+00:00",
        ended="2020-06-01T12:01:00+00:00",
        seconds=60.0,
        downloaded=3,
        failed=0,
        bytes=999,
    )
