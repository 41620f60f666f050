"""What `harvestry import` asks of the core. It acts as the administrator, through the service functions."""

import hashlib
import socket
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import UUID

from sqlalchemy.orm import Session

from core_server.accessions import bringing, finding
from core_server.accessions.admitting import Admission, admit
from core_server.accessions.bringing import Offered
from core_server.accessions.models import UNFINISHED, AccessionFile, AccessionState, Verdict
from core_server.authority import Actor
from core_server.core import Core
from core_server.harvests.control import retry_step
from core_server.harvests.lifecycle import State
from core_server.harvests.models import Harvest
from core_server.scheduling.situation import situation_of
from core_server.targets.details import claim_name
from core_server.targets.models import Target
from core_server.workflow.models import StepStatus
from harvestry.cli.importing import Damaged
from harvestry.commands.as_admin import active_administrator
from harvestry.commands.import_files import Found
from harvestry.commands.import_outcome import Outcome
from harvestry.commands.meter import Meter
from harvestry_common.errors import ChecksumMismatch, HarvestryError, Unavailable
from harvestry_common.files import BLOCK, blocks_of
from harvestry_common.wording import counted
from wsdl.mtom import Attachment

PIECE_BYTES = 64 * 2**20
PATIENCE_SECONDS = 20
ASSERTED = "Asserted by the operator on the command line"


@dataclass(frozen=True)
class Request:
    paths: Sequence[Path]
    target: str = ""
    name: str = ""
    seeds: Sequence[str] | None = None
    origin: str = ""
    basis: str = ""
    damaged: Damaged = Damaged.STOP
    adopts: UUID | None = None

    @property
    def places(self) -> list[str]:
        return sorted(bringing.shown_name(str(each.resolve())) for each in self.paths)

    @property
    def key(self) -> str:
        return hashlib.sha256("\n".join(self.places).encode()).hexdigest()


class Interrupted(Exception):
    pass


def named_target(session: Session, actor: Actor, request: Request) -> Target | None:
    assert actor.agency_id
    return finding.target_called(session, actor, actor.agency_id, request.target) if request.target else None


def with_earlier_target(session: Session, actor: Actor, request: Request) -> Request:
    """What is new in a folder goes to the target that the same command chose before."""
    earlier = finding.latest_with_key(session, actor, request.key, imported=True)
    if request.target or not (earlier and earlier.target and request.name in ("", earlier.target.name)):
        return request
    return replace(request, target=earlier.target.name, name="")


def refusal_for_undecided(files: Sequence[AccessionFile]) -> HarvestryError | None:
    if not (undecided := [each for each in files if each.is_undecided]):
        return None
    return HarvestryError(
        f"Nothing is imported, as something is wrong with {counted(len(undecided), 'file')}. Run this again "
        "with --damaged keep, to keep what can be read, or with --damaged leave-out."
    )


