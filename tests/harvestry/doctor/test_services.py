"""What each service calls."""

import socket
from contextlib import closing, contextmanager
from datetime import timedelta
from functools import partial
from types import SimpleNamespace
from uuid import uuid4

from aiosmtpd.smtp import AuthResult

from core_server.columns import now
from core_server.credentials.services import accept_secret, secrets_of
from core_server.soap import serve_agent
from digital_asset_store.archives.receiver import Receiver
from digital_asset_store.replicas.configured import Replicas
from digital_asset_store.replicas.labels import write_label
from digital_asset_store.results import open_store
from digital_asset_store.settings import StoreSettings
from harvestry_common.service_status import Disk, ServiceStatus
from harvestry_common.serving import listening, routing
from tests.digital_asset_store import stores
from tests.directories import Directory
from tests.harvestry.doctor.patients import SECRET, examined, nowhere, write_config
from tests.mail_server import SENDER, MailServer
from wsdl.coordinator import COORDINATOR
from wsdl.digital_archive import DIGITAL_ARCHIVE
from wsdl.harvest_agent import HARVEST_AGENT
from wsdl.replicating import Label
from wsdl.server import SoapEndpoint


@contextmanager
def serving(contract, serve, **options):
    apps = {}
    with listening(routing(apps), "127.0.0.1", 0) as port:
        url = f"http://127.0.0.1:{port}"
        apps[contract.path] = SoapEndpoint(contract, url, serve, **options)
        yield url


def test_the_store_as_the_core_sees_it(tmp_path):
    with closing(stores.RunningStore(tmp_path / "store")) as store:
        core = partial(examined, tmp_path, "core", store_url=store.base_url, store_secret=stores.SECRET)
        core().said("ok", "store", "takes the credentials")
        core(store_secret="w" * 24).said("problem", "store", "does not accept this secret")
        core(installation="test").said("problem", "store", "“test”", "same value")
        store.intake.min_free = 10**15
        core().said("problem", "store", "is full")
    report = core()
    report.said("problem", "store", "does not answer", "Start it")
    report.said("warning", "replay", "does not answer")


def test_replay_on_the_cores_origin(tmp_path):
    url = nowhere()
    report = examined(tmp_path, "core", port=int(url.rpartition(":")[2]), replay_url=url)

    report.said("problem", "replay", "origin of the core")


def test_an_agent_with_another_clock_and_version_and_a_full_disk(library, tmp_path):
    disks = [Disk(name="folder", folder="/there", size=9, free=1, floor=5)]

    def status():
        return ServiceStatus(
            clock=now() + timedelta(seconds=20), version="0.0.1", started_at=now(), disks=disks
        )

    with serving(HARVEST_AGENT, lambda _: SimpleNamespace(status=status)) as url:
        library.register(url=url)
        report = examined(tmp_path, "core", folder=tmp_path, agent_secrets={"one": SECRET})

    report.said("warning", "agent one", "ahead of")
    report.said("warning", "agent one", "runs Harvestry 0.0.1")
    report.said("problem", "agent one", "/there has 1 byte free")


def test_trying_an_agents_next_secret_leaves_the_one_in_use(library, tmp_path):
    for secret in ("o" * 24, SECRET):
        library.do(accept_secret, library.settings, "one", secret)

    with serving(COORDINATOR, partial(serve_agent, library.core)) as url:
        report = examined(tmp_path, "agent", core_url=url)
        examined(tmp_path, "agent", core_url=url, secret="w" * 24).said("problem", "core", "does not accept")

    report.said("ok", "core", "takes the credentials")
    report.said("ok", "core", "clock agrees")
    report.said("problem", "store", library.settings.store_url, "The agent delivers")
    with library.database.reading() as session:
        assert secrets_of(session, library.settings, "one").in_use == "o" * 24


def test_services_that_hang_are_given_up_together(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        mail = {"port": port, "security": "none", "sender": SENDER}
        report = examined(tmp_path, "core", timeout=1, store_url=f"http://127.0.0.1:{port}", mail=mail)

    report.said("problem", "store", "did not end within 1 s")
    report.said("problem", "mail", "did not end within 1 s")


def test_the_mail_server_is_logged_in_to_and_sent_nothing(tmp_path):
    def login(server, session, envelope, mechanism, given):
        return AuthResult(success=given.password == b"right", handled=False)

    with MailServer(authenticator=login, auth_require_tls=False) as server:
        mail = {
            "port": server.port,
            "security": "none",
            "sender": SENDER,
            "username": "a",
            "password": "right",
        }
        examined(tmp_path, "core", mail=mail).said("ok", "mail", "takes the login")
        examined(tmp_path, "core", mail=mail | {"password": "x"}).said("problem", "mail", "mail.password")
        examined(tmp_path, "core", mail=mail | {"security": "starttls"}).said(
            "problem", "mail", "mail.security"
        )

    assert not server.offered


def test_the_directory(tmp_path):
    directory = Directory(tmp_path)
    directory.start()
    try:
        examined(tmp_path, "core", ldap=directory.settings()).said("ok", "directory")
        report = examined(tmp_path, "core", ldap=directory.settings(bind_password="wrong"))
    finally:
        directory.stop()

    report.said("problem", "directory", "ldap.bind_password")


def test_replicas_are_judged_and_given_no_label(tmp_path):
    tables = {name: {"folder": name, "min_free": 0} for name in ("good", "lost", "theirs", "new")}
    tables["typo"] = {"folder": "absent/copies"}
    tables["down"] = {"adapter": "store", "url": nowhere(), "secret": SECRET}
    settings = StoreSettings.load(config := write_config(tmp_path, "store", replicas=tables))
    open_store(settings.folder)
    for name in ("good", "lost", "theirs"):
        Replicas.of(settings).reach(name)
    (config.parent / "lost/replica.json").unlink()
    write_label(tmp_path / "theirs/replica.json", Label(uuid4(), uuid4(), 1))

    report = examined(tmp_path, "store", replicas=tables)

    report.said("ok", "replica good", "follows this store")
    report.said("problem", "replica lost", "replicas refill lost")
    report.said("problem", "replica theirs", "another store's")
    report.said("warning", "replica new", "not in use yet")
    report.said("problem", "replica typo", "Mount its disk")
    report.said("problem", "replica down", "does not answer")
    assert not (tmp_path / "new").exists()


def test_an_archive_that_is_called(tmp_path):
    with serving(DIGITAL_ARCHIVE, Receiver(tmp_path / "received", SECRET).serve) as url:
        archive = {"adapter": "soap", "url": url, "secret": SECRET}
        examined(tmp_path, "store", archive=archive).said("ok", "archive", "takes the credentials")
        examined(tmp_path, "store", archive=archive | {"secret": "w"}).said("problem", "archive", "secret")


def test_an_archive_in_a_bucket(tmp_path, s3):
    bucket = {"adapter": "s3", **s3.new_bucket()}

    examined(tmp_path, "store", archive=bucket).said("ok", "archive", "takes the keys")
    examined(tmp_path, "store", archive=bucket | {"secret_key": "wrong"}).said("problem", "archive")
