"""`harvestry crawl`: the harvester alone, into a folder."""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from types import FrameType

from rich.filesize import decimal

from harvest_agent.builtin.guard import seed_networks
from harvest_agent.builtin.remarks import Remarks
from harvest_agent.builtin.state import PRIVATE, State, state_file
from harvest_agent.harvester import (
    Chromium,
    Crawl,
    Directions,
    Ending,
    Outcome,
    Progress,
    Wish,
    open_harvester,
)
from harvestry.commands.crawl_owners import Courtesies, WatchedLists
from harvestry.commands.earlier_folders import checked_folders, digests_for
from harvestry.commands.template_option import kept_template, with_template
from harvestry_common.errors import Conflict, HarvestryError
from harvestry_common.files import lock, make_folder
from harvestry_common.profile import Profile, parse_assignments
from harvestry_common.proxies import Proxy
from harvestry_common.site_logins import Login
from harvestry_common.urls import host_of, parse_seed
from harvestry_common.wording import counted

# URLs already judged by these are not judged again, so a change would leave a crawl of two minds.
_FIXED_SETTINGS = (
    *("harvester", "scope", "max_subdomains", "hops_outside", "offsite", "max_hops", "exclude", "include"),
    *("robots", "mode", "sitemaps", "guess_links", "traps"),
)


def run(
    seeds: list[str],
    out: Path,
    assignments: list[str],
    folders: Sequence[Path] = (),
    login: Login | None = None,
    proxy: Proxy | None = None,
    flags: Courtesies | None = None,
    template_file: Path | None = None,
) -> None:
    urls = tuple(dict.fromkeys(map(parse_seed, seeds)))
    asked, given = with_template(parse_assignments(assignments), template_file)
    open_harvester(asked.harvester)
    folders = checked_folders(folders, out)
    courtesies = (flags or Courtesies()).with_those_of(out)
    identity, lists = courtesies.identity, WatchedLists(courtesies.restrictions, _say)
    make_folder(out / PRIVATE)
    with lock(
        out / PRIVATE / "lock", f"Another crawl is using {out}. Wait for it, or choose another folder."
    ):
        profile, earlier = _take_up(out, urls, asked, login)
        browser = _browser() if profile.harvester == "browser" or (login and login.steps) else Chromium()
        courtesies.keep_in(out)
        template = kept_template(given, out / PRIVATE / "template.cxml", out)
        crawl = Crawl(
            name=host_of(urls[0]),
            seeds=urls,
            profile=profile,
            identity=identity,
            allow_networks=seed_networks(urls),
            proxy=proxy,
            template=template,
            browser=browser,
            logins=(login,) if login else (),
            earlier=digests_for(folders, out),
        )
        with _watching(lists) as terminal:
            outcome = open_harvester(profile.harvester).harvest(crawl, out, terminal)
    if outcome.ending is Ending.SUSPENDED and not terminal.signal and (lapse := outcome.progress.login_lapse):
        raise HarvestryError(
            f"{lapse} The crawl is paused with {_totals(outcome.progress)}. Mend the login and run the same "
            "command again, and it continues."
        )
    if outcome.ending is Ending.SUSPENDED:
        _say(f"Interrupted with {_totals(outcome.progress)}. Run the same command again, and it continues.")
        sys.exit(128 + terminal.signal)
    if not outcome.progress.captured:
        raise HarvestryError(outcome.explanation)
    if outcome == earlier:
        _say(f"The crawl in {out} has already ended. To crawl the site afresh, choose another folder.")
    _say(outcome.explanation)
    if rules := outcome.progress.findings.rules:
        _say(f"Left out, by rule: {', '.join(f'{each.rule} {each.urls:,}' for each in rules)}.")
    _say(f"{_totals(outcome.progress)} in {outcome.progress.seconds:,.1f} s. The files are in {out}.")
    if (progress := outcome.progress).revisits:
        _say(
            f"{counted(progress.revisits, 'revisit')} saved {decimal(progress.saved)}. "
            "Keep the earlier crawls: replay needs their files too."
        )
    if outcome.progress.login_trouble:
        raise HarvestryError("The login failed. Mend it, and crawl again into another folder.")


