#!/usr/bin/env python3
"""Time the pages of a real core, with 100,000 targets, 1,000,000 harvests and 20 users at once."""

import argparse
import math
import os
import random
import secrets
import socket
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import requests
from large_library import PASSWORD, USERS_EACH, Sizes, prepare
from page_mix import ERRANDS, Errand, places, rounds
from selectolax.lexbor import LexborHTMLParser
from sqlalchemy import select

from core_server.accounts.models import User
from core_server.accounts.services import actor_for
from core_server.authority import Actor
from core_server.columns import now
from core_server.database import Database

# For each kind of request: the share that must be within the limit, and that limit in seconds.
LIMITS = {"pages": (0.95, 0.3), "logins": (1, 1), "reports": (1, 3)}
LOGINS_SPREAD_OVER = 10
PATIENCE = 60


class Timings:
    def __init__(self) -> None:
        self.seconds: dict[tuple[str, str], list[float]] = defaultdict(list)
        self.failures: list[str] = []

    def of_kind(self, kind: str) -> list[float]:
        return [each for (found, _), times in self.seconds.items() if found == kind for each in times]


class Visitor:
    """One user's browser. A request is timed by `clock`, together with any redirects that it follows."""

    def __init__(
        self, url: str, actor: Actor, sizes: Sizes, timings: Timings, clock: Callable[[], float]
    ) -> None:
        self.url, self.actor, self.sizes, self.timings, self.clock = url, actor, sizes, timings, clock
        self.chance = random.Random(actor.name)
        self.http = requests.Session()
        self.http.trust_env = False

    def _ask(self, kind: str, name: str, path: str, form: dict[str, str] | None = None) -> str | None:
        started = self.clock()
        try:
            reply = self.http.request("POST" if form else "GET", self.url + path, data=form, timeout=PATIENCE)
            trouble = "" if reply.status_code == 200 else f"status {reply.status_code}"
            trouble = trouble or ("not logged in" if "/login" in reply.url else "")
        except requests.RequestException as error:
            trouble = type(error).__name__
        self.timings.seconds[kind, name].append(self.clock() - started)
        if trouble:
            self.timings.failures.append(f"{path} as {self.actor.name}: {trouble}")
        return None if trouble else reply.content.decode(errors="replace")

    def log_in(self) -> None:
        self._ask("logins", "/login", "/login", {"username": self.actor.name, "password": PASSWORD})

    def run(self, errand: Errand, pause: float) -> None:
        chosen = places(self.actor, self.sizes, self.chance, now().date())
        path = errand.path.format(**chosen)
        page = self._ask("reports" if errand.is_report else "pages", errand.path, path)
        if errand.typed and page:
            time.sleep(pause)
            typed = {name: value.format(**chosen) for name, value in errand.typed.items()}
            self._ask("pages", f"{errand.path} (save)", path, _form_values(page) | typed)


def _form_values(page: str) -> dict[str, str]:
    """As a browser would send the page's last form, untouched."""
    values = {}
    for each in LexborHTMLParser(page).css("main form[method=post]")[-1].css("input, textarea, select"):
        given = each.attributes
        if each.tag == "select":
            option = each.css_first("[selected]") or each.css_first("option")
            values[given["name"]] = option.attributes["value"] or ""
        elif given.get("type") not in ("checkbox", "radio") or "checked" in given:
            values[given["name"]] = each.text() if each.tag == "textarea" else given.get("value") or ""
    return values


@contextmanager
def running_core(database: Path) -> Iterator[tuple[str, psutil.Process]]:
    """The store's address is a port that is held here and never opened, so the core calls nobody."""
    with TemporaryDirectory() as folder, socket.socket() as absent:
        absent.bind(("127.0.0.1", 0))
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        nowhere, url = f"http://127.0.0.1:{absent.getsockname()[1]}", f"http://127.0.0.1:{port}"
        config = Path(folder, "core.toml")
        config.write_text(
            f"folder = '{database.parent.resolve()}'\nhost = '127.0.0.1'\nport = {port}\n"
            f"store_url = '{nowhere}'\nreplay_url = '{nowhere}'\nstore_secret = '{secrets.token_hex(16)}'\n"
        )
        # The settings of a real installation must not leak in.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HARVESTRY_")}
        command = [sys.executable, "-m", "harvestry", "core", "--config", str(config)]
        with subprocess.Popen(command, env=environment) as core:
            try:
                _wait_for(url, core)
                yield url, psutil.Process(core.pid)
            finally:
                core.terminate()


