#!/usr/bin/env python3
"""Time the review pages and prunes of a harvest of a million URLs. docs/benchmarks.md gives the method."""

import argparse
import math
import random
import socket
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from measuring import Verdicts
from workloads import HARVESTRY, HOSTS, running_nginx

# The tests know how to start the services and use the pages.
sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.curator import Curator, text_of
from tests.ports import free_ports
from tests.system.services import Command
from tests.waiting import eventually

MOST_MILLISECONDS, MOST_SECONDS = 500, 5
SITES, ISSUES, STORIES = 10, 50, 20
PATIENCE = 3600


class Newspapers:
    """Each site has years, issues, and stories with a picture. One picture in 20 is gone."""

    def __init__(self, port: int, years: int) -> None:
        self.port, self.years = port, years
        self.seeds = [f"http://{host}:{port}/" for host in HOSTS[:SITES]]
        self.pages = SITES * years * ISSUES * (STORIES + 1)
        self.chance = random.Random(1)

    def servers(self) -> str:
        def page(path: str, body: str) -> str:
            return f"location ~ ^{path}$ {{ return 200 '<!doctype html><title>News at $uri</title>{body}'; }}"

        def links(pattern: str, count: int) -> str:
            return "".join(f'<a href="{pattern.format(number)}">{number}</a>' for number in range(count))

        story = '<p>Story $2</p><img src="pictures/$2.png"><a href="http://advert$1.invalid/$2">Advert</a>'
        return f"""server {{
            {" ".join(f"listen {host}:{self.port};" for host in HOSTS[:SITES])}
            default_type text/html;
            {page("/", links("year{}/", self.years))}
            {page("/year[0-9]+/", links("issue{}/", ISSUES))}
            {page("/year[0-9]+/issue[0-9]+/", links("story{}.html", STORIES))}
            {page("/year[0-9]+/issue([0-9]+)/story([0-9]+).html", story)}
            location ~ /pictures/[1-9][0-9]*.png$ {{ return 200 'The picture at $host$uri'; }}
        }}"""

    def any(self) -> dict[str, str]:
        site, number = self.chance.randrange(SITES), self.chance.randrange
        year = f"{self.seeds[site]}year{number(self.years)}/"
        issue = f"{year}issue{number(ISSUES)}/"
        return {
            "host": HOSTS[site],
            "seed": self.seeds[site],
            "year": year,
            "issue": issue,
            "story": f"{issue}story{number(STORIES)}.html",
            # Never the same twice, so that no search is answered from memory.
            "words": f"ar{number(self.years)}/issue{number(ISSUES)}/story{number(STORIES)}",
            "place": str(number(self.pages // 2)),
            "page": str(1 + number(self.years * 5)),
        }


PAGES: dict[str, tuple[str, dict[str, str]]] = {
    "screen": ("review", {}),
    "deep in list": ("review", {"at": "{place}"}),
    "one page": ("review", {"url": "{story}"}),
    "page search": ("review", {"q": "{words}"}),
    "quality": ("quality", {"page": "{page}"}),
    "seeds": ("seeds", {}),
    "sites": ("explore", {}),
    "folder": ("explore", {"subtree": "{year}"}),
    "URLs": ("explore", {"view": "urls", "host": "{host}", "status": "4xx"}),
    "URL search": ("explore", {"view": "urls", "text": "{words}"}),
    "paths": ("explore", {"view": "paths", "via": "{year}"}),
    "hosts": ("explore", {"view": "hosts"}),
    "types": ("explore", {"view": "kinds"}),
    "one URL": ("explore/url", {"url": "{story}"}),
    "compare": ("compare", {"change": "gone", "page": "{page}"}),
    "repair": ("repair", {}),
}
PRUNES = [{"subtree": "{year}"}, {"host": HOSTS[SITES - 1]}, {"status": "404"}, {"media_type": "image/*"}]


def harvest(folder: Path, papers: Newspapers, port: int) -> None:
    settings = ["politeness=none", "robots=ignore", "offsite=no", "max_documents=0", "traps=follow"]
    command = [*HARVESTRY, "harvest", *papers.seeds, "--data", folder / "data", "--port", port]
    print("Harvesting the made-up newspapers. At full size, this takes a quarter of an hour.", flush=True)
    with running_nginx(folder, papers.servers()):
        running = Command([*command, *(f"--set={each}" for each in settings)], folder / "harvest.log")
        try:
            if running.process.wait(PATIENCE):
                sys.exit(running.output)
        finally:
            running.kill()


def wait_until_idle(curator: Curator, result: int) -> None:
    def says(tool: str, words: str) -> Callable[[], bool]:
        return lambda: words not in text_of(curator.get(f"/harvests/1/{tool}", params={"result": result}))

    for is_done in (says("quality", "Assessing"), says("compare", "is comparing")):
        while not is_done():
            time.sleep(2)


def time_pages(curator: Curator, papers: Newspapers, result: int, rounds: int, verdicts: Verdicts) -> None:
    wait_until_idle(curator, result)
    totals = text_of(curator.get("/harvests/1/explore", params={"result": result}), "#totals")
    print(f"Result {result}: {totals}. Median, 95th percentile and slowest, of {rounds} requests each")
    times = defaultdict(list)
    for _ in range(rounds):
        for name, (path, query) in PAGES.items():
            chosen = papers.any()
            asked = {key: value.format(**chosen) for key, value in query.items()} | {"result": result}
            began = time.perf_counter()
            reply = curator.get(f"/harvests/1/{path}", params=asked)
            times[name].append((time.perf_counter() - began) * 1000)
            if not reply.ok or "cannot be" in text_of(reply, ".empty, .message"):
                sys.exit(f"{reply.url} failed: {text_of(reply)[:1000]}")
    times["all"] = [each for found in times.values() for each in found]
    for name, found in times.items():
        median, high, slowest = (sorted(found)[math.ceil(x * len(found)) - 1] for x in (0.5, 0.95, 1))
        figure = f"{median:5.0f} {high:5.0f} {slowest:5.0f} ms"
        verdicts.report(name, figure, met=high < MOST_MILLISECONDS, target=f"{MOST_MILLISECONDS} ms")


def time_prune(curator: Curator, result: int, rule: dict[str, str], verdicts: Verdicts) -> int:
    """From the click on Apply until the new result can be explored and endorsed."""
    curator.press("/harvests/1/repair/prune", result=result, **rule)
    began = time.perf_counter()
    applied = curator.press("/harvests/1/repair/apply", result=result, note="A benchmark")
    derived = int(applied.url.rpartition("=")[2])
    eventually(
        lambda: f"Result {derived}: repair of" in curator.get(f"/harvests/1/seeds?result={result}").text
    )
    pruned = curator.get("/harvests/1/explore", params={"result": derived, "outcome": "pruned"})
    seconds = time.perf_counter() - began
    figure = f"{seconds:.1f} s; pruned so far: {text_of(pruned, '#totals b')}"
    verdicts.report(next(iter(rule)), figure, met=seconds < MOST_SECONDS, target=f"{MOST_SECONDS} s")
    return derived


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="keep the harvest here (4 GB), and use it again")
    parser.add_argument("--years", type=int, default=49, help="of 20,500 URLs each (default 49)")
    parser.add_argument("--rounds", type=int, default=40, help="requests for each page (default 40)")
    options = parser.parse_args()
    verdicts = Verdicts()
    with ExitStack() as stack:
        folder = (options.folder or Path(stack.enter_context(tempfile.TemporaryDirectory()))).resolve()
        folder.mkdir(exist_ok=True)
        if (note := folder / "harvested").exists():
            site_port, years, port = map(int, note.read_text().split())
        else:
            with socket.create_server(("127.0.0.1", 0)) as probe:
                site_port, years, port = probe.getsockname()[1], options.years, free_ports()
            harvest(folder, Newspapers(site_port, years), port)
            note.write_text(f"{site_port} {years} {port}")
        papers = Newspapers(site_port, years)
        up = Command([*HARVESTRY, "up", "--data", folder / "data", "--port", port], folder / "up.log")
        stack.callback(up.kill)
        up.wait_for("is running at")
        curator = Curator(f"http://127.0.0.1:{port}")

        time_pages(curator, papers, 1, options.rounds, verdicts)
        print("Prunes, each of the result before it, and without waiting for that one's assessment")
        result = 1
        for rule in PRUNES:
            chosen = papers.any()
            result = time_prune(curator, result, {x: y.format(**chosen) for x, y in rule.items()}, verdicts)
        time_pages(curator, papers, result, options.rounds, verdicts)
    return verdicts.missed


if __name__ == "__main__":
    sys.exit(main())
