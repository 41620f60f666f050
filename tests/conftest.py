import gc
import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from harvest_agent.heritrix.program import find_home, find_java
from harvestry_common.errors import Unavailable
from tests import tiers
from tests.warm import Warmth

SHARED = Path(__file__).parents[2] / "shared"
QUICK = "HARVESTRYS_TESTS_ARE_QUICK"

# Python's default would search the whole suite's objects for garbage again and again.
gc.set_threshold(20_000)

# For every agent that a test starts. A test that wants one with a browser uses `agents_browse`.
os.environ["HARVESTRY_AGENT_BROWSER"] = "off"
# No JVM here lives long enough to gain from the optimising compiler.
os.environ["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1"


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would have been skipped")
    parser.addoption("--quick", action="store_true", help="run the quick tier, unless tests are named")


def pytest_configure(config):
    os.environ[QUICK] = "yes" if tiers.is_quick(config) else ""


def pytest_ignore_collect(collection_path, config):
    return (tiers.is_quick(config) and tiers.is_slow_file(collection_path, config)) or None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    ranks = {path: tiers.rank_of(path, config) for path in {item.path for item in items}}
    if tiers.is_quick(config):
        items[:] = [item for item in items if not tiers.is_slow(item)]
    items.sort(key=lambda item: ranks[item.path])


def pytest_terminal_summary(terminalreporter, config):
    if tiers.is_quick(config):
        terminalreporter.write_line(tiers.LEFT_OUT)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"Nothing may be skipped in a full run. {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session", autouse=True)
def warmth(request):
    # Not an argument, or every test would seem to need a folder, and so to use a database.
    run = request.getfixturevalue("tmp_path_factory").getbasetemp()
    with Warmth(run.parent if hasattr(request.config, "workerinput") else run).installed() as installed:
        yield installed


@pytest.fixture(scope="module", autouse=True)
def _cold_if_marked(warmth, request):
    warmth.wanted = not request.node.get_closest_marker("cold")


def shared_folder(name):
    if not (SHARED / name).is_dir():
        pytest.skip(f"the public {name} are not in ../shared/{name}")
    return SHARED / name


@pytest.fixture(scope="session")
def samples():
    return shared_folder("samples")


@pytest.fixture(scope="session")
def heritrix():
    try:
        find_java()
        return find_home()
    except Unavailable as error:
        pytest.skip(f"{error} (scripts/test --all installs it)")


@pytest.fixture(scope="session")
def schemas():
    return shared_folder("schemas")


def program(name, package):
    if os.environ.get(QUICK):
        pytest.skip(f"the quick tier runs no outside program, such as {name}")
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    if path is None:
        pytest.skip(f"{name} is not installed (Debian's {package}; scripts/test --all installs it)")
    return path


def chromium_for(request):
    """The shell is Chromium without its windows and toolbars, and opens a page for a third of the cost."""
    whole = program("chromium", "chromium")
    if request.node.get_closest_marker("whole_chromium"):
        return whole
    return shutil.which("chromium-headless-shell") or whole


@pytest.fixture(scope="module")
def browser(request):
    """Playwright keeps an event loop running in this thread, and other modules need to run their own."""
    from playwright.sync_api import sync_playwright

    chromium = chromium_for(request)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium,
            args=[
                *("--disable-background-networking", "--disable-component-update", "--disable-quic"),
                # Otherwise the edges of letters depend on the order in which a page's parts were painted.
                *("--disable-lcd-text", "--disable-partial-raster"),
            ],
        )


@pytest.fixture
def agents_browse(monkeypatch, request):
    monkeypatch.setenv("HARVESTRY_AGENT_BROWSER", chromium_for(request))
    # Containers seldom allow Chromium's own.
    monkeypatch.setenv("HARVESTRY_AGENT_BROWSER_SANDBOX", "false")


@pytest.fixture(scope="session")
def postgresql():
    from tests import databases

    with databases.postgresql() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    from tests import databases

    with databases.mariadb() as server:
        yield server


@pytest.fixture(scope="session")
def s3():
    from tests.s3 import seaweedfs

    with seaweedfs() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql", "mariadb"])
def database_server(request):
    return None if request.param == "sqlite" else request.getfixturevalue(request.param)


@pytest.fixture
def empty_database_url(database_server, tmp_path):
    return database_server.empty() if database_server else f"sqlite:///{tmp_path}/core.sqlite"


@pytest.fixture
def database_url(database_server):
    """For a Library, on each kind of database. It makes its own SQLite file."""
    from tests.core_server.library import set_up_at

    return database_server and database_server.set_up(by=set_up_at)


@pytest.fixture
def library(tmp_path):
    from tests.core_server.library import Library

    with closing(Library(tmp_path)) as opened:
        yield opened


@pytest.fixture
def any_library(tmp_path, database_url):
    """On each kind of database."""
    from tests.core_server.library import Library

    with closing(Library(tmp_path, database_url)) as opened:
        yield opened


def pytest_make_parametrize_id(val, argname):
    """Gzipped bytes hold the time, and every worker must collect the same names."""
    return argname if isinstance(val, bytes) else None
