"""`harvestry hosts`, with the services' own checks of secrets and certificates run in this process."""

import shutil
import stat
from contextlib import closing, contextmanager, suppress
from datetime import timedelta
from uuid import uuid4

import pytest
import trustme
from sqlalchemy import select

from core_server.audit.models import AuditEntry
from core_server.core import Core
from core_server.credentials.services import secrets_of
from core_server.harvests.control import is_stranded
from core_server.settings import CoreSettings
from core_server.site_logins.models import SiteLogin
from core_server.site_logins.sealing import opened, sealed_for
from core_server.soap import serve_agent
from digital_asset_store.intake import Intake
from digital_asset_store.replicas.configured import Replicas
from digital_asset_store.replicas.serving import ReplicaOperations
from digital_asset_store.results import open_store
from digital_asset_store.settings import StoreSettings
from digital_asset_store.soap import Store
from harvest_agent.crawling import crawl_for
from harvest_agent.settings import AgentSettings
from harvestry.commands.as_admin import as_admin, core_at
from harvestry.commands.store_replica import replica_endpoint
from harvestry.hosts import certificates
from harvestry.installation import Installation
from harvestry_common.errors import (
    BadSetting,
    Conflict,
    HarvestryError,
    NotAuthenticated,
    NotFound,
    Unavailable,
)
from harvestry_common.grants import make_grant, make_ticket, read_grant, read_ticket
from harvestry_common.serving import listening
from harvestry_common.site_logins import Login, LoginKind, seal
from tests.core_server.library import Library, set_up_at
from tests.issuing import Operator
from tests.ports import free_ports
from wsdl.asset_store import ASSET_STORE
from wsdl.jobs import AgentStatus, JobPlan
from wsdl.server import Credentials, SoapEndpoint

LOGIN = Login(site="https://example.org/", username="kererū", password="sword fish")


class Installed(Operator):
    """A core whose database is a Library's, a store, and the agent `one`."""

    def __init__(self, data):
        super().__init__(data)
        self.port = free_ports()
        (data / "core").mkdir(parents=True)
        self.library = Library(data / "core")
        self("issue", "core", "--url", "https://core.test")
        self("issue", "store", "--url", f"https://127.0.0.1:{self.port + 1}")
        self("issue", "agent", "one", "--url", "https://one.test")

    def core(self):
        return CoreSettings.load(self.data / "core.toml")

    def store(self, name="store"):
        return StoreSettings.load(self.folder(name) / "store.toml")

    def agent(self):
        return AgentSettings.load(self.folder("one") / "agent.toml")

    def audited(self):
        with self.library.database.reading() as session:
            return list(session.scalars(select(AuditEntry.message)))

    def contents(self):
        return {path: path.read_bytes() for path in self.data.rglob("*.*") if path.parent.name != "core"}


@pytest.fixture
def hosts(tmp_path):
    installed = Installed(tmp_path / "data")
    with closing(installed.library):
        yield installed


@contextmanager
def core_with(settings):
    core = Core(settings)
    with closing(core.database):
        yield core


@contextmanager
def store_with(settings):
    open_store(settings.folder)
    store = Store(settings.folder, settings.secrets, Intake(settings.folder, 0), None, None)
    endpoint = SoapEndpoint(ASSET_STORE, settings.url, store.serve)
    with listening(endpoint, "127.0.0.1", settings.port, tls=settings.tls):
        yield


def admits(core, secret, name="one"):
    """To a heartbeat, as of a running agent."""
    try:
        operations = serve_agent(core, Credentials(name, secret))
    except NotAuthenticated:
        return False
    with suppress(NotFound):
        operations.heartbeat(
            uuid4(), AgentStatus(free_bytes=0, bytes_per_second=0, urls_per_second=0, jobs=[])
        )
    return True


