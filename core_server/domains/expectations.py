"""How much a domain is allowed, and how much it will probably yield."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import bindparam, select, update
from sqlalchemy.orm import Session

from core_server.columns import now
from core_server.domains.models import Domain
from core_server.paging import batches
from harvestry_common.domain_jobs import DomainOutcome, StopReason

USUAL_DOCUMENTS = 5000
USUAL_DOCUMENT_BYTES = 38_000
FEW_DOCUMENTS = 50

_EXHAUSTED = (StopReason.COMPLETE, StopReason.UNREACHABLE, StopReason.FORBIDDEN)


class Limits(NamedTuple):
    """For one domain. 0 means none."""

    max_documents: int = 0
    max_bytes: int = 0

    def within(self, other: "Limits") -> "Limits":
        return Limits(*(min(a, b) if a and b else a or b for a, b in zip(self, other, strict=True)))


class Past(NamedTuple):
    last_reason: StopReason | None = None
    last_documents: int | None = None
    best_documents: int | None = None
    best_bytes: int | None = None


class Expectation(NamedTuple):
    documents: int
    bytes: int


def expect(past: Past, limits: Limits) -> Expectation:
    size = _document_size(past)
    had = past.last_documents or 0
    if past.last_reason not in _EXHAUSTED:
        # A harvest that was cut short says only that there is at least so much.
        had = max(had, past.best_documents or 0)
    by_size = limits.max_bytes and max(limits.max_bytes // size, 1)
    most = min(filter(None, (limits.max_documents, by_size)), default=max(USUAL_DOCUMENTS, 3 * had))
    if past.last_reason in _EXHAUSTED:
        # However high the limit, a site that was taken whole seldom more than doubles.
        documents = had + min((most - had) // 10, max(had, FEW_DOCUMENTS))
    elif had:
        documents = had + (most - had) // 2
    else:
        documents = USUAL_DOCUMENTS
    documents = max(min(documents, most), 1)
    return Expectation(documents, min(documents * size, limits.max_bytes or documents * size))


def _document_size(past: Past) -> int:
    if not (past.best_documents and past.best_bytes):
        return USUAL_DOCUMENT_BYTES
    mean = max(past.best_bytes // past.best_documents, 1)
    return max(mean, USUAL_DOCUMENT_BYTES) if past.best_documents < FEW_DOCUMENTS else mean


def record_outcomes(session: Session, outcomes: Mapping[int, DomainOutcome]) -> None:
    """Keep a job's figures, by each domain's id, for later expectations. It can be repeated."""
    ids, at = sorted(outcomes), now()
    change = update(Domain).where(Domain.id == bindparam("key"))
    for batch in batches(ids):
        best = select(Domain.id, Domain.best_documents, Domain.best_bytes)
        rows = []
        for key, documents, size in session.execute(best.where(Domain.id.in_(batch)).order_by(Domain.id)):
            outcome = outcomes[key]
            if outcome.reason is StopReason.UNFINISHED and not outcome.documents:
                continue
            better = outcome.documents >= (documents or 0)
            rows.append(
                {
                    "key": key,
                    "last_harvested_at": at,
                    "last_reason": outcome.reason,
                    "last_documents": outcome.documents,
                    "last_bytes": outcome.bytes,
                    "best_documents": outcome.documents if better else documents,
                    "best_bytes": outcome.bytes if better else size,
                }
            )
        if rows:
            session.connection().execute(change, rows)
