#!/usr/bin/env python3
"""Compare `harvestry replay` with pywb, on pages and on images. docs/benchmarks.md gives the method."""

import argparse
import json
import random
import selectors
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import psutil
from measuring import MB, Cost, Verdicts, cost_of, speedup
from workloads import HARVESTRY, serving

LEAST_SPEEDUP = 3.0
PEER = Path(__file__).parent / "peers" / "pywb.txt"
INSTALLED_PEER = Path(__file__).parents[1] / ".venv" / "pywb"
SAMPLED = 150
CLIENTS = (1, 8)
PATIENCE = 120


@dataclass(frozen=True)
class Kind:
    name: str
    media_types: tuple[str, ...]
    headers: dict[str, str]
    """As a browser sends them, so that each side puts its script into a page."""
    rounds: int


PAGES = Kind("Pages", ("text/html",), {"Accept": "text/html,*/*", "Sec-Fetch-Dest": "iframe"}, 2)
IMAGES = Kind(
    "Images", ("image/png", "image/gif", "image/jpeg"), {"Accept": "image/*", "Sec-Fetch-Dest": "image"}, 8
)


@dataclass(frozen=True)
class Side:
    name: str
    port: int
    process: psutil.Process
    routes: dict[str, str]
    """By kind: what comes before a URL, with a place for the timestamp."""
    script: bytes
    """Part of the name of the script that it adds to a page."""

    def path(self, kind: Kind, timestamp: str, url: str) -> str:
        return self.routes[kind.name].format(timestamp) + url

    def processor_seconds(self) -> float:
        return float(sum(self.process.cpu_times()[:2]))


def install_peer(folder: Path) -> Path:
    venv.create(folder, with_pip=True)
    subprocess.run(
        [folder / "bin" / "pip", "install", "-q", "--disable-pip-version-check", "-r", PEER], check=True
    )
    return folder


def make_warc(folder: Path) -> Path:
    with serving(folder) as server:
        cost_of(server.workload("A").wget(), folder, passing=(0, 8))
    return folder / "wget-0.warc.gz"