def test_what_is_issued_fits_together_and_keeps_its_secrets_private(hosts):
    core, store, agent = hosts.core(), hosts.store(), hosts.agent()

    assert (core.store_url, core.replay_url) == (store.url, f"https://127.0.0.1:{store.replay_port}")
    assert store.core_urls == [agent.core_url] == ["https://core.test:8080"]
    assert (agent.host, agent.url) == ("0.0.0.0", "https://one.test:8083")
    with store_with(store), core_with(core) as running:
        assert running.store.free_space() > 0
        assert admits(running, agent.secrets[0]) and not admits(running, agent.secrets[0], "one\0")
    for path in (*hosts.data.rglob("*.toml"), *hosts.data.rglob("*.key")):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600, path
    assert {each.name for each in hosts.folder("one").iterdir()} == {
        *("agent.toml", "agent.pem", "agent.key", "authority.pem")
    }
    stored = b"".join(path.read_bytes() for path in core.folder.iterdir())
    assert agent.secrets[0].encode() not in stored + hosts("list").encode()
    assert hosts.listed() == {"core": "in use", "store": "in use", "one": "not used yet"}


def test_issuing_again_keeps_the_secret_and_the_operators_comments_and_settings(hosts):
    path, before = hosts.folder("one") / "agent.toml", hosts.agent()
    path.write_text(path.read_text().replace("8083\n", "8083 # Opened by Māui\n") + "# Small\nslots = 2\n")

    hosts("issue", "agent", "one", "--url", "https://moved.test:9000")

    after = hosts.agent()
    assert (after.secrets, after.slots, after.port) == (before.secrets, 2, 9000)
    assert "9000 # Opened by Māui\n" in path.read_text() and "# Small\n" in path.read_text()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("issue agent two --url http://two.test", "such as https://"),
        ("issue agent two --url https://two.test:99999", "such as https://"),
        ("issue agent ../two --url https://two.test", "An agent's name"),
        ("issue agent store --url https://two.test", "Another service is called store"),
        ("issue store second --url https://two.test", "issue a replica"),
        ("issue store --url https://two.test --replay-url https://two.test/replay", "under a path"),
        ("issue store --url https://two.test --replay-url https://core.test:8080", "another host name"),
        ("issue core two --url https://two.test", "need a database server"),
        ("issue core --url https://core.test --proxy nginx", "trusted_proxies"),
        ("issue core --url https://core.test --public-url core.test", "such as http"),
        ("rotate agent two", "are not here"),
        ("rotate store --finish", "No new secret"),
        ("rotate logins --finish", "No new secret"),
        ("revoke two", "no agent called two"),
        ("revoke store", "not an agent"),
        ("renew two", "no settings for two"),
    ],
)
def test_a_mistake_is_explained_and_changes_nothing(untouched, arguments, words):
    before = untouched.contents()

    with pytest.raises(HarvestryError, match=words):
        untouched(*arguments.split())

    assert untouched.contents() == before


@pytest.fixture(scope="module")
def untouched(tmp_path_factory):
    installed = Installed(tmp_path_factory.mktemp("hosts"))
    with closing(installed.library):
        yield installed


def test_an_agents_old_secret_lasts_until_it_uses_the_new_one_which_still_opens_its_logins(hosts):
    [old] = hosts.agent().secrets
    with core_with(hosts.core()) as core:
        hosts("rotate", "agent", "one")
        hosts("rotate", "agent", "one")
        agent = hosts.agent()
        with core.database.reading() as session:
            sealed = sealed_for(session, core.settings, "one", [LOGIN])

        assert agent.secrets[1:] == (old,) and hosts.listed()["one"] == "being rotated"
        assert admits(core, old)
        assert admits(core, agent.secrets[0]) and not admits(core, old)
    plan = JobPlan(name="job", seeds=[], settings=[], exclusions=[], trust_seeds=False, logins=sealed)
    assert crawl_for("job", [], plan, agent).logins == (LOGIN,)
    assert any("its old one is refused" in each for each in hosts.audited())


