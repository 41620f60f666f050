"""Seeds as curators type them, and which targets have them already."""

import hashlib
import re
from collections.abc import Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.authority import Actor, Privilege
from core_server.targets.models import Seed, Target
from harvestry_common.errors import Invalid
from harvestry_common.urls import parse_seed

MAX_SEEDS = 1000
MOST_SHARERS = 500

# Several addresses on a line. One inside another, as in a query, has no space before it.
_BETWEEN = re.compile(r"[,;]?\s(?=https?://|www\.)", re.IGNORECASE)


def clean_seeds(typed: Iterable[str]) -> list[str]:
    lines = [each for line in typed for each in _BETWEEN.split(line) if each.strip()]
    if not lines:
        raise Invalid("Give the address of a website, such as https://example.org/.", field="seeds")
    check_seed_count(len(lines))
    try:
        return list(dict.fromkeys(map(parse_seed, lines)))
    except Invalid as error:
        raise Invalid(str(error), field="seeds") from None


def check_seed_count(count: int) -> None:
    if count > MAX_SEEDS:
        raise Invalid(f"A target takes at most {MAX_SEEDS:,} seeds. Split these {count:,}.", field="seeds")


def url_hash(url: str) -> str:
    return hashlib.sha256(url.encode()).hexdigest()


def _spellings(url: str) -> list[str]:
    bare = url.partition("://")[2].removeprefix("www.").removesuffix("/")
    starts = ("http://", "https://", "http://www.", "https://www.")
    return [f"{start}{bare}{end}" for start in starts for end in ("", "/")]


def targets_sharing(
    session: Session, actor: Actor, urls: Iterable[str], *, besides: int = 0
) -> dict[str, list[Target]]:
    """The visible targets that have each URL, whatever its scheme, `www.` or last slash."""
    if not actor.may(Privilege.VIEW_RECORDS):
        return {}
    asked: dict[str, list[str]] = {}
    for url in urls:
        for spelling in _spellings(url):
            asked.setdefault(url_hash(spelling), []).append(url)
    found = session.execute(
        select(Seed.url_hash, Target).join(Seed.target).where(Seed.url_hash.in_(asked)).limit(MOST_SHARERS)
    )
    sharing: dict[str, list[Target]] = {}
    for key, target in found:
        if target.id != besides and actor.may(Privilege.VIEW_RECORDS, over=target):
            for url in asked[key]:
                if target not in sharing.setdefault(url, []):
                    sharing[url].append(target)
    return sharing
