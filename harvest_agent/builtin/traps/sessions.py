"""Session ids in addresses, which give one page any number of them.

Some names mean nothing else. Others, such as `sid`, are as often a story's number, and count only
where pages that differ in it turn out to be copies.
"""

import re
from zlib import crc32

from harvest_agent.builtin.marks import Marks
from harvest_agent.builtin.response import Response
from harvest_agent.builtin.traps.gist import gist_of
from harvestry_common.urls import host_of

COPIES_OF_A_TOKEN, COPIES_OF_A_NUMBER = 3, 100

# ColdFusion's come as a pair. Alone, "cfid" may number anything.
_COLD_FUSION = "cfid(?=.*cftoken=)|cftoken"
_CERTAIN = f"jsessionid|phpsessid|aspsessionid[a-z]*|{_COLD_FUSION}|oscsid|zenid|cakephp|fe_typo_user"
_POSSIBLE = r"[a-z_]{0,20}(?:sess(?:ion)?(?:[-_]?(?:id|key|token))?|sid)|cfid|s(?==[0-9a-f]{32})"
_ID = re.compile(
    rf"[?&;](?:(?P<certain>{_CERTAIN})|(?P<possible>{_POSSIBLE}))=(?P<value>[^&;?/]+)"
    r"|/\((?:[a-z]\([0-9a-z_-]{20,}\))+\)(?=/)",
    re.IGNORECASE,
)


def may_hold_id(url: str) -> bool:
    return ("=" in url or "/(" in url) and bool(_ID.search(url))


def _is_token(value: str) -> bool:
    return len(value) >= (16 if value.isdecimal() else 8)


def _blank(found: re.Match[str]) -> str:
    return found[0].removesuffix(found["value"]) if found["value"] else "/()"


def _possible_ids(url: str) -> dict[str, str]:
    return {each["possible"].lower(): each["value"] for each in _ID.finditer(url) if each["possible"]}


class Sessions:
    def __init__(self, marks: Marks) -> None:
        self._marks = marks

    def is_repeat(self, url: str) -> bool:
        """Whether the page has been taken under another id. If not, it now counts as taken."""

        def blank_if_known(found: re.Match[str]) -> str:
            name = found["possible"]
            known = not name or (_is_token(found["value"]) and self._marks.count(_learnt(url, name.lower())))
            return _blank(found) if known else found[0]

        page = _ID.sub(blank_if_known, url)
        if page == url:
            return False
        # The first address stays the first, should it be excluded and then let in again.
        name, mark = f"session page {page}", crc32(url.encode()) + 1
        return (self._marks.count(name) or self._marks.add(name, mark)) != mark

    def links_of_a_copy(self, url: str, response: Response, links: list[str]) -> set[str]:
        """If the page is one more copy under a doubtful id, its links that carry such an id."""
        if not (own := _possible_ids(url)):
            return set()
        carried = {link: ids for link in links if (ids := _possible_ids(link)).keys() & own.keys()}
        values = {*own.values(), *(value for ids in carried.values() for value in ids.values())}
        noise = {word for value in values if _is_token(value) for word in re.split(r"[\W_]", value.lower())}
        blanked = [_ID.sub(_blank, each) for each in links]
        gist = gist_of(response, [f"is {_ID.sub(_blank, url)}", *blanked], noise.__contains__)
        copies = self._marks.add(f"session copy {gist}")
        for name in own:
            self._learn(url, name, gist, {link: ids[name] for link, ids in carried.items() if name in ids})
        most = COPIES_OF_A_TOKEN if any(map(_is_token, own.values())) else COPIES_OF_A_NUMBER
        return set(carried) if copies > most else set()

    def _learn(self, url: str, name: str, gist: int, handed_out: dict[str, str]) -> None:
        """Copies that each put one new id on all their links leave no doubt, for the whole host."""
        values = set(handed_out.values())
        if len(handed_out) < 2 or len(values) > 1 or not _is_token(value := values.pop()):
            return
        is_new = self._marks.add(f"session id {gist} {value}") == 1
        if is_new and self._marks.add(f"session ids {gist}") >= COPIES_OF_A_TOKEN:
            self._marks.add(_learnt(url, name))


def _learnt(url: str, name: str) -> str:
    return f"session name {host_of(url)} {name}"