def test_a_revoked_agent_is_refused_at_once_and_its_harvest_says_why(hosts):
    library, [old] = hosts.library, hosts.agent().secrets
    harvest, _ = library.running()
    with core_with(hosts.core()) as core:
        hosts("revoke", "one", "--reason", "The machine was stolen")

        assert not admits(core, old) and hosts.listed()["one"] == "revoked"
        with pytest.raises(Unavailable, match="was revoked"):
            core.agent("one", "https://one.test")
        assert library.look(harvest, lambda it: is_stranded(it, library.silence))
        assert "was revoked: The machine was stolen." in str(library.situation(harvest))
        assert "was revoked: The machine was stolen." in hosts.audited()[-1]

        hosts("issue", "agent", "one", "--url", "https://one.test")

        assert admits(core, hosts.agent().secrets[0]) and not admits(core, old)
        assert not library.look(harvest, lambda it: is_stranded(it, library.silence))


def test_the_stores_secret_is_rotated_in_stages_that_refuse_no_call_ticket_or_grant(hosts):
    first, result = hosts.store(), uuid4()
    ticket, grant = make_ticket(first.secrets[0], result), make_grant(first.secrets[0], result, 2**40)
    hosts("rotate", "store")
    with store_with(first), pytest.raises(Conflict, match="does not have its new secret yet"):
        hosts("rotate", "store")
    with pytest.raises(Conflict):
        hosts("rotate", "store", "--finish")

    with store_with(both := hosts.store()), core_with(hosts.core()) as old_core:
        hosts("rotate", "store")
        with core_with(hosts.core()) as new_core:
            assert old_core.store.free_space() and new_core.store.free_space()
    assert read_ticket(both.secrets, ticket) == read_grant(both.secrets, grant) == result

    hosts("rotate", "store", "--finish")
    assert hosts.store().secrets == (hosts.core().store_secret.get_secret_value(),) != first.secrets


def test_a_replica_is_reached_over_tls_before_and_after_its_secret_is_rotated(hosts):
    hosts("issue", "replica", "far", "--url", f"https://127.0.0.1:{hosts.port + 3}")
    first = hosts.store()
    hosts("rotate", "replica", "far")
    far = hosts.store("far")
    far.folder.mkdir()
    with listening(replica_endpoint(far, ReplicaOperations(far)), "127.0.0.1", far.port, tls=far.tls):
        hosts("rotate", "replica", "far")
        for primary in (first, hosts.store()):
            [replica] = Replicas.of(primary).with_bytes()
            assert replica.label() is None
    hosts("rotate", "replica", "far", "--finish")

    assert hosts.store("far").previous_replica_secret is None
    assert hosts.store().replicas["far"].secret == far.replica_secret.get_secret_value()
    assert hosts.listed("kind")["far"] == "replica"


def test_while_logins_secret_is_rotated_cores_at_neighbouring_stages_read_each_others_logins(hosts):
    stages = [hosts.core()]
    hosts.library.queue()
    with hosts.library.database.writing() as session:
        sealed = seal(stages[0].logins_secrets[0], LOGIN).sealed
        session.add(SiteLogin(target_id=1, sealed=sealed, kind=LoginKind.STEPS, site=LOGIN.site))

    for flags in ((), (), ("--finish",)):
        hosts("rotate", "logins", *flags)
        before, after = stages[-1], hosts.core()
        assert before.logins_secrets[0] in after.logins_secrets
        assert after.logins_secrets[0] in before.logins_secrets
        stages.append(after)

    assert stages[0].logins_secrets[0] not in after.logins_secrets
    with hosts.library.database.reading() as session:
        assert opened(after, session.get(SiteLogin, 1)) == LOGIN
        assert secrets_of(session, after, "one").in_use == hosts.agent().secrets[0]


def test_a_secret_that_the_environment_overrides_is_not_rotated(untouched, monkeypatch):
    monkeypatch.setenv("HARVESTRY_CORE_LOGINS_SECRET", "e" * 24)

    with pytest.raises(BadSetting, match="HARVESTRY_CORE_LOGINS_SECRET overrides"):
        untouched("rotate", "logins")


