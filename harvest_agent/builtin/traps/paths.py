"""Paths that grow for ever, as when a server answers any address with a page of relative links."""

from collections import Counter
from hashlib import blake2b

from harvest_agent.builtin.marks import Marks
from harvest_agent.builtin.response import Response
from harvestry_common.urls import folder_of

MAX_FOLDERS = 20

_MAX_RECURRENCES = 4
_READ_BYTES = 2**20


def lies_below(url: str, via: str) -> bool:
    above = folder_of(via)
    return url.startswith(above) and "/" in url[len(above) :]


def folders_in(url: str) -> list[str]:
    return url.partition("?")[0].split("/")[3:-1]


def repeats_itself(folders: list[str]) -> bool:
    """Numbers may repeat, as in /2011/11/11/11/, and so may an index's letter, as in /w/w/w/."""
    if len(folders) - len(set(folders)) < 2:
        return False
    names = [each for each in folders if not each.isdecimal()]
    if any(times > _MAX_RECURRENCES and len(name) > 2 for name, times in Counter(names).items()):
        return True
    return any(
        (run := folders[start : start + size]) * 3 == folders[start : start + 3 * size]
        and not all(map(str.isdecimal, run))
        and len("".join(set(run))) != 1
        for size in range(1, len(folders) // 3 + 1)
        for start in range(len(folders) - 3 * size + 1)
    )


def links_of_an_echo(url: str, via: str, response: Response, links: list[str], marks: Marks) -> set[str]:
    """If a page that `lies_below` the one that led to it is that very page again, its links further down.

    With several relative links, the paths multiply far faster than any one of them repeats.
    """
    above, folder = folder_of(via), folder_of(url)
    if folder == above or folder + url[len(above) :] not in links:
        return set()
    digest = blake2b(response.content(_READ_BYTES), digest_size=8).hexdigest()
    marks.add(f"echo {digest} {url}")
    if not marks.count(f"echo {digest} {via}"):
        return set()
    return {link for link in links if link.startswith(folder)}