def _wait_for(url: str, core: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + PATIENCE
    with requests.Session() as http:
        http.trust_env = False
        while core.poll() is None and time.monotonic() < deadline:
            with suppress(requests.RequestException):
                if http.get(f"{url}/login", timeout=5).ok:
                    return
            time.sleep(0.2)
    sys.exit("The core did not start.")


@contextmanager
def watching_memory(core: psutil.Process) -> Iterator[list[int]]:
    """Samples of the core's processes together. They are forks, so a page that they share counts once."""
    samples, stop = [], threading.Event()

    def watch() -> None:
        while not stop.is_set():
            with suppress(psutil.Error):
                samples.append(
                    sum(each.memory_full_info().pss for each in (core, *core.children(recursive=True)))
                )
            stop.wait(2)

    with ThreadPoolExecutor(1) as pool, ExitStack() as leaving:
        leaving.callback(stop.set)
        pool.submit(watch)
        yield samples


def actors_in(path: Path) -> list[Actor]:
    """The administrator of all agencies, and then the agencies' users by turns."""
    with closing(Database(f"sqlite:///{path}")) as database, database.reading() as session:
        admin, *others = session.scalars(select(User).order_by(User.id)).all()
        others.sort(key=lambda user: (user.id - 2) % USERS_EACH)
        return [actor_for(user) for user in (admin, *others)]


def crowd(visitors: list[Visitor], seconds: float) -> None:
    """Each does a round of errands, a second apart, until the time is up."""
    spread = min(LOGINS_SPREAD_OVER, seconds / 2)
    deadline = time.monotonic() + spread + seconds

    def work(number: int, errands: list[Errand]) -> None:
        time.sleep(number * spread / len(visitors))
        visitors[number].log_in()
        for errand in errands:
            time.sleep(1)
            if time.monotonic() > deadline:
                return
            visitors[number].run(errand, pause=1)

    planned = rounds([each.actor for each in visitors], math.ceil(seconds), random.Random(1))
    with ThreadPoolExecutor(len(visitors)) as pool:
        list(pool.map(work, range(len(visitors)), planned))


def one_by_one(visitors: list[Visitor], only: str) -> None:
    """Each errand alone, after once to warm the caches: for all agencies, and within the largest."""
    admin = visitors[0]
    local = max(
        (each for each in visitors[1:] if each.actor.agency_id == 1), key=lambda each: len(each.actor.scopes)
    )
    timings = admin.timings
    for visitor in (admin, local):
        visitor.log_in()
        for errand in (each for each in ERRANDS if only in each.path and visitor.actor.may(each.privilege)):
            visitor.timings = Timings()
            visitor.run(errand, pause=0)
            visitor.timings = timings
            for _ in range(1 if errand.is_report else 3):
                visitor.run(errand, pause=0)


def _cpu_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.user + times.system


def _within(times: list[float], share: float) -> float:
    return sorted(times)[math.ceil(share * len(times)) - 1]


def _line(name: str, times: list[float]) -> str:
    return f"{name:<66}{len(times):>6}" + "".join(
        f"{_within(times, each) * 1000:>8,.0f}" for each in (0.5, 0.95, 1)
    )


def report(timings: Timings, unit: str) -> list[str]:
    """Prints the figures, and returns the misses."""
    misses = []
    for kind, (share, limit) in LIMITS.items():
        if not (everything := timings.of_kind(kind)):
            continue
        print(f"\n{f'{kind.capitalize()}, in {unit}':<66}{'count':>6}{'p50':>8}{'p95':>8}{'max':>8}")
        named = {name: times for (found, name), times in timings.seconds.items() if found == kind}
        for name, times in sorted(named.items(), key=lambda item: -_within(item[1], 0.95)):
            print(_line(name, times))
        print(_line(f"All {kind}", everything))
        if (measured := _within(everything, share)) >= limit:
            which = "the slowest" if share == 1 else f"p{share * 100:.0f}"
            misses.append(
                f"Of the {kind}, {which} took {measured * 1000:,.0f} ms; the limit is {limit * 1000:,.0f}."
            )
    return misses


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="keep the database here (3 GB), and use it again")
    parser.add_argument("--scale", type=float, default=1, help="of the database, such as 0.01 (default 1)")
    parser.add_argument(
        "--users", type=int, default=20, choices=range(1, 42), metavar="1..41", help="(default 20)"
    )
    parser.add_argument("--seconds", type=float, default=120, help="after the logins (default 120)")
    parser.add_argument(
        "--profile",
        nargs="?",
        const="/",
        metavar="TEXT",
        help="instead, time each page alone by the core's CPU; or only those with TEXT in their address",
    )
    options = parser.parse_args()
    if options.scale <= 0 or options.seconds <= 0:
        parser.error("--scale and --seconds must be above 0")

    sizes, timings = Sizes.at(options.scale), Timings()
    with ExitStack() as running:
        database = prepare(options.folder or Path(running.enter_context(TemporaryDirectory())), sizes)
        actors = actors_in(database)
        url, core = running.enter_context(running_core(database))
        memory = running.enter_context(watching_memory(core))
        clock = partial(_cpu_seconds, core) if options.profile else time.perf_counter
        visitors = [Visitor(url, actor, sizes, timings, clock) for actor in actors]
        for each in visitors:
            running.callback(each.http.close)
        if options.profile:
            one_by_one(visitors, options.profile)
        else:
            crowd(visitors[: options.users], options.seconds)

    print(
        f"{sizes.targets:,} targets and {sizes.run + sizes.scheduled:,} harvests on SQLite; "
        f"{os.cpu_count()} CPUs."
    )
    misses = report(timings, "ms of the core's CPU" if options.profile else f"ms, with {options.users} users")
    print(f"\nThe core's peak memory, with its scheduler process: {max(memory, default=0) / 10**6:,.0f} MB.")
    problems = timings.failures + ([] if options.profile else misses)
    for each in problems:
        print(each, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
