"""Cutting an agency's domains into jobs, and telling a job what to do with each of them.

Call `next_batch` with `after=0`, then with each batch's `last_id`, until it returns None. Store that
number with the batch's jobs, and planning can be interrupted anywhere.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from core_server.columns import now
from core_server.domains.expectations import Expectation, Limits, Past, expect
from core_server.domains.models import Configuration, Domain
from core_server.domains.seeds import seeds_of
from core_server.paging import batches
from harvestry_common.domain_jobs import DomainPlan

__all__ = [
    "Batch",
    "JobDraft",
    "LeftOut",
    "Limits",
    "PlannedDomain",
    "next_batch",
    "plans_for",
]

MOST_JOB_DOMAINS = 1000
MOST_JOB_DOCUMENTS = 8_000_000
BATCH_DOMAINS = 10_000
# A job lasts as long as its largest domain, so those that differ by both of these are kept apart.
WIDEST_GAP, WIDEST_RATIO = 2000, 100


class LeftOut(StrEnum):
    OPTED_OUT = "opted_out"
    ALIAS = "alias"


@dataclass
class JobDraft:
    profile_id: int | None
    """None for the snapshot's own."""
    domain_ids: list[int] = field(default_factory=list)
    expected_documents: int = 0
    expected_bytes: int = 0


@dataclass(frozen=True)
class Batch:
    jobs: list[JobDraft]
    left_out: dict[LeftOut, list[int]]
    """Each domain of the batch is either here or in one job."""
    last_id: int


def next_batch(
    session: Session,
    agency_id: int,
    limits: Limits,
    *,
    after: int = 0,
    among: Any = None,
    most_domains: int = MOST_JOB_DOMAINS,
    size: int = BATCH_DOMAINS,
) -> Batch | None:
    """About `size` domains with ids above `after`. `among` is a query for the only ids to consider.

    It only reads.
    """
    query = (
        select(
            Domain.id,
            Domain.opted_out_on,
            Domain.alias_until,
            Configuration.profile_id,
            Configuration.max_documents,
            Configuration.max_bytes,
            *(getattr(Domain, name) for name in Past._fields),
        )
        .outerjoin(Configuration, (Configuration.domain_id == Domain.id) & Configuration.is_default)
        .where(Domain.agency_id == agency_id, Domain.id > after)
        .order_by(Domain.id)
        # A whole number of jobs, so that like domains leave no small job over in each batch.
        .limit(max(size // most_domains, 1) * most_domains)
    )
    if among is not None:
        query = query.where(Domain.id.in_(among))
    rows = session.connection().execute(query).all()
    if not rows:
        return None

    @cache
    def expected(max_documents: int | None, max_bytes: int | None, *past: Any) -> Expectation:
        return expect(Past(*past), limits.within(Limits(max_documents or 0, max_bytes or 0)))

    at = now()
    left_out: dict[LeftOut, list[int]] = defaultdict(list)
    by_profile: dict[int | None, list[tuple[Expectation, int]]] = defaultdict(list)
    for row in map(tuple, rows):
        key, opted_out_on, alias_until, profile_id = row[:4]
        if opted_out_on:
            left_out[LeftOut.OPTED_OUT].append(key)
        elif alias_until and alias_until > at:
            left_out[LeftOut.ALIAS].append(key)
        else:
            by_profile[profile_id].append((expected(*row[4:]), key))
    jobs = [job for profile_id, each in by_profile.items() for job in _cut(profile_id, each, most_domains)]
    return Batch(jobs, dict(left_out), rows[-1][0])


def _cut(profile_id: int | None, domains: Iterable[tuple[Expectation, int]], most: int) -> Iterator[JobDraft]:
    job, largest = JobDraft(profile_id), 0
    for (documents, size), key in sorted(domains, key=lambda each: -each[0].documents):
        if job.domain_ids and (
            len(job.domain_ids) >= most
            or job.expected_documents + documents > MOST_JOB_DOCUMENTS
            or (largest - documents > WIDEST_GAP and largest > documents * WIDEST_RATIO)
        ):
            yield job
            job = JobDraft(profile_id)
        if not job.domain_ids:
            largest = documents
        job.domain_ids.append(key)
        job.expected_documents += documents
        job.expected_bytes += size
    yield job


@dataclass(frozen=True)
class PlannedDomain:
    domain_id: int
    plan: DomainPlan
    left_out: LeftOut | None
    """If it has opted out or become an alias since it was planned, and so must not be harvested."""


def plans_for(session: Session, domain_ids: Sequence[int], limits: Limits) -> list[PlannedDomain]:
    """As the domains stand now, in the order of their ids. Of two limits, the smaller applies."""
    ids = sorted(domain_ids)
    whole = selectinload(Domain.configurations).selectinload(Configuration.seed_lists)
    return [
        _planned(domain, limits)
        for batch in batches(ids)
        for domain in session.scalars(
            select(Domain).where(Domain.id.in_(batch)).options(whole).order_by(Domain.id)
        )
    ]


def _planned(domain: Domain, limits: Limits) -> PlannedDomain:
    configuration = domain.default_configuration
    own = Limits(configuration.max_documents, configuration.max_bytes) if configuration else Limits()
    applied = limits.within(own)
    plan = DomainPlan(
        name=domain.name,
        seeds=seeds_of(domain, configuration),
        max_documents=applied.max_documents,
        max_bytes=applied.max_bytes,
        traps=domain.traps.split("\n") if domain.traps else [],
    )
    return PlannedDomain(
        domain.id,
        plan,
        left_out=LeftOut.OPTED_OUT
        if domain.opted_out_on
        else LeftOut.ALIAS
        if domain.alias_is_live
        else None,
    )
