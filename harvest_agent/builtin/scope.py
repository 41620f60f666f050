"""Which URLs belong to a harvest: a chain of rules, of which the last with an opinion decides."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from harvest_agent.builtin.exclusions import Exclusions
from harvest_agent.builtin.frontier import LINK, REDIRECT, Candidate
from harvestry_common.expressions import matcher
from harvestry_common.profile import Profile
from harvestry_common.urls import MAX_URL_LENGTH, host_of

MAX_REDIRECTS = 20
# Enough for a frame's style sheet that imports another, which names a font.
MAX_EMBED_DEPTH = 5
MAX_SEGMENTS = 20


@dataclass(frozen=True, slots=True)
class Verdict:
    accepted: bool
    rule: str
    reason: str

    def __str__(self) -> str:
        return f"{self.rule}: {self.reason}"


def _split(url: str) -> tuple[str, str]:
    """The host with any port, and the rest. Scope does not tell http from https."""
    _, _, site, rest = url.split("/", 3)
    return site, f"/{rest}"


def folder_of(url: str) -> str:
    """The URL up to the last slash of its path."""
    return url.partition("?")[0].rpartition("/")[0] + "/"


def root_after_redirect(root: str, source: str, target: str) -> str:
    """The folder that a seed stands for, once it has redirected from `source`, in `root`, to `target`."""
    site, path = _split(target)
    folder = _split(root)[1]
    same_site = host_of(source).removeprefix("www.") == host_of(target).removeprefix("www.")
    if same_site and path.startswith(folder) and not adds_slash(source, target):
        return f"{target.partition(':')[0]}://{site}{folder}"
    return folder_of(target)


def adds_slash(source: str, target: str) -> bool:
    """Whether the redirect shows that what looked like a page, `/docs`, is a folder, `/docs/`."""
    return _split(target)[1] == _split(source)[1] + "/"


class Scope:
    def __init__(self, profile: Profile, roots: Iterable[str], exclusions: Exclusions) -> None:
        self._exclusions = exclusions
        self._included = [matcher(each) for each in profile.include]
        self._profile = profile
        self._folders: defaultdict[str, list[str]] = defaultdict(list)
        for root in roots:
            self.add_root(root)
        whole = {"page": "is not a seed", "folder": "is outside the seeds' folders"}
        self._outside = Verdict(False, "scope", whole.get(profile.scope, "is not on a seed's host"))
        hops = f"is more than {profile.max_hops} links from a seed"
        offsite = "is not on a seed's host, which the settings never leave (offsite=no)"
        self._rules: list[tuple[Callable[[Candidate], bool], Verdict]] = [
            (self._is_under_seed, Verdict(True, "scope", "is in a seed's scope")),
            (_is_requisite, Verdict(True, "requisite", "is needed to show a page")),
            (_is_redirect, Verdict(True, "redirect", "is where a URL in scope leads")),
            *(
                (partial(_matches, matcher(each)), Verdict(False, "exclude", f"matches {each}"))
                for each in profile.exclude
            ),
            (self._is_included, Verdict(True, "include", "matches an expression to include")),
            (self._is_too_far, Verdict(False, "max_hops", hops)),
            (_is_nested_too_deep, Verdict(False, "embed_depth", "is embedded too many times over")),
            (_has_deep_path, Verdict(False, "deep_path", f"is more than {MAX_SEGMENTS} folders deep")),
            (_has_repeating_path, Verdict(False, "repeating_path", "repeats part of its path, like a trap")),
            (_ends_long_chain, Verdict(False, "redirects", f"follows more than {MAX_REDIRECTS} redirects")),
            (_is_too_long, Verdict(False, "long_url", f"has more than {MAX_URL_LENGTH:,} characters")),
            (self._is_offsite, Verdict(False, "offsite", offsite)),
        ]

    def add_root(self, root: str) -> None:
        site, folder = _split(root)
        self._folders[site].append(folder)

    def remove_root(self, root: str) -> None:
        site, folder = _split(root)
        self._folders[site].remove(folder)

    def decide(self, candidate: Candidate) -> Verdict:
        if refusal := self._exclusions.covering(candidate.url):
            return Verdict(False, refusal.rule, refusal.reason)
        for applies, verdict in reversed(self._rules):
            if applies(candidate):
                return verdict
        return self._outside

    def _is_under_seed(self, candidate: Candidate) -> bool:
        site, path = _split(candidate.url)
        if site not in self._folders or self._profile.scope == "page":
            return False
        return self._profile.scope == "host" or path.startswith(tuple(self._folders[site]))

    def _is_included(self, candidate: Candidate) -> bool:
        return any(matches(candidate.url) for matches in self._included)

    def _is_too_far(self, candidate: Candidate) -> bool:
        # A URL that is out of scope anyway is better explained by that.
        too_far = 0 < self._profile.max_hops < candidate.hops.count(LINK)
        return too_far and (self._is_under_seed(candidate) or self._is_included(candidate))

    def _is_offsite(self, candidate: Candidate) -> bool:
        if self._profile.offsite or _split(candidate.url)[0] in self._folders:
            return False
        # Another port is another site, unless a seed or its robots.txt moves there, as from http to https.
        moved = candidate.is_seed or bool(candidate.robots_of)
        return not (moved and host_of(candidate.url) == host_of(candidate.via))


def _matches(matches: Callable[[str], bool], candidate: Candidate) -> bool:
    return matches(candidate.url)


def _is_requisite(candidate: Candidate) -> bool:
    return not candidate.hops.endswith((LINK, REDIRECT))


def _is_redirect(candidate: Candidate) -> bool:
    return candidate.hops.endswith(REDIRECT)


def _is_nested_too_deep(candidate: Candidate) -> bool:
    since_page = candidate.hops.rpartition(LINK)[2]
    return len(since_page) - since_page.count(REDIRECT) > MAX_EMBED_DEPTH


def _ends_long_chain(candidate: Candidate) -> bool:
    return candidate.hops.rpartition(LINK)[2].count(REDIRECT) > MAX_REDIRECTS


def _is_too_long(candidate: Candidate) -> bool:
    return len(candidate.url) > MAX_URL_LENGTH


def _link_folders(candidate: Candidate) -> list[str]:
    # Requisites are spared the rules on paths: they cannot go on for ever, and /0/0/0/tile.png is no trap.
    return candidate.url.partition("?")[0].split("/")[3:-1] if candidate.hops.endswith(LINK) else []


def _has_deep_path(candidate: Candidate) -> bool:
    return len(_link_folders(candidate)) > MAX_SEGMENTS


def _has_repeating_path(candidate: Candidate) -> bool:
    folders = _link_folders(candidate)[:MAX_SEGMENTS]
    if len(folders) - len(set(folders)) < 2:
        return False
    return any(
        folders[start : start + size] * 3 == folders[start : start + 3 * size]
        for size in range(1, len(folders) // 3 + 1)
        for start in range(len(folders) - 3 * size + 1)
    )
