"""Making a catalogue. It gets its name only once it is whole."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from types import MappingProxyType

from digital_asset_store.catalogue.captures import add_captures
from digital_asset_store.catalogue.layer import FORMAT, Layer, Totals
from digital_asset_store.catalogue.overlay import Overlay, Reservations
from digital_asset_store.catalogue.reading import Catalogue
from digital_asset_store.catalogue.urls import add_urls
from harvestry_common.sqlite_files import drafting
from harvestry_common.warc.reader import Progress
from wsdl.exploring import Selection


def build_catalogue(
    path: Path,
    archives: Sequence[Path],
    indexes: Mapping[str, Path] = MappingProxyType({}),
    progress: Progress | None = None,
    lenders: Iterable[Path] = (),
    logs: Sequence[Path] = (),
) -> Totals:
    """Catalogue the web URLs in `archives` and `logs`, replacing any catalogue at `path`.

    `indexes` maps an archive's base name to a ready CDXJ. Other archives, and those whose index is
    damaged, are read here. A damaged archive contributes its readable records. Of the catalogues in
    `lenders`, only the originals of these archives' revisits are noted, and they count as no captures.
    Of `logs`, those whose names end in `crawl.log` or `left-out.log` are read.
    """
    with _making(path) as (db, temporary):
        add_captures(db, path, archives, indexes, progress, lenders)
        add_urls(db, logs, None)
        return _finish(db, path, temporary, Overlay([]))


def build_derived_catalogue(
    path: Path,
    parent_catalogue: Path,
    prunes: Sequence[Selection],
    archives: Sequence[Path] = (),
    indexes: Mapping[str, Path] = MappingProxyType({}),
    logs: Sequence[Path] = (),
    lenders: Iterable[Path] = (),
    reservations: Reservations | None = None,
) -> Totals:
    """Catalogue what is left of the parent after `prunes`, with these files on top.

    Nothing of the parent is copied, so the catalogues of all its ancestors must stay.
    """
    with closing(Catalogue(parent_catalogue)) as parent, _making(path) as (db, temporary):
        overlay = Overlay(parent.layers, reservations)
        for selection in prunes:
            overlay.prune(selection)
        if prunes:
            overlay.follow_prunes()
        add_captures(db, path, archives, indexes, None, lenders)
        add_urls(db, logs, overlay.add)
        return _finish(db, path, temporary, overlay)


def _finish(db: sqlite3.Connection, path: Path, temporary: Path, overlay: Overlay) -> Totals:
    db.commit()
    with closing(Layer(temporary)) as own:
        return overlay.write(db, path, own)


@contextmanager
def _making(path: Path) -> Iterator[tuple[sqlite3.Connection, Path]]:
    no_space = (
        f"There is no room for the catalogue in {path.parent}, or for sorting it in the folder of "
        "temporary files. Free some space."
    )
    with (
        drafting(path, no_space) as draft,
        closing(sqlite3.connect(draft.resolve().as_uri(), uri=True)) as db,
    ):
        db.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA temp.journal_mode = OFF; "
            f"PRAGMA cache_size = -65536; PRAGMA user_version = {FORMAT};"
        )
        yield db, draft
        db.commit()
