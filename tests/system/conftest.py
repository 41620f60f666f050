import random
from contextlib import closing

import pytest

from tests.sites import Site
from tests.system.services import Command, Services


class Library(Site):
    """A chain of pages, each leading to the next, so that a gate on one holds the crawl at that point."""

    def __init__(self, pages=12, padding=2000):
        super().__init__()
        self.expected = []
        noise = random.Random(7)
        paths = ["/", *(f"/{number}" for number in range(1, pages))]
        for path, following in zip(paths, [*paths[1:], "/"], strict=True):
            body = f'<a href="{following}">Next</a><!-- {noise.randbytes(padding).hex()} -->'.encode()
            self.file(path, body, content_type="text/html")
            self.expected.append((self.url(path), body))
        self.expected.sort()

    def hold_at(self, path):
        self.held = self.gate(path)

    def wait_until_held(self):
        assert self.held.reached.wait(90)

    def held_harvest(self, curator, at="/5"):
        """The number of a new harvest, once its crawl waits at that page."""
        self.hold_at(at)
        harvest = curator.start_harvest(self.url())
        self.wait_until_held()
        return harvest


@pytest.fixture(scope="module", autouse=True)
def unmonitored():
    """However busy or full this machine is, its agents raise no alert and refuse no harvest."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HARVESTRY_AGENT_MONITOR", "none")
        yield


@pytest.fixture
def site():
    with Library() as library:
        yield library


@pytest.fixture
def services(tmp_path):
    with closing(Services(tmp_path)) as started:
        yield started


@pytest.fixture
def background(tmp_path):
    """Starts commands, and kills those that are still running at the end."""
    commands = []

    def start(*arguments, **options):
        log = tmp_path / f"command-{len(commands)}.log"
        commands.append(Command(arguments, log, **{"cwd": tmp_path, **options}))
        return commands[-1]

    yield start
    for command in commands:
        command.kill()
        print(command.output)
