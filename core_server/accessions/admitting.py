"""Making a harvest of an import's files, under a target, with the right by which they are held."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from core_server import text
from core_server.accessions.bringing import note_repeats
from core_server.accessions.finding import (
    Totals,
    accession_to_change,
    fault_lines,
    files_of,
    imported_before,
    proposed_seeds,
    target_called,
    totals_of,
)
from core_server.accessions.models import Accession, AccessionFile, AccessionState, Verdict
from core_server.audit.services import audit
from core_server.authorisations.lifecycle import REFUSED
from core_server.authorisations.models import Permission
from core_server.authorisations.services import linkable_permissions
from core_server.authority import Actor
from core_server.columns import now
from core_server.events.models import EventKind
from core_server.events.services import record_event
from core_server.harvests.freezing import described, exclusions_for
from core_server.harvests.lifecycle import State
from core_server.harvests.models import Attempt, Harvest, Reliance, Result, ResultState
from core_server.selection.targets import create_target
from core_server.targets.addresses import clean_seeds
from core_server.targets.details import hold_names
from core_server.targets.models import Target
from core_server.workflow.steps import add_step
from harvestry_common import wording
from harvestry_common.errors import Conflict, Invalid
from harvestry_common.profile import make_profile
from wsdl.accessions import IMPORT_REPORT
from wsdl.jobs import JobEnding, Phase

IMPORT = "import"
MOST_EARLIER = 500

# Today's site says nothing about an old capture, and nobody has asked for it to be visited.
_NOTHING_LIVE = {"auto_patch": False, "live_screenshots": False}


@dataclass(frozen=True, kw_only=True)
class Admission:
    target: str = ""
    """The name or number of one that exists. Without it, a new one is made."""
    name: str = ""
    """For the new one."""
    seeds: Sequence[str] | None = None
    """None for those that the files suggest."""
    basis: str = ""
    """Needed unless permissions in force cover every seed."""
    basis_if_needed: str = ""


def admit(session: Session, actor: Actor, accession_id: int, admission: Admission) -> Harvest:
    accession = accession_to_change(session, actor, accession_id)
    # Another import may hold the same files, and be confirmed at the same moment.
    hold_names(session, accession.agency_id)
    note_repeats(session, accession)
    files = files_of(session, accession, AccessionFile.seeds)
    totals = totals_of(files)
    _require_ready(accession, files, totals)
    seeds = clean_seeds(proposed_seeds(files) if admission.seeds is None else admission.seeds)
    target = _target_for(session, actor, accession, admission, seeds)
    harvest = Harvest(
        target=target,
        agency=target.agency,
        owner=target.owner,
        is_import=True,
        state=State.STOPPING,
        seeds=seeds,
        # For a repair that fetches something. The pages and packages do not pass them off as the crawl's.
        settings=make_profile(target.settings | _NOTHING_LIVE).model_dump(mode="json"),
        due_at=totals.first or now(),
    )
    session.add(harvest)
    session.flush()
    _settle_rights(session, harvest, admission)
    with session.no_autoflush:
        result = _add_result(actor, accession, harvest, totals)
    accession.state, accession.target, accession.harvest = AccessionState.IMPORTED, target, harvest
    audit(session, actor, "import", harvest, f"{result.provenance}.")
    audit(session, actor, "import", accession, f"Imported the files as harvest {harvest.id}.")
    _record_events(session, actor, result, files)
    add_step(session, result, IMPORT, by=actor.name)
    return harvest


def _require_ready(accession: Accession, files: Sequence[AccessionFile], totals: Totals) -> None:
    if accession.state is not AccessionState.CHECKED:
        raise Conflict("The files have not all been checked yet. Check them first.")
    if first := next((each for each in files if each.is_undecided), None):
        raise Conflict(
            f"{first.name} is {first.verdict}. Choose what to do with it"
            f"{f', and with {totals.undecided - 1:,} more' if totals.undecided > 1 else ''}."
        )
    if not totals.captures:
        raise Conflict("There is nothing to import: no file that is kept holds a capture of a web address.")


def _target_for(
    session: Session, actor: Actor, accession: Accession, admission: Admission, seeds: list[str]
) -> Target:
    if not admission.target.strip():
        if accession.agency_id != actor.agency_id:
            raise Invalid("Name a target of the agency for which the files were brought.", field="target")
        return create_target(session, actor, name=admission.name, seeds=seeds)
    if admission.name.strip():
        raise Invalid("Give an existing target or the name of a new one, but not both.", field="name")
    return target_called(session, actor, accession.agency_id, admission.target)


def _settle_rights(session: Session, harvest: Harvest, admission: Admission) -> None:
    """No permission is ever made for an import, as that would allow the live site to be crawled."""
    in_force: dict[Permission, list[str]] = {}
    uncovered = []
    for seed in harvest.seeds:
        covering = linkable_permissions(session, harvest.agency_id, seed)
        for each in covering:
            if each.in_force:
                in_force.setdefault(each, []).append(seed)
            elif each.status in REFUSED:
                harvest.hold = f"The permission “{each}”, which covers {seed}, was {each.status}."
        if not any(each.in_force for each in covering):
            uncovered.append(seed)
    basis = admission.basis or (admission.basis_if_needed if uncovered else "")
    harvest.right_to_hold = text.line(basis, field="basis", called="the right to hold the files", limit=1000)
    if uncovered and not harvest.right_to_hold:
        raise Invalid(
            f"No permission in force covers {uncovered[0]}. Say by what right the files are held, or record "
            "a permission first.",
            field="basis",
        )
    harvest.permissions = [described(each, seeds) for each, seeds in in_force.items()]
    harvest.exclusions = exclusions_for(session, harvest.agency_id, harvest.seeds, in_force)
    session.add_all(Reliance(permission_id=each.id, harvest_id=harvest.id) for each in in_force)


def _add_result(actor: Actor, accession: Accession, harvest: Harvest, totals: Totals) -> Result:
    today = harvest.agency.today
    provenance = (
        f"{wording.counted(totals.files, 'file')} imported by {actor.name} on {today.day} {today:%B %Y} "
        f"from {accession.origin.rstrip('.')}"
    )
    if harvest.right_to_hold:
        provenance += f". Right to hold: {harvest.right_to_hold.rstrip('.')}"
    left_out = totals.brought - totals.files
    result = Result(id=accession.result_id, number=1, provenance=provenance)
    attempt = Attempt(
        number=1,
        results=[result],
        closed=True,
        phase=Phase.DONE,
        ending=JobEnding.FINISHED,
        started_at=harvest.due_at,
        ended_at=totals.last or harvest.due_at,
        done=totals.captures,
        downloaded=totals.captures,
        captured=totals.captures,
        bytes=totals.size,
        explanation="It was imported"
        + (f", with {wording.counted(left_out, 'file')} left out." if left_out else "."),
    )
    if accession.adopted_id:
        attempt.ending = None
        attempt.explanation += " A restore of the database may have cut its crawl short."
    harvest.attempts.append(attempt)
    harvest.results.append(result)
    return result


def _record_events(session: Session, actor: Actor, result: Result, files: Sequence[AccessionFile]) -> None:
    told = f"{result.provenance}. {IMPORT_REPORT} gives each file's original name and SHA-256."
    record_event(session, result.id, EventKind.INGESTION, told, actor=actor.name)
    if sound := sum(each.is_kept and each.verdict is Verdict.SOUND for each in files):
        checked = f"The structure and digests of {wording.counted(sound, 'imported file')} were found sound."
        record_event(session, result.id, EventKind.VALIDATION, checked)
    for file in files:
        if file.verdict in (Verdict.DAMAGED, Verdict.REFUSED) and not file.same_as:
            fate = "It was kept as it is." if file.is_kept else "It was left out."
            message = " ".join([*fault_lines(file.name, file.faults[:3], file.fault_count), fate])
            record_event(session, result.id, EventKind.VALIDATION, message, succeeded=False, actor=actor.name)


def lenders_for(session: Session, accession: Accession) -> list[UUID]:
    """A file that is left out as a repeat still lends its originals, under whichever target it lies."""
    checksums = [each.sha256 for each in files_of(session, accession) if each.same_as]
    holders = set(imported_before(session, accession.agency_id, checksums).values())
    theirs = _lending(accession.result_id).where(
        Result.number == 1, Harvest.id.in_(sorted(holders)[-MOST_EARLIER:])
    )
    own = earlier_results(session, accession.target_id, accession.result_id)
    return list(dict.fromkeys([*own, *session.scalars(theirs)]))


def earlier_results(session: Session, target_id: int | None, besides: UUID) -> list[UUID]:
    """Those in which the originals of an import's revisits are looked for, newest first."""
    query = _lending(besides).where(Harvest.target_id == target_id).limit(MOST_EARLIER)
    return list(session.scalars(query)) if target_id else []


def _lending(besides: UUID) -> Select[UUID]:
    return (
        select(Result.id)
        .join(Result.harvest)
        .join(Harvest.target)
        .where(Harvest.agency_id == Target.agency_id)
        .where(Result.id != besides, ~Harvest.is_test, ~Harvest.purging)
        .where(Harvest.state.not_in((State.REJECTED, State.ABORTED)), Harvest.not_held())
        .where(Result.state.not_in((ResultState.COLLECTING, ResultState.EMPTY, ResultState.ABORTED)))
        .order_by(Harvest.due_at.desc(), Result.number)
    )


def import_ahead_of(session: Session, harvest: Harvest) -> int | None:
    """One of the same target that was confirmed before it, and whose files are not yet in place."""
    unsealed = select(Harvest.id).join(Harvest.results).where(Result.state == ResultState.COLLECTING)
    ahead = (Harvest.target_id == harvest.target_id, Harvest.is_import, Harvest.id < harvest.id)
    return session.scalar(unsealed.where(*ahead, Result.number == 1).limit(1))
