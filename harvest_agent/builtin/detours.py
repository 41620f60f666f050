"""Redirects that set a cookie and then lead back to where they began, which shows its page only then."""

from zlib import crc32

from harvest_agent.builtin.frontier import REDIRECT, Candidate
from harvest_agent.builtin.marks import Marks
from harvest_agent.builtin.response import Response
from harvestry_common.urls import resolve


def returned_to(candidate: Candidate, response: Response, marks: Marks) -> str | None:
    """Call for each redirect. Gives the URL that is worth a second request, and gives none twice."""
    url = candidate.url
    # The redirects of one chain share a number.
    chain = (candidate.hops.endswith(REDIRECT) and marks.count(f"chain {candidate.via}")) or (
        crc32(url.encode()) + 1
    )
    if not marks.count(f"chain {url}"):
        marks.add(f"chain {url}", chain)
    if "set-cookie" in response.fields:
        marks.add(f"cookie in chain {chain}")
    target = resolve(url, response.location or "")
    if marks.count(f"chain {target}") == chain and marks.count(f"cookie in chain {chain}"):
        return target if marks.add(f"returned to {target}") == 1 else None
    return None
