"""Setting some of a list's domains against those that an agency has, and adding what is new."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import bindparam, select, update
from sqlalchemy.orm import Session

from core_server.authority import Actor
from core_server.domain_lists.models import DomainImport
from core_server.domains.adding import ids_of, insert_domains
from core_server.domains.models import Domain
from core_server.domains.opt_outs import checked_opt_out, opt_out_each
from core_server.domains.seeds import MOST_SEEDS, usual_seeds
from core_server.paging import batches
from core_server.system.records import audit_each
from harvestry_common.wording import counted

Listed = Sequence[tuple[str, list[str], int]]
"""As `DomainList.domains` gives them."""


@dataclass
class Changes:
    new: dict[str, str | None] = field(default_factory=dict)
    """Their seeds, by name."""
    seeds: dict[int, str] = field(default_factory=dict)
    """For the domains that gain some: all that they are to have."""
    opting_out: list[int] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)


def compare(session: Session, agency_id: int, listed: Listed, *, opting_out: bool) -> Changes:
    """An import only adds. It takes away no seed, and never replaces or withdraws an opt-out."""
    query = select(Domain.name, Domain.id, Domain.seeds, Domain.opted_out_on).where(
        Domain.agency_id == agency_id, Domain.name.in_(bindparam("names", expanding=True))
    )
    known = {
        row[0]: row
        for batch in batches(listed)
        for row in session.connection().execute(query, {"names": [each[0] for each in batch]})
    }
    changes = Changes()
    for name, seeds, _ in listed:
        if name not in known:
            changes.new[name] = "\n".join(seeds) or None
            continue
        _, key, own, opted_out_on = known[name]
        if opting_out:
            changes.opting_out += [] if opted_out_on else [key]
        elif seeds:
            had = own.split("\n") if own else usual_seeds(name)
            if len(together := list(dict.fromkeys([*had, *seeds]))[:MOST_SEEDS]) > len(had):
                changes.seeds[key] = "\n".join(together)
    changes.counts.update(
        added=len(changes.new),
        already_there=len(known),
        duplicates=sum(each[2] for each in listed) - len(listed),
        given_seeds=len(changes.seeds),
        opted_out=len(changes.opting_out) + len(changes.new) if opting_out else 0,
    )
    return changes


def apply(session: Session, actor: Actor, record: DomainImport, changes: Changes) -> None:
    agency_id, source = record.agency_id, f"the list {record.file_name}"
    insert_domains(session, agency_id, changes.new, import_id=record.id)
    if changes.seeds:
        change = update(Domain).where(Domain.id == bindparam("key")).values(revision=Domain.revision + 1)
        session.connection().execute(
            change, [{"key": it, "seeds": changes.seeds[it]} for it in changes.seeds]
        )
        audit_each(
            session, actor, agency_id, "domains", list(changes.seeds), f"Added seeds from {source}.", {}
        )
    if record.opt_out_reason:
        ids = [*changes.opting_out, *ids_of(session, agency_id, changes.new).values()]
        values = checked_opt_out(session, actor, agency_id, record.opt_out_reason, record.opted_out_on)
        opt_out_each(session, actor, agency_id, ids, values, source)


def summary(counts: dict[str, int], *, opting_out: bool, done: bool) -> str:
    count = Counter(counts)
    if opting_out:
        before = count["added"] + count["already_there"] - count["opted_out"]
        first = f"{'Recorded' if done else 'Would record'} {counted(count['opted_out'], 'opt-out')}"
        parts = [first, f"{before:,} there already"]
    else:
        first = f"{'Added' if done else 'Would add'} {counted(count['added'], 'domain')}"
        parts = [first, f"{count['already_there']:,} there already"]
    if count["given_seeds"]:
        parts[-1] += f", with more seeds for {count['given_seeds']:,}"
    parts += [counted(count["duplicates"], "duplicate"), f"{counted(count['refused'], 'line')} refused"]
    return f"{'; '.join(parts)}."