def _browser() -> Chromium:
    """By the variables that an agent reads."""
    from harvest_agent.rendering.installed import find_browser

    installed = find_browser(os.environ.get("HARVESTRY_AGENT_BROWSER") or "auto")
    if installed.trouble:
        raise HarvestryError(
            f"harvester=browser cannot run on this machine, nor can a login's steps. {installed.trouble}"
        )
    sandbox = os.environ.get("HARVESTRY_AGENT_BROWSER_SANDBOX", "").lower() not in ("false", "no", "off", "0")
    return Chromium(program=installed.program, sandbox=sandbox)


def _take_up(
    out: Path, seeds: tuple[str, ...], asked: Profile, login: Login | None
) -> tuple[Profile, Outcome | None]:
    """The settings to go on with, and the outcome of the crawl in `out` if it has ended."""
    with closing(State.open(out)) as state:
        earlier, logged_in = state.outcome, Remarks(state).logged_in
    if earlier and not earlier.progress.captured:
        # Nothing is worth protecting, and whoever has mended the cause expects a fresh try.
        state_file(out).unlink()
        return asked, None
    if not state.seeds:
        return asked, None
    state.check_seeds(seeds)
    if logged_in and not login and not (earlier and earlier.ending is not Ending.LIMIT):
        raise Conflict(
            f"The crawl in {out} began with a login, which is not stored. "
            "Give --login again, or --login-cookies."
        )
    changes = {name: value for name, value in asked if name in asked.model_fields_set}
    for name in _FIXED_SETTINGS:
        if changes.get(name, was := getattr(state.profile, name)) != was:
            shown = ("no", "yes")[was] if isinstance(was, bool) else was
            shown = " ".join(shown) if isinstance(shown, tuple) else shown
            raise Conflict(
                f"The crawl in {out} began with {name}={shown}, which cannot change midway. "
                "Leave that setting out to continue it, or choose another folder."
            )
    if not earlier:
        _say(f"Continuing the crawl in {out}, which has {_totals(state.tally.progress())}.")
    return state.profile.model_copy(update=changes), earlier


def _totals(progress: Progress) -> str:
    return (
        f"{progress.captured:,} captured ({decimal(progress.bytes)}), "
        f"{progress.failed:,} failed, {progress.left_out:,} left out"
    )


def _say(message: str) -> None:
    print(message, file=sys.stderr)


class _Terminal:
    """The crawl's control: signals in, a progress bar out."""

    def __init__(self, show: Callable[[Progress], None], lists: WatchedLists) -> None:
        self.signal = 0
        self._show = show
        self._waiting = ""
        self._lists = lists

    def directions(self) -> Directions:
        return self._lists.directions()

    def interrupt(self, number: int, frame: FrameType | None) -> None:
        self.signal = number
        # A second one ends the process at once, which loses only the last second's work.
        signal.signal(number, signal.SIG_DFL)

    def wish(self) -> Wish:
        return Wish.SUSPEND if self.signal else Wish.RUN

    def report(self, progress: Progress) -> None:
        # The figures after the colon change all the time, and are no news.
        waiting = progress.waiting.partition(": ")[0]
        if waiting and waiting != self._waiting:
            _say(progress.waiting)
        self._waiting = waiting
        self._show(progress)


@contextmanager
def _progress_bar() -> Iterator[Callable[[Progress], None]]:
    if not sys.stderr.isatty():
        yield lambda progress: None
        return
    from rich import progress as bars
    from rich.console import Console

    columns = bars.BarColumn(20), bars.TimeElapsedColumn(), bars.TextColumn("{task.description}")
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=2) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda progress: bar.update(
            task,
            completed=progress.done,
            total=progress.done + progress.queued,
            description=f"{_totals(progress)}, {progress.queued:,} queued",
        )


@contextmanager
def _watching(lists: WatchedLists) -> Iterator[_Terminal]:
    with _progress_bar() as show:
        terminal = _Terminal(show, lists)
        stops = (signal.SIGINT, signal.SIGTERM)
        handlers = {number: signal.signal(number, terminal.interrupt) for number in stops}
        try:
            yield terminal
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