@contextmanager
def running(command: Sequence[str], folder: Path) -> Iterator[tuple[int, psutil.Process]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    log = folder / f"{port}.log"
    with (
        log.open("wb") as output,
        subprocess.Popen(
            [*command, "--port", str(port)], cwd=folder, stdout=output, stderr=output
        ) as process,
    ):
        try:
            while process.poll() is None:
                with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            else:
                sys.exit(f"{' '.join(command)} did not start:\n{log.read_text()}")
            yield port, psutil.Process(process.pid)
        finally:
            process.terminate()


def sample_of(index: str, kind: Kind) -> list[tuple[str, str]]:
    lines = (line.split(" ", 2) for line in index.splitlines())
    captures = {
        fields["url"]: timestamp
        for _, timestamp, rest in lines
        if (fields := json.loads(rest)).get("status") == "200" and fields.get("mime") in kind.media_types
    }
    chosen = random.Random(1).sample(sorted(captures), min(SAMPLED, len(captures)))
    return [(captures[url], url) for url in chosen]


def bodies_from(side: Side, kind: Kind, captures: list[tuple[str, str]]) -> list[bytes]:
    opener, bodies = build_opener(ProxyHandler({})), []
    for capture in captures:
        address = f"http://127.0.0.1:{side.port}{side.path(kind, *capture)}"
        with opener.open(Request(address, headers=kind.headers), timeout=PATIENCE) as answer:
            bodies.append(answer.read())
    return bodies


def load(side: Side, kind: Kind, captures: list[tuple[str, str]], clients: int) -> Cost:
    """Per request. One thread on bare sockets, so that the clients cost little beside either server."""
    headers = kind.headers | {"Host": f"127.0.0.1:{side.port}", "Connection": "close"}
    ending = " HTTP/1.1\r\n" + "".join(f"{name}: {value}\r\n" for name, value in headers.items()) + "\r\n"
    waiting = [f"GET {side.path(kind, *capture)}{ending}".encode() for capture in captures] * kind.rounds
    count, used, began = len(waiting), side.processor_seconds(), time.perf_counter()
    with selectors.DefaultSelector() as selector:
        while waiting or selector.get_map():
            while waiting and len(selector.get_map()) < clients:
                connection = socket.socket()
                connection.connect(("127.0.0.1", side.port))
                connection.sendall(waiting.pop())
                selector.register(connection, selectors.EVENT_READ, (connection, bytearray()))
            for key, _ in selector.select(PATIENCE) or sys.exit(f"{side.name} stopped answering."):
                connection, status = key.data
                piece = connection.recv(1 << 18)
                status += piece[: 12 - len(status)]
                if not piece:
                    selector.unregister(connection)
                    connection.close()
                    if not status.endswith(b" 200"):
                        sys.exit(f"{side.name} answered {bytes(status)!r}.")
    seconds = time.perf_counter() - began
    return Cost(seconds / count, (side.processor_seconds() - used) / count, side.process.memory_info().rss)


def compare(
    sides: list[Side], kind: Kind, captures: list[tuple[str, str]], pairs: int, verdicts: Verdicts
) -> None:
    theirs, ours = bodies = [bodies_from(side, kind, captures) for side in sides]
    size = statistics.mean(map(len, ours)) / 1000
    print(f"{kind.name}: {len(captures)} of {size:.0f} kB on average, medians of {pairs} pairs")
    if kind is PAGES:
        counts = [sum(side.script in body for body in own) for side, own in zip(sides, bodies, strict=True)]
        figure = f"pywb added its script to {counts[0]}, and Harvestry to {counts[1]}"
        verdicts.report("agreement", figure, met=counts[1] == len(captures), target="every page")
    else:
        same = sum(one == other for one, other in zip(theirs, ours, strict=True))
        verdicts.report("agreement", f"{same} with the same bytes", met=theirs == ours, target="every image")
    for clients in CLIENTS:
        costs: dict[str, list[Cost]] = {side.name: [] for side in sides}
        for number in range(pairs):
            for side in reversed(sides) if number % 2 else sides:
                costs[side.name].append(load(side, kind, captures, clients))
        print(f" {clients} at a time")
        processor = {name: statistics.median(x.processor_seconds for x in own) for name, own in costs.items()}
        for name, own in costs.items():
            rate, memory = 1 / statistics.median(x.seconds for x in own), max(x.memory for x in own) / MB
            figure = (
                f"{rate:,.0f} a second, {processor[name] * 1000:.2f} ms of processor each, {memory:.0f} MB"
            )
            verdicts.report(name, figure)
        ratio, figure = speedup(*costs.values())
        if processor["Harvestry"]:
            figure += f", and {processor['pywb'] / processor['Harvestry']:.2f} times by processor time"
        verdicts.report("speed", figure, met=ratio >= LEAST_SPEEDUP, target=f"{LEAST_SPEEDUP}")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument(
        "warcs", nargs="*", type=Path, help="to replay in place of wget's crawl of workload A"
    )
    parser.add_argument("--pairs", type=int, default=5, help="runs against each server")
    parser.add_argument(
        "--peer",
        type=Path,
        default=INSTALLED_PEER if INSTALLED_PEER.exists() else None,
        help="an environment that has pywb, else one is made",
    )
    options = parser.parse_args()
    if options.pairs < 1:
        parser.error("--pairs starts at 1")
    verdicts = Verdicts()
    with tempfile.TemporaryDirectory(prefix="harvestry-benchmark-") as name, ExitStack() as servers:
        folder = Path(name)
        programs = (options.peer.absolute() if options.peer else install_peer(folder / "peer")) / "bin"
        warcs = [str(warc.resolve()) for warc in options.warcs or [make_warc(folder)]]
        cost_of([[str(programs / "wb-manager"), "init", "web"]], folder)
        cost_of([[str(programs / "wb-manager"), "add", "web", *warcs]], folder)
        cost_of([[*HARVESTRY, "index", *warcs]], folder)
        index = (folder / "output").read_text()
        theirs = servers.enter_context(running([str(programs / "wayback"), "--bind", "127.0.0.1"], folder))
        ours = servers.enter_context(running([*HARVESTRY, "replay", *warcs], folder))
        sides = [
            Side("pywb", *theirs, {PAGES.name: "/web/{}mp_/", IMAGES.name: "/web/{}im_/"}, b"wombat.js"),
            Side("Harvestry", *ours, {PAGES.name: "/{}mp_/", IMAGES.name: "/{}mp_/"}, b"harvestry-shim"),
        ]
        for kind in (PAGES, IMAGES):
            captures = sample_of(index, kind) or sys.exit(f"These files hold no {kind.name.lower()}.")
            compare(sides, kind, captures, options.pairs, verdicts)
    return verdicts.missed


if __name__ == "__main__":
    sys.exit(main())