def test_an_expired_certificate_is_explained_and_renewed(hosts, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(certificates, "HOST_LIFE", timedelta(hours=-1))
        hosts("renew", "store")
    with core_with(hosts.core()) as core:
        with store_with(hosts.store()), pytest.raises(Unavailable, match=r"has expired.*hosts renew"):
            core.store.free_space()

        assert "store" in hosts("renew")

        with store_with(hosts.store()):
            assert core.store.free_space()


def test_an_operators_own_certificate_is_checked_and_its_authority_trusted_by_all(hosts, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ours.pem")
    for name in ("127.0.0.1", "other.test"):
        authority.issue_cert(name).private_key_and_cert_chain_pem.write_to_path(tmp_path / name)
    command = ["issue", "store", "--url", hosts.store().url, "--authority", tmp_path / "ours.pem"]
    with pytest.raises(HarvestryError, match=r"is for other\.test, and not for 127"):
        hosts(*command, "--certificate", tmp_path / "other.test")
    with pytest.raises(HarvestryError, match="is not the key"):
        hosts(*command, "--certificate", tmp_path / "127.0.0.1", "--key", tmp_path / "other.test")

    said = hosts(*command, "--certificate", tmp_path / "127.0.0.1")

    assert str(hosts.folder("one")) in said
    assert hosts.agent().tls_authority.read_text().count("BEGIN") == 2
    with store_with(hosts.store()), core_with(hosts.core()) as core:
        assert core.store.free_space()
    assert "not from this authority" in hosts("renew", "store")


def test_the_secrets_of_harvestry_up_are_rotated_in_place_and_can_be_revoked(hosts, tmp_path):
    operator = Operator(tmp_path / "up")
    before = Installation.open(operator.data, 9000)
    hosts.library.close()
    shutil.copytree(hosts.data / "core", before.core.folder)

    for what in (["store"], ["store", "--finish"], ["agent", "local-1"]):
        operator("rotate", *what)

    after = Installation.open(operator.data, 9000)
    assert after.core.store_secret == after.store.secret != before.store.secret
    with core_with(before.core) as core:
        assert admits(core, before.agent.secrets[0], "local-1")
        operator("rotate", "agent", "local-1", "--finish")
        assert admits(core, after.agent.secrets[0], "local-1")
        assert not admits(core, before.agent.secrets[0], "local-1")
        operator("revoke", "local-1")
        assert not any(admits(core, each, "local-1") for each in after.agent.secrets)


def test_a_second_core_shares_every_secret_and_follows_each_change(postgresql, tmp_path):
    hosts, public = Operator(tmp_path), "https://harvestry.test/harvestry"
    first = ["issue", "core", "--url", "https://one.test", "--public-url", public, "--database"]
    with pytest.raises(BadSetting, match="must be a URL"):
        hosts(*first, "mistyped")
    hosts(*first, postgresql.set_up(by=set_up_at))
    hosts("issue", "core", "second", "--url", "https://two.test:9000")
    hosts("issue", "store", "--url", "https://store.test")
    for flags in ((), (), ("--finish",)):
        hosts("rotate", "logins", *flags)

    one, two = (CoreSettings.load(each / "core.toml") for each in (tmp_path, hosts.folder("second")))

    differing = {name for name, value in one if value != getattr(two, name)}
    assert differing == {"port", "folder", "tls_key", "tls_certificate", "tls_authority"}
    certificates.operators_own(*two.tls, "harvestry.test")
    with core_with(two) as core:
        hosts("issue", "agent", "one", "--url", "https://agent.test")
        [secret] = AgentSettings.load(hosts.folder("one") / "agent.toml").secrets
        assert admits(core, secret) and not admits(core, secret, "one\0")
        hosts("revoke", "one")
        assert not admits(core, secret)


def test_commands_that_act_as_admin_need_only_the_cores_settings_on_its_machine(hosts):
    assert not (hosts.data / "store.toml").exists()

    with as_admin(hosts.data) as (_, actor):
        assert actor.name == "admin (command line)"
    with core_at((hosts.data, 8080, None)) as (core, _):
        assert core.settings.store_url == hosts.store().url
