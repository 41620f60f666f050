"""The option --database, which puts every Library that names no database of its own on a server."""

from functools import partial
from pathlib import Path
from zlib import crc32

import pytest

from tests import tiers

KINDS = ["sqlite", "postgresql", "mariadb"]
SEVERAL = ["each", "spread"]
CORE_TESTS = Path(__file__).parent / "core_server"
PAGE_TESTS = Path(__file__).parent / "webapp"

_servers = []
_endings = []


def chosen_server():
    """None for SQLite."""
    return _servers[-1] if _servers else None


def pytest_addoption(parser):
    parser.addoption(
        "--database",
        choices=[*KINDS, *SEVERAL],
        help="run the in-process core on this database; with `each`, run tests/core_server on all three; "
        "`spread` does too, but gives each test of a slow file just one",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "sqlite_only: it is about SQLite itself, so no server runs it")


def pytest_generate_tests(metafunc):
    needs = metafunc.fixturenames
    # A Library needs a folder. Some tests choose their databases themselves.
    fixtures = (each[-1] for each in metafunc._arg2fixturedefs.values())
    has_folder = any("tmp_path_factory" in each.argnames and each.scope != "session" for each in fixtures)
    may_use_one = has_folder and not {"database_server", *KINDS} & set(needs)
    is_of_the_core = metafunc.definition.path.is_relative_to(CORE_TESTS)
    if metafunc.config.getoption("--database") in SEVERAL and is_of_the_core and may_use_one:
        metafunc.parametrize("database_kind", _kinds_for(metafunc), indirect=True, scope="module")
    elif metafunc.config.getoption("--database") in SEVERAL:
        # Or it would inherit the server of the test before it.
        metafunc.parametrize(
            "database_kind", ["sqlite"], ids=[pytest.HIDDEN_PARAM], indirect=True, scope="module"
        )


def _kinds_for(metafunc):
    test, config = metafunc.definition, metafunc.config
    takes_turns = config.getoption("--database") == "spread" and tiers.is_slow_file(test.path, config)
    if takes_turns and not test.get_closest_marker("sqlite_only"):
        return [KINDS[crc32(test.name.encode()) % len(KINDS)]]
    return KINDS


def pytest_collection_modifyitems(config, items):
    if option := config.getoption("--database"):
        unwanted = {item for item in items if not _is_wanted(item, option)}
        config.hook.pytest_deselected(items=list(unwanted))
        items[:] = [item for item in items if item not in unwanted]
    if option == "spread":
        # So that a file's shared fixtures are made once for each kind.
        files = {path: place for place, path in enumerate(dict.fromkeys(item.path for item in items))}
        items.sort(key=lambda item: (files[item.path], KINDS.index(item.callspec.params["database_kind"])))


def _is_wanted(item, option):
    given = item.callspec.params if hasattr(item, "callspec") else {}
    kind = given.get("database_server") or given.get("database_kind") or option
    if item.get_closest_marker("sqlite_only") and kind in KINDS[1:]:
        return False
    return option in (kind, *SEVERAL)


@pytest.fixture(scope="module", autouse=True)
def database_kind(request):
    kind = getattr(request, "param", request.config.getoption("--database"))
    # The others share their Library's folder with real processes.
    is_in_process = any(map(request.path.is_relative_to, (CORE_TESTS, PAGE_TESTS)))
    _servers.append(request.getfixturevalue(kind) if is_in_process and kind in KINDS[1:] else None)
    yield
    while _endings:
        _endings.pop()()
    _servers.pop()


@pytest.hookimpl(tryfirst=True)
def pytest_fixture_setup(fixturedef, request):
    """A fixture that a module's tests share must not outlive its kind of database."""
    is_shared = fixturedef.scope in ("module", "class") and fixturedef.argname != "database_kind"
    if is_shared and request.config.getoption("--database") in SEVERAL:
        _endings.append(partial(fixturedef.finish, request))
