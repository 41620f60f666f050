"""The crawl's ledger, kept from what Heritrix reports. Its queue holds whatever Heritrix's does.

It is committed each second, and Heritrix's checkpoints are far rarer. So after a crash it is the ledger
that knows which URLs are done, and which Heritrix must be told of again.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import chain

from harvest_agent.builtin import failures
from harvest_agent.builtin.earlier import Earlier
from harvest_agent.builtin.exclusions import Exclusions
from harvest_agent.builtin.frontier import EMBED, GUESSED, LINK, LISTING, REDIRECT, Candidate, Fate
from harvest_agent.builtin.ledger import Ledger
from harvest_agent.builtin.logs import crawl_line, in_columns, timing_of
from harvest_agent.builtin.quotas import Quotas
from harvest_agent.builtin.scope import Scope, Verdict
from harvest_agent.builtin.state import State
from harvest_agent.harvester import Crawl
from harvest_agent.heritrix.configuring import configure
from harvestry_common.urls import host_of, resolve
from harvestry_common.wording import counted

BY_TEMPLATE = Verdict(False, "template", "is refused by the template's rules")
_SAME = "template: counts as an earlier URL, or is refused, by the template's rules"
_UNREAD = "heritrix unread"
_IN_TEMPLATES_SCOPE = Verdict(True, "scope", "is in the template's scope")
_FILE_ENDINGS = tuple(
    f".{each}"
    for each in "css js mjs json png jpg jpeg gif webp avif svg ico woff woff2 ttf mp3 mp4 webm m3u8".split()  # noqa: SIM905
)

Link = tuple[str, str, bool]
"""A URL, Heritrix's letter for the hop, and whether the template's scope takes it."""

_FRESH = """
CREATE TEMP TABLE fresh (url TEXT, hops TEXT, via TEXT, seed INTEGER, id INTEGER);
CREATE TEMP TRIGGER note_fresh AFTER INSERT ON main.queue BEGIN
    INSERT INTO fresh VALUES (new.url, new.hops, new.via, new.seed, new.id);
