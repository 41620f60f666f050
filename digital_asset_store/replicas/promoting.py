"""Making a replica's folder, or an empty one, the primary. Run again after a break, it goes on."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID, uuid4

from digital_asset_store.intake import Intake
from digital_asset_store.jobs import Jobs
from digital_asset_store.pins import claim, pins_of
from digital_asset_store.purging import purge
from digital_asset_store.replicas.configured import SUPERSEDED, Replicas
from digital_asset_store.replicas.gathering import Gatherer
from digital_asset_store.replicas.labels import LABEL, PRIMARY_LABEL, read_label, write_label
from digital_asset_store.results import Result, open_store
from digital_asset_store.settings import StoreSettings
from digital_asset_store.volumes import open_volumes, refuse_empty_mount_point
from harvestry_common.errors import BadSetting, Conflict, Malformed, Unavailable
from harvestry_common.files import lock, make_folder, sync_folder, write_durably
from wsdl.replicating import Label, Standing

_UNFINISHED = "promoting"
RESTORING = "restoring"

Tracker = Callable[[list[UUID]], Iterable[UUID]]


@dataclass(frozen=True)
class Promotion:
    kept: int
    unsealed: int
    purged: int
    fetched: int
    faults: list[str]


def is_replica(settings: StoreSettings) -> bool:
    """The folder decides, so that the settings of a promoted store need no change."""
    folder = settings.folder
    _refuse_half_restored(folder)
    if (folder / _UNFINISHED).exists():
        cut_short = f"The promotion of {folder} was cut short. Run `harvestry replicas promote` again."
        raise Conflict((folder / _UNFINISHED).read_text() or cut_short)
    if (folder / "store.json").exists():
        return False
    if (folder / LABEL).exists() and not settings.replica_secret:
        raise Conflict(
            f"{folder} is a replica's folder. Set replica_secret to run it as one, or make it the primary "
            "with `harvestry replicas promote`."
        )
    return settings.replica_secret is not None


def _refuse_half_restored(folder: Path) -> None:
    if (folder / RESTORING).exists():
        raise Conflict(f"The restore of {folder} has not ended. If it was cut short, run it again.")


def await_promotion(folder: Path) -> None:
    why = (
        "This store was restored from a backup, and its replicas may be newer. Run `harvestry replicas "
        "promote` with its settings. For a trial, first take the replicas out of them."
    )
    write_durably(folder / _UNFINISHED, why.encode())


def promote(settings: StoreSettings, track: Tracker = iter) -> Promotion:
    folder, replicas = settings.folder, Replicas.of(settings)
    _refuse_half_restored(folder)
    if settings.checksums_only or (folder / "checksums").exists():
        raise Conflict("This replica keeps only checksums. Promote one that holds the files.")
    try:
        refuse_empty_mount_point(folder, settings.volumes)
    except BadSetting as error:
        raise BadSetting(
            f"{error} If the old primary's folder is lost, give each of its volumes an empty folder in the "
            "settings, and promote again. Keep their files until the promotion has named no fault."
        ) from None
    make_folder(folder)
    with lock(folder / "store.lock", f"A store is using {folder}. Stop it, and then promote it."):
        label = _next_label(replicas)
        write_durably(folder / _UNFINISHED, b"")
        write_label(folder / PRIMARY_LABEL, label)
        for name in (LABEL, SUPERSEDED):
            (folder / name).unlink(missing_ok=True)
        shutil.rmtree(folder / "arriving", ignore_errors=True)
        open_store(folder)
        open_volumes(folder, settings.volumes)
        # From here on the old primary can change no replica, so what is listed next is final.
        gatherer = Gatherer([replicas.reach(name) for name in replicas.by_name], settings.min_free)
        promotion = _make_whole(folder, gatherer, track)
        (folder / _UNFINISHED).unlink()
        sync_folder(folder)
    return promotion


def _next_label(replicas: Replicas) -> Label:
    folder = replicas.store
    own = read_label(folder / PRIMARY_LABEL) or read_label(folder / LABEL)
    if own is None and any(_results_in(folder)):
        raise Conflict(f"{folder} has results of its own, and is no replica. Promote into an empty folder.")
    if own and not own.serial and not any(_results_in(folder)):
        # A store that was started on the empty folder has made up a label of its own.
        own = None
    labels = [own] if own else []
    for name, replica in replicas.by_name.items():
        with _needing(name):
            label = replica.label()
        if label is None:
            raise Conflict(
                f"The replica {name} is empty. If its disk is not mounted, mount it: it may hold what the "
                "others lack. If it is new, add it to the settings after the promotion."
            )
        if not label.serial:
            raise Conflict(f"The replica {name} is a primary. Take it out of the settings, or empty it.")
        labels.append(label)
    if not labels:
        raise Conflict(
            f"There is nothing to promote: {folder} is not a replica's folder, and the settings name no "
            "replica that holds results. Check the setting folder."
        )
    if len({each.holdings for each in labels}) > 1:
        raise Conflict("The folder and the replicas do not all hold the same store's results. Check each.")
    return Label(labels[0].holdings, uuid4(), max(each.term for each in labels) + 1)


@contextmanager
def _needing(name: str) -> Iterator[None]:
    try:
        yield
    except Unavailable as error:
        raise Unavailable(
            f"{error} The replica {name} may hold what the others lack. Bring it back, or take it out of "
            "the settings to go on without it."
        ) from None


def _make_whole(folder: Path, gatherer: Gatherer, track: Tracker) -> Promotion:
    known = set(_results_in(folder))
    purged = {each for each in known if Result(folder, each).purged}
    for replica in gatherer.replicas:
        for listed in replica.results():
            known.add(listed.result)
            if listed.standing is not Standing.KEPT:
                purged.add(listed.result)

    claimants: dict[UUID, list[UUID]] = defaultdict(list)
    ancestors: set[UUID] = set()
    unsealed = 0
    for each in track(sorted(known - purged)):
        gatherer.gather(result := Result(folder, each))
        unsealed += not result.sealed
        with suppress(Malformed):
            if result.sealed:
                ancestors.update(result.manifest().ancestors)
            for lender in {*(result.manifest().needs if result.sealed else ()), *(pins_of(result) or ())}:
                claimants[lender].append(each)

    for each in purged:
        Result(folder, each).purge_marker.touch()
    sync_folder(folder / "results")
    for each in purged & claimants.keys():
        parts = ("",) if each in ancestors else ("warcs/", "indexes/")
        gatherer.gather(Result(folder, each), lambda name: name.startswith(parts))  # noqa: B023
    for lender, dependants in claimants.items():
        if not Result(folder, lender).sealed:
            gatherer.faults.append(f"No replica has the result {lender}, which {dependants[0]} needs.")
        for each in dependants:
            claim(Result(folder, each), [lender])
    # Only now that every claim is in place.
    intake = Intake(folder, 0)
    with closing(Jobs(folder)) as jobs:
        for each in purged:
            if (result := Result(folder, each)).folder.exists():
                purge(result, intake, jobs, remember=False)
    return Promotion(len(known - purged) - unsealed, unsealed, len(purged), gatherer.fetched, gatherer.faults)


def _results_in(folder: Path) -> Iterator[UUID]:
    for path in (folder / "results").glob("*"):
        with suppress(ValueError):
            yield UUID(path.name.removesuffix(".purged"))