class Importer:
    def __init__(
        self, core: Core, request: Request, outcome: Outcome, meter: Meter, wait: Callable[[float], None]
    ) -> None:
        self._core, self._database, self._request = core, core.database, request
        self._outcome, self._meter, self._wait = outcome, meter, wait
        with core.database.reading() as session:
            self._actor = active_administrator(session)
        self._said, self._calm_at = "", time.monotonic()
        self._id, self._hold = 0, ""
        self._repeats: list[AccessionFile] = []

    def run(self, found: Sequence[Found]) -> str:
        if self._take_up():
            # An earlier run made the harvest, but did not see it through.
            self._follow_harvest()
        with self._database.reading() as session:
            self._request = with_earlier_target(session, self._actor, self._request)
            named_target(session, self._actor, self._request)
        offers = self._hashed(found)
        if held := self._all_imported(offers):
            if self._outcome.harvest:
                return self._ending()
            self._outcome.files = held
            return "Nothing is new, so nothing is imported."
        self._begin()
        self._upload(offers)
        self._check()
        if not self._decide(offers):
            return "Nothing is new, so nothing is imported."
        self._follow_harvest()
        return self._ending()

    def _take_up(self) -> bool:
        with self._database.writing() as session:
            latest = finding.latest_with_key(session, self._actor, self._request.key)
            if not (latest and latest.harvest and latest.harvest.state is State.STOPPING):
                return False
            self._id = latest.id
            if step := situation_of(
                session, latest.harvest, self._core.settings.silence, despite_hold=True
            ).failed_step:
                retry_step(session, self._actor, latest.harvest.id, step.id)
        self._meter.say(f"Continuing harvest {latest.harvest_id}.")
        return True

    def _hashed(self, found: Sequence[Found]) -> dict[Offered, Path]:
        self._meter.stage("Reading the files", sum(each.size for each in found))
        offers = {}
        for file in found:
            digest = hashlib.sha256()
            for block in blocks_of(file.path, 0, file.size):
                digest.update(block)
                self._meter.advance(len(block))
                self._wait(0)
            offers[Offered(file.name, file.size, digest.hexdigest())] = file.path
        return offers

    def _all_imported(self, offers: dict[Offered, Path]) -> list[AccessionFile]:
        """Those that the target has already are taken out of `offers`, and are never sent."""
        assert self._actor.agency_id
        with self._database.reading() as session:
            before = finding.imported_before(session, self._actor.agency_id, [it.version for it in offers])
            if any(it.version not in before for it in offers):
                # What another target has is sent, as the new files' revisits may need it.
                target = named_target(session, self._actor, self._request)
                before = {
                    checksum: number
                    for checksum, number in before.items()
                    if session.get_one(Harvest, number).target is target
                }
        self._repeats = [
            AccessionFile(name=it.name, size=it.size, sha256=it.version, verdict=Verdict.SOUND, faults=[])
            for it in offers
            if it.version in before
        ]
        for row in self._repeats:
            row.captures = row.fault_count = 0
        finding.mark_repeats(self._repeats, before)
        for offered in [each for each in offers if each.version in before]:
            del offers[offered]
        return [] if offers else self._repeats

    def _begin(self) -> None:
        request, actor = self._request, self._actor
        with self._database.writing() as session:
            target, latest = (
                named_target(session, actor, request),
                finding.latest_with_key(session, actor, self._request.key),
            )
            if request.name and actor.agency_id:
                # Before hours of uploading, not after.
                claim_name(session, actor.agency_id, " ".join(request.name.split()), is_group=False)
            if latest and latest.state in UNFINISHED:
                self._id = latest.id
                bringing.redirect(session, actor, latest.id, request.origin, target.id if target else None)
                self._meter.say(f"Continuing import {latest.id}.")
                return
            more = f" and {len(request.places) - 1:,} more" if len(request.places) > 1 else ""
            origin = request.origin or f"{request.places[0]}{more} on {socket.gethostname()}"
            target_id = target.id if target else None
            self._id = bringing.begin_accession(
                session, actor, origin, target_id=target_id, key=request.key, adopts=request.adopts
            ).id

    def _upload(self, offers: dict[Offered, Path]) -> None:
        self._wait(0.001)
        self._meter.stage("Sending", sum(each.size for each in offers))
        before = 0
        for offered, path in offers.items():
            # An empty piece asks where a large file has got to.
            offset, length, whole = 0, PIECE_BYTES if offered.size <= 4 * BLOCK else 0, False
            while not whole:
                self._meter.show(f"Sending {offered.name}", before + offset)
                piece = Attachment.of_file(path, offset, min(length, offered.size - offset))
                try:
                    offset = bringing.send_piece(self._core, self._actor, self._id, offered, offset, piece)
                except Unavailable as reason:
                    self._tell_if_lasting(f"{reason} This waits, and tries again.")
                    self._wait(1)
                    continue
                length, whole, self._calm_at = PIECE_BYTES, offset == offered.size, time.monotonic()
                self._wait(0)
            before += offered.size

    def _check(self) -> None:
        with self._database.writing() as session:
            bringing.check_files(session, self._actor, self._id)
        self._meter.stage("Checking")
        while True:
            with self._database.reading() as session:
                accession = finding.get_accession(session, self._actor, self._id)
                step = finding.open_step(session, accession)
                if not (step and accession.state is AccessionState.CHECKING):
                    return
                if step.status is StepStatus.EXCEPTION:
                    raise HarvestryError(f"The check failed. {step.message} Run this again to retry.")
                self._show(step.message or "Waiting for the core.", step.status is StepStatus.WAITING)
            self._wait(0.2)

    def _decide(self, offers: dict[Offered, Path]) -> bool:
        request, actor, sent = self._request, self._actor, {each.key: each for each in offers}
        with self._database.writing() as session:
            accession = finding.accession_to_change(session, actor, self._id)
            files = finding.files_of(session, accession, AccessionFile.faults, AccessionFile.seeds)
            # An earlier run sent them, and they have been changed or removed since.
            gone = [each.number for each in files if each.key not in sent and each.wanted is not False]
            bringing.choose(session, actor, self._id, gone, keep=False)
            files = [each for each in files if each.key in sent]
            back = [each.number for each in files if each.verdict is Verdict.SOUND and each.wanted is False]
            bringing.choose(session, actor, self._id, back, keep=True)
            if altered := [each.name for each in files if each.sha256 != sent[each.key].version]:
                bringing.discard(session, actor, self._id)
            elif request.damaged is not Damaged.STOP:
                if request.damaged is Damaged.KEEP:
                    bringing.choose_for_undecided(session, actor, self._id, keep=True)
                bringing.choose_for_undecided(session, actor, self._id, keep=False)
            self._outcome.files = [*files, *self._repeats]
            self._outcome.seeds = finding.proposed_seeds(files)
            self._outcome.revisits, self._outcome.lone_revisits = accession.revisits, accession.lone_revisits
        if altered:
            raise ChecksumMismatch(f"{altered[0]} changed while it was being sent. Run this again.")
        if refusal := refusal_for_undecided(files):
            raise refusal
        with self._database.writing() as session:
            if any(each.same_as for each in self._outcome.files) and not any(each.is_kept for each in files):
                bringing.discard(session, actor, self._id, "Discarded the files, as none is new.")
                return False
            admission = Admission(
                target=request.target,
                name=request.name,
                seeds=request.seeds,
                basis=request.basis,
                basis_if_needed=ASSERTED,
            )
            admit(session, actor, self._id, admission)
        return True

    def _follow_harvest(self) -> None:
        self._meter.stage("Importing")
        while True:
            self._wait(0.2)
            with self._database.reading() as session:
                accession = finding.get_accession(session, self._actor, self._id)
                harvest = accession.harvest
                assert harvest
                situation = situation_of(session, harvest, self._core.settings.silence, despite_hold=True)
                if situation.failed_step:
                    raise HarvestryError(f"Harvest {harvest.id}: {situation.text} Run this again to retry.")
                if harvest.state is State.FAILED:
                    raise HarvestryError(f"Harvest {harvest.id} failed. {situation.text}")
                if harvest.state is not State.STOPPING:
                    outcome, self._hold = self._outcome, harvest.hold
                    outcome.harvest, outcome.result = harvest.id, str(accession.result_id)
                    outcome.target, outcome.seeds = harvest.target.name, harvest.seeds
                    outcome.revisits, outcome.lone_revisits = accession.revisits, accession.lone_revisits
                    outcome.files = outcome.files or finding.files_of(
                        session, accession, AccessionFile.faults
                    )
                    return
            self._show(situation.text, situation.trouble)

    def _ending(self) -> str:
        made = f"Harvest {self._outcome.harvest} of {self._outcome.target} is imported"
        return f"{made}, and held. {self._hold}" if self._hold else f"{made}. Review it in the pages."

    def _show(self, doing: str, held_up: bool) -> None:
        self._meter.show(doing)
        if held_up:
            self._tell_if_lasting(doing)
        else:
            self._calm_at = time.monotonic()

    def _tell_if_lasting(self, trouble: str) -> None:
        if trouble != self._said and time.monotonic() > self._calm_at + PATIENCE_SECONDS:
            self._meter.say(trouble)
            self._said, self._calm_at = trouble, time.monotonic()