END;
"""


@dataclass(kw_only=True)
class Capture:
    url: str
    """As the record has it."""
    status: int
    began: datetime
    seconds: float
    size: int
    digest: str
    notes: list[str] = field(default_factory=list)
    saved: int = 0
    recorded: int = 0
    media_type: str = ""
    thread: int = 1


class _TemplatesScope(Scope):
    def _inside(self, url: str, site: str, path: str) -> Verdict | None:
        return _IN_TEMPLATES_SCOPE


def ticket_for(candidate: Candidate) -> str:
    """Travels with the URL through Heritrix, which may spell the URL itself in another way."""
    return f"{candidate.rank} {candidate.id} {candidate.url}"


class Books(Ledger):
    def __init__(
        self, crawl: Crawl, state: State, exclusions: Exclusions, earlier: Earlier, patch: None
    ) -> None:
        super().__init__(state, exclusions, earlier, patch)
        self.made = made = configure(replace(crawl, profile=state.profile), state.tally.tag)
        # Where a seed has led is in scope at every later launch too.
        made.seeds += "".join(f"{seed.trail[-1]}\n" for seed in self.seeds if len(seed.trail) > 1)
        self.cut_by = ""
        """The rule that keeps Heritrix from what is still queued, once it will fetch no more."""
        # Both read a page's content, which only Heritrix has.
        self._cutter = self.feeds = None
        profile = state.profile
        if made.has_own_scope and not state.domains and profile.scope != "page":
            hops = 0 if "max_hops" in made.ignored else profile.max_hops
            unbounded = profile.model_copy(update={"max_hops": hops})
            self.seeds.scope = _TemplatesScope(unbounded, self.seeds.roots(), exclusions)
        self.unread: list[str] = self.recall(_UNREAD).split()
        """Heritrix hung or ran out of memory on these, so they are kept without a look for links."""
        self.untold: list[Candidate] = []
        """Queued here by other means than a link, so that Heritrix has yet to hear of them."""

    @property
    def quotas(self) -> Quotas:
        return self._quotas

    def told(self) -> list[str]:
        cut = ["A limit or a budget in the template ended it early."] if self.cut_by == "template" else []
        if self.unread:
            cut.append(
                f"Heritrix hung or ran out of memory on {counted(len(self.unread), 'URL')}, such as "
                f"{self.unread[0][:150]}, and so did not look for links there (linksNotRead in crawl.log)."
            )
        return [*cut, *super().told(), *(self.made.remarks if self._tally.downloaded else ())]

    def close_left_out_log(self, rule: str) -> None:
        super().close_left_out_log(self.cut_by or rule)

    def begin_noting(self) -> None:
        self._state.db.executescript(_FRESH)

    def recall(self, name: str) -> str:
        row = self._state.db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return str(json.loads(row[0])) if row else ""

    def remember(self, name: str, value: str) -> None:
        self._state.db.execute("REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value)))

    def leave_unread(self, url: str) -> bool:
        """Returns whether that is news."""
        if not url or url in self.unread:
            return False
        self.unread.append(url)
        self.remember(_UNREAD, " ".join(self.unread))
        return True

    def queued(self, ticket: str) -> Candidate | None:
        """None if it is done, or has been dropped."""
        rank, number, url = ticket.split(" ", 2)
        row = self._state.db.execute(
            "SELECT url, hops, via, seed, id FROM queue WHERE host = ? AND rank = ? AND id = ? AND url = ?",
            (host_of(url), int(rank), int(number), url),
        ).fetchone()
        return Candidate(*row) if row else None

    def take_fresh(self) -> list[Candidate]:
        rows = self._state.db.execute("SELECT * FROM fresh").fetchall()
        if rows:
            self._state.db.execute("DELETE FROM fresh")
        return [Candidate(*row) for row in rows]

    def enter_capture(self, candidate: Candidate, capture: Capture, links: list[Link]) -> dict[int, str]:
        """Returns the tickets of the links that Heritrix should queue, by their place in `links`."""
        tally, status = self._tally, capture.status
        tally.downloaded += 1
        tally.bytes += capture.recorded
        tally.revisits += bool(capture.saved)
        tally.saved += capture.saved
        self._crawl_log.lines.append(self._line_for(candidate, capture))
        if candidate.robots_of:
            if self._frontier.fate_of(candidate.url) is None:
                self._frontier.seal(candidate.url, Fate.TAKEN)
            links = [link if link[1] == LISTING else ("", "", False) for link in links]
        else:
            if status < 400 or not candidate.is_guess:
                tally.documents += 1
                tally.captured += 200 <= status < 300
                tally.failed += status >= 400
            self._frontier.done(candidate)
            self._quotas.note(candidate, capture.size)
            self._quotas.charge(candidate, exists=status < 400)
            self.seeds.note_answer(candidate)
            if status >= 300 and not any(hop == REDIRECT for _, hop, _ in links):
                self.seeds.note_trouble(candidate, failures.http_status(status))
        places = self._offer_links(candidate, links)
        self._take_stock()
        tickets = {}
        for each in self.take_fresh():
            if each.via == candidate.url and each.url in places:
                tickets[places[each.url]] = ticket_for(each)
            else:
                self.untold.append(each)
        return tickets

    def _offer_links(self, source: Candidate, links: list[Link]) -> dict[str, int]:
        offers: defaultdict[tuple[str, bool], dict[str, int]] = defaultdict(dict)
        for place, (written, letter, wanted) in enumerate(links):
            if written and (url := resolve(source.url, written)) and (hop := self._hop_for(letter, url)):
                offers[hop, wanted].setdefault(url, place)
        # A URL that a page both needs and links to is taken as what it needs.
        order = sorted(offers, key=lambda key: (not key[1], key[0].startswith(GUESSED), key[0] == LINK))
        for hop, wanted in order:
            self._admission.offer(source, hop, offers[hop, wanted], None if wanted else BY_TEMPLATE)
        return dict(chain.from_iterable(offers[key].items() for key in reversed(order) if key[1]))

    def _hop_for(self, letter: str, url: str) -> str:
        """Empty if the settings want no such hop."""
        profile = self._state.profile
        if letter == "I":
            return GUESSED + EMBED
        if letter == "X":
            is_file = url.partition("?")[0].lower().endswith(_FILE_ENDINGS)
            return GUESSED + (EMBED if is_file else LINK) if profile.guess_links else ""
        if letter == LISTING:
            return LISTING if profile.sitemaps and profile.scope != "page" else ""
        return letter if letter in (EMBED, REDIRECT) else LINK

    def _line_for(self, candidate: Candidate, capture: Capture) -> str:
        notes = [*capture.notes, *(["duplicate:digest"] if capture.saved else [])]
        return in_columns(
            replace(candidate, url=capture.url),
            capture.status,
            self._state.seeds[candidate.seed],
            size=str(capture.size),
            media_type=capture.media_type,
            timing=timing_of(capture.began, capture.seconds),
            digest=capture.digest,
            notes="_".join(",".join(notes).split()),
            thread=capture.thread,
        )

    def enter_refused(self, tickets: Iterable[str]) -> None:
        """Heritrix was given these, and would not queue them."""
        for candidate in filter(None, map(self.queued, tickets)):
            self._frontier.done(candidate)
            self.seeds.note_answer(candidate)
            self.seeds.note_trouble(
                candidate, "Heritrix does not take it. Check it, and the template's rules."
            )
            self._left_out.add(candidate, _SAME)

    def enter_robots_failure(self, candidate: Candidate, status: int) -> None:
        self._crawl_log.lines.append(crawl_line(candidate, status, self._state.seeds[candidate.seed]))
