"""Directory users, against OpenLDAP."""

import socket
import time

import pytest
import trustme

from core_server.accounts.authenticators import open_authenticator
from core_server.accounts.tokens import actor_with_token, make_token
from core_server.settings import CoreSettings
from harvestry_common.errors import BadSetting, NotAuthenticated, Unavailable
from tests.core_server.library import Library
from tests.curator import PASSWORD, Curator, text_of
from tests.directories import DIRECTORY_PASSWORD, Directory
from tests.people import member, post_login, stored, submit
from tests.webapp.serving import with_pages

BOTH = pytest.mark.parametrize("scheme", ["ldaps", "ldap"])


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    started = Directory(tmp_path_factory.mktemp("slapd"))
    started.start()
    yield started
    started.stop()


@pytest.fixture
def library(tmp_path, directory):
    with with_pages(Library, tmp_path, ldap=directory.settings()) as opened:
        yield opened


def authenticator(ldap, **others):
    return open_authenticator(CoreSettings(store_secret="s" * 24, ldap=ldap, **others))


@BOTH
def test_the_entry_is_found_and_bound_as_over_tls(directory, scheme):
    ldap = authenticator(directory.settings(scheme))

    assert ldap.accepts("nominator", DIRECTORY_PASSWORD)
    for password in ("wrong", "", "\x00", "\x07"):
        assert not ldap.accepts("nominator", password)


@pytest.mark.parametrize("username", ["absent", "twin", "nomin*", "nominator)(uid=*", "nominato\\72"])
def test_only_a_name_that_is_exactly_one_entrys_is_accepted(directory, username):
    assert not authenticator(directory.settings()).accepts(username, DIRECTORY_PASSWORD)


@BOTH
def test_a_certificate_from_another_authority_or_for_another_host_is_refused(directory, scheme, tmp_path):
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    by_name = directory.urls[scheme].replace("127.0.0.1", "localhost")

    for change in ({"authority": tmp_path / "other.pem"}, {"authority": None}, {"url": by_name}):
        with pytest.raises(Unavailable, match=r"(?i)certificate"):
            authenticator(directory.settings(scheme, **change)).accepts("nominator", DIRECTORY_PASSWORD)


@pytest.mark.parametrize(
    ("change", "words"), [({"bind_password": "wrong"}, "ldap.bind_dn"), ({"base": "dc=absent"}, "ldap.base")]
)
def test_a_wrong_setting_is_not_taken_for_a_wrong_password(directory, change, words):
    with pytest.raises(Unavailable, match=words):
        authenticator(directory.settings(**change)).accepts("nominator", DIRECTORY_PASSWORD)


@BOTH
def test_a_directory_that_never_answers_is_given_up_on(scheme):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url, started = f"{scheme}://127.0.0.1:{silent.getsockname()[1]}", time.monotonic()

        with pytest.raises(Unavailable, match="timed out"):
            authenticator({"url": url, "base": "dc=org", "timeout_seconds": 1}).accepts(
                "nominator", "password"
            )

    assert time.monotonic() - started < 10


def test_a_directory_user_is_made_in_the_pages_and_others_fall_through(library, curator):
    submit(curator, "/users/new", username="nominator", checked_by="directory", new_password=PASSWORD)

    nominator = Curator(curator.url, "nominator", DIRECTORY_PASSWORD)

    assert "kept in your organisation's directory" in text_of(nominator.get("/account/password"))
    assert post_login(library, "nominator", PASSWORD).status_code == 403
    assert post_login(library, "nominator", "").status_code == 403
    assert post_login(library, "admin", DIRECTORY_PASSWORD).status_code == 403
    assert post_login(library, "visitor", DIRECTORY_PASSWORD).status_code == 403


def test_moving_to_the_directory_and_back_leaves_one_password_at_a_time(library, curator):
    user = member(library, "nominator", "Nominator").user_id
    before = Curator(curator.url, "nominator")

    curator.press(f"/users/{user}/use-directory")

    assert before.get("/").url.endswith("/login")
    assert stored(library, "nominator").password_hash == ""
    assert post_login(library, "nominator", DIRECTORY_PASSWORD).status_code == 303

    curator.press(f"/users/{user}/password", new_password="a local password")

    assert post_login(library, "nominator", DIRECTORY_PASSWORD).status_code == 403
    assert post_login(library, "nominator", "a local password").status_code == 303


def test_an_outage_is_reported_counts_for_nothing_and_spares_local_users(library, directory, caplog):
    member(library, "nominator", "Nominator", in_directory=True)
    directory.stop()
    try:
        for _ in range(6):
            refused = post_login(library, "nominator", DIRECTORY_PASSWORD)
            assert refused.status_code == 503
        assert post_login(library).status_code == 303
    finally:
        directory.start()

    assert "The directory that checks your password is not available" in text_of(refused)
    assert directory.urls["ldaps"] in caplog.text
    assert DIRECTORY_PASSWORD not in caplog.text
    assert post_login(library, "nominator", DIRECTORY_PASSWORD).status_code == 303


def test_a_token_works_only_while_the_directory_has_its_user(library, directory):
    tokens = {
        name: library.do(make_token, "robot", by=member(library, name, "Nominator", in_directory=True))
        for name in ("nominator", "leaver")
    } | {"admin": library.do(make_token, "robot")}
    down = CoreSettings(store_secret="s" * 24, ldap=directory.settings(base="dc=absent"))

    def use(name, settings=library.settings):
        return actor_with_token(library.database, settings, name, tokens[name]).name

    for _ in range(2):
        with pytest.raises(NotAuthenticated, match="no longer has the user leaver"):
            use("leaver")
    with pytest.raises(Unavailable, match="your token was not checked"):
        use("nominator", down)
    assert use("admin", down) == "admin (robot)"
    assert use("nominator") == use("nominator", down) == "nominator (robot)"


def test_settings_that_cannot_work_are_named(tmp_path):
    ldap = {"url": "ldaps://127.0.0.1", "base": "dc=org"}

    with pytest.raises(BadSetting, match="Choose from: ldap"):
        authenticator(ldap, authenticator="kerberos")
    with pytest.raises(BadSetting, match=r"ldap\.authority"):
        authenticator(ldap | {"authority": tmp_path / "absent.pem"})
    with pytest.raises(BadSetting, match=r"ldap\.bind_password"):
        authenticator(ldap | {"bind_dn": "cn=searcher"})


def test_the_authority_is_found_from_the_settings_file_and_a_bad_filter_is_named(tmp_path):
    path = tmp_path / "core.toml"
    start = f'format = 1\nstore_secret = "{"s" * 24}"\n[ldap]\nurl = "ldaps://127.0.0.1"\nbase = "dc=org"\n'

    path.write_text(f'{start}authority = "ca.pem"\nbind_password = 12345')
    assert CoreSettings.load(path).ldap.authority == tmp_path / "ca.pem"
    path.write_text(f'{start}filter = "(uid=*)"')
    with pytest.raises(BadSetting, match=r"ldap\.filter"):
        CoreSettings.load(path)
