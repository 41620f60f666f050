"""A library with one of every record, each carrying awkward text, for the tests that visit every page."""

import re
from importlib import import_module

import pytest

from webapp.open_routes import OPEN_ROUTES
from webapp.pages import ROUTES

GUARDED = [route for route in ROUTES if str(route) not in OPEN_ROUTES]
AWKWARD = "=Māori \"Q\" <img src=x id=planted> {{ 7*7 }} 'q'"
ORDER = [
    "people",
    "tray",
    "permissions",
    "targets",
    "schedules",
    "services",
    "harvests",
    "quality",
    "importing",
    "accessions",
    "domains",
    "reports",
    "bandwidth",
    "outside_archives",
    "restrictions",
    "agents",
    "status",
    "snapshots",
    "batch",
    "crawler_beans",
    "rights",
    "erasures",
    "arks",
    "copies",
    "collections",
    "workflows",
]


def _parts():
    return [import_module(f"tests.world.{name}") for name in ORDER]


def populate(library):
    for part in _parts():
        part.add(library, AWKWARD)


def address_of(route):
    """With 1 for each number, unless a part of the world says otherwise."""
    given = {name: value for part in _parts() for name, value in getattr(part, "ARGUMENTS", {}).items()}
    if route.path.startswith("/static/"):
        return "/static/harvestry.css"
    section = route.path.split("/")[1]

    def value(match):
        return str(given.get(f"{section}.{match[1]}", given.get(match[1], 1)))

    return re.sub(r"\{(\w+)(?::\w+)?\}", value, route.path)


def each(routes):
    return pytest.mark.parametrize("route", list(routes), ids=str)
