"""Seeds that a crawl has followed to another host, and whether a permission covers where they led."""

from collections.abc import Iterator
from dataclasses import asdict

from sqlalchemy.orm import Session

from core_server.audit.services import audit
from core_server.authorisations.services import is_permitted
from core_server.authority import Actor
from core_server.harvests.models import Attempt
from core_server.harvests.news import tell_owner
from harvestry_common import wording
from harvestry_common.findings import Findings, Move
from harvestry_common.urls import host_of

_NAMED = 5
_SHOWN_LENGTH = 200


def take_findings(session: Session, attempt: Attempt, findings: Findings) -> None:
    """The owner hears once of each move that no permission covers."""
    # A job that has lost its progress file has not found less.
    if findings == Findings() and attempt.findings.get("moves"):
        return
    known = set(Findings.from_dict(attempt.findings).moves)
    attempt.findings = asdict(findings)
    harvest = attempt.harvest
    new = [
        each
        for each in findings.moves
        if each not in known and not is_permitted(session, harvest.agency_id, each.destination)
    ]
    if not new:
        return
    attempt.uncovered = [*attempt.uncovered, *(each.destination for each in new)]
    told = [f"{each.seed[:_SHOWN_LENGTH]} redirects to {each.destination[:_SHOWN_LENGTH]}." for each in new]
    more = f" So do {wording.counted(len(new) - _NAMED, 'more seed')}." if len(new) > _NAMED else ""
    message = (
        f"{' '.join(told[:_NAMED])}{more} No permission covers that, but the crawl takes it as the site."
    )
    audit(session, Actor.system("Harvestry"), "warn", harvest, message)
    remedy = "Record a permission that covers it, or do not endorse the harvest."
    what = f"was led to {host_of(new[0].destination)}, which no permission covers"
    tell_owner(session, harvest, what, f"{message} {remedy}")


def uncovered_moves(session: Session, attempt: Attempt) -> Iterator[Move]:
    """Those that were not covered when they were reported, and still are not."""
    doubtful = set(attempt.uncovered)
    for each in Findings.from_dict(attempt.findings).moves if doubtful else ():
        agency_id = attempt.harvest.agency_id
        if each.destination in doubtful and not is_permitted(session, agency_id, each.destination):
            yield each
