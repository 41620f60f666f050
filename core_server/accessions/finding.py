"""Reading imports: the list, one's files, and what they add up to."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import case, select
from sqlalchemy.orm import Session, undefer

from core_server.accessions.models import UNFINISHED, Accession, AccessionFile, AccessionState, Verdict
from core_server.authority import Actor, Privilege, fetch_for
from core_server.database import fetch
from core_server.harvests.lifecycle import State
from core_server.harvests.models import Harvest
from core_server.paging import Page, batches, page_of
from core_server.targets.finding import fetch_target
from core_server.targets.models import Target
from core_server.workflow.models import SETTLED, Step
from core_server.workflow.steps import steps_of
from harvestry_common.errors import Conflict, Invalid
from harvestry_common.urls import host_of, parse_seed

MOST_SEEDS_PROPOSED = 10
MOST_SEEDS_DECLARED = 100
_SHARE_OF_PAGES = 10
_GIVEN_UP = (State.REJECTED, State.FAILED)


@dataclass(frozen=True)
class Totals:
    """Of the files that would be kept, but for the last three."""

    files: int
    size: int
    captures: int
    first: datetime | None
    last: datetime | None
    brought: int
    undecided: int
    verdicts: Counter[Verdict]


def get_accession(session: Session, actor: Actor, accession_id: int) -> Accession:
    """Whoever may see its harvest may see where that came from."""
    actor.require(
        Privilege.IMPORT_HARVESTS if actor.may(Privilege.IMPORT_HARVESTS) else Privilege.VIEW_RECORDS
    )
    accession = fetch(session, Accession, accession_id)
    if not (accession.harvest and actor.may(Privilege.VIEW_RECORDS, over=accession.harvest)):
        actor.require(Privilege.IMPORT_HARVESTS, over=accession)
    return accession


def accession_to_change(session: Session, actor: Actor, accession_id: int) -> Accession:
    accession = fetch_for(session, actor, Privilege.IMPORT_HARVESTS, Accession, accession_id, lock=True)
    if accession.state not in UNFINISHED:
        raise Conflict(f"{accession} has been {accession.state} already. Begin another for more files.")
    return accession


def list_accessions(session: Session, actor: Actor, page: int) -> Page[Accession]:
    query = select(Accession).where(actor.sees(Accession, Privilege.IMPORT_HARVESTS))
    return page_of(session, query.order_by(Accession.id.desc()), page)


def accession_behind(session: Session, harvest: Harvest) -> Accession | None:
    query = select(Accession).where(Accession.harvest_id == harvest.id)
    return session.scalar(query) if harvest.is_import else None


def latest_with_key(session: Session, actor: Actor, key: str, *, imported: bool = False) -> Accession | None:
    query = select(Accession).where(Accession.key == key, actor.sees(Accession, Privilege.IMPORT_HARVESTS))
    if imported:
        query = query.join(Accession.harvest).where(Harvest.state.not_in(_GIVEN_UP))
    return session.scalar(query.order_by(Accession.id.desc()).limit(1))


def open_step(session: Session, accession: Accession) -> Step | None:
    return next((each for each in steps_of(session, [accession.uuid]) if each.status not in SETTLED), None)


def files_of(session: Session, accession: Accession, *details: Any) -> Sequence[AccessionFile]:
    query = select(AccessionFile).where(AccessionFile.accession_id == accession.id)
    return session.scalars(query.options(*map(undefer, details)).order_by(AccessionFile.number)).all()


def page_of_files(session: Session, accession: Accession, page: int) -> Page[AccessionFile]:
    """Those with something wrong come first."""
    query = select(AccessionFile).where(AccessionFile.accession_id == accession.id)
    plain = case((AccessionFile.verdict.in_((Verdict.SOUND, Verdict.UNCHECKED)), 1), else_=0)
    return page_of(session, query.options(undefer(AccessionFile.faults)).order_by(plain, "number"), page)


def totals_of(files: Sequence[AccessionFile]) -> Totals:
    kept = [each for each in files if each.is_kept]
    dates = [date for each in kept for date in (each.first_date, each.last_date) if date]
    return Totals(
        files=len(kept),
        size=sum(each.size for each in kept),
        captures=sum(each.captures for each in kept),
        first=_moment(min(dates)) if dates else None,
        last=_moment(max(dates)) if dates else None,
        brought=len(files),
        undecided=sum(each.is_undecided for each in files),
        verdicts=Counter(each.verdict for each in files),
    )


def _moment(timestamp: str) -> datetime:
    return datetime.strptime(timestamp, "%Y%m%d%H%M%S").replace(tzinfo=UTC)


def proposed_seeds(files: Iterable[AccessionFile]) -> list[str]:
    """Those that a WACZ declares, and the front page of each host that gave a fair share of the pages."""
    declared: dict[str, None] = {}
    pages, fronts = Counter[str](), dict[str, str]()
    for seed in (seed for file in files if file.is_kept or file.is_undecided for seed in file.seeds):
        with suppress(Invalid):
            url = parse_seed(seed["url"])
            if seed["declared"]:
                declared[url] = None
                continue
            pages[host := host_of(url)] += seed["pages"]
            fronts[host] = min(fronts.get(host, url), url, key=lambda each: len(each.partition("://")[2]))
    ranked = pages.most_common(MOST_SEEDS_PROPOSED)
    most = ranked[0][1] if ranked else 0
    found = [fronts[host] for host, count in ranked if count * _SHARE_OF_PAGES >= most]
    return list(dict.fromkeys([*list(declared)[:MOST_SEEDS_DECLARED], *found]))


def imported_before(session: Session, agency_id: int, checksums: Sequence[str]) -> dict[str, int]:
    """The harvest that holds each. One that was rejected or has failed holds nothing."""
    query = (
        select(AccessionFile, Harvest.id)
        .join(Accession, Accession.id == AccessionFile.accession_id)
        .join(Accession.harvest)
        .where(Accession.state == AccessionState.IMPORTED, Accession.agency_id + 0 == agency_id)
        .where(Harvest.state.not_in(_GIVEN_UP))
    )
    return {
        file.sha256: harvest
        for batch in batches(checksums)
        for file, harvest in session.execute(query.where(AccessionFile.sha256.in_(batch)))
        if file.is_kept
    }


def mark_repeats(files: Iterable[AccessionFile], before: Mapping[str, int]) -> None:
    places = {sha256: f"It was imported before, in harvest {number}." for sha256, number in before.items()}
    for file in files:
        file.same_as = places.get(file.sha256, "")
        if file.is_kept:
            places[file.sha256] = f"It is the same as {file.name}."


def target_called(session: Session, actor: Actor, agency_id: int, typed: str) -> Target:
    """By its name, or else its number."""
    typed = " ".join(typed.split())
    own = select(Target.id).where(Target.agency_id == agency_id, ~Target.is_group)
    found = session.scalar(own.where(Target.name == typed))
    if not found and typed.isdecimal() and len(typed) < 10:
        found = session.scalar(own.where(Target.id == int(typed)))
    if not found:
        raise Invalid(f"The agency has no target with the name or number “{typed[:200]}”.", field="target")
    return target_to_import_under(session, actor, found)


def target_to_import_under(session: Session, actor: Actor, target_id: int) -> Target:
    target = fetch_target(session, target_id)
    actor.require(Privilege.IMPORT_HARVESTS, over=target)
    if target.is_group:
        raise Invalid(f"“{target}” is a group. Import under one of its members.", field="target")
    return target


def fault_lines(name: str, faults: Iterable[Mapping[str, Any]], count: int) -> list[str]:
    lines = [
        f"{', '.join(filter(None, (name, each['inside'])))}, offset {each['offset']}: {each['message']}."
        for each in faults
    ]
    if count > len(lines):
        lines.append(f"{name} has {count - len(lines):,} more. `harvestry validate` lists them all.")
    return lines
