"""What one result holds and what it met: a SQLite file that can always be rebuilt from its WARCs and logs."""

from digital_asset_store.catalogue.building import build_catalogue, build_derived_catalogue
from digital_asset_store.catalogue.layer import FORMAT, PAGE_TYPES, Capture, Totals
from digital_asset_store.catalogue.reading import Catalogue

__all__ = [
    "FORMAT",
    "PAGE_TYPES",
    "Capture",
    "Catalogue",
    "Totals",
    "build_catalogue",
    "build_derived_catalogue",
]
