"""The templates, and the words and formats that they share."""

import hashlib
from datetime import UTC, date, datetime
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from core_server.authority import Privilege
from core_server.quality.judging import LABELS, amount
from harvestry_common import wording
from harvestry_common.left_out_rules import words_for
from webapp import log_words
from webapp.addresses import readable
from webapp.navigation import place_of, sections_for

STATIC = {each.name: each.read_bytes() for each in (files("webapp") / "static").iterdir()}
_STYLES = sorted(
    (files("webapp") / "styles").iterdir(), key=lambda each: (each.name != "base.css", each.name)
)
STATIC["harvestry.css"] = b"\n".join(each.read_bytes() for each in _STYLES)
STATIC_VERSION = hashlib.sha256(b"".join(STATIC[name] for name in sorted(STATIC))).hexdigest()[:10]


def _day(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


@pass_context
def _when(context: Context, time: datetime) -> Markup:
    """In the zone of the user's agency."""
    login = context["visit"].login
    local = time.astimezone(login.zone if login else UTC)
    return Markup('<time datetime="{0}" title="{0}">{1}, {2}</time>').format(
        local.isoformat(timespec="seconds"), _day(local), f"{local:%H:%M}"
    )


@pass_context
def _clock(context: Context, stamp: str) -> str:
    """The time of day in a line of the crawl log."""
    try:
        return f"{datetime.fromisoformat(stamp).astimezone(context['visit'].login.zone):%H:%M:%S}"
    except ValueError:
        return stamp


def _shown(value: object) -> str:
    """A value in an audit entry."""
    if isinstance(value, dict):
        value = [f"{name.replace('_', ' ')}: {_shown(each)}" for name, each in value.items()]
    if isinstance(value, list):
        value = "; ".join(map(_shown, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "(empty)" if value in (None, "") else str(value)


def step_title(name: str) -> str:
    """A built-in step in words. Any other keeps the name that its agency gave it, which robots ask for."""
    doer, _, plain = name.rpartition(":")
    return plain if doer else plain.replace("-", " ").replace("_", " ").capitalize()


TEMPLATES = Environment(
    loader=PackageLoader("webapp"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.globals.update(
    Privilege=Privilege,
    advice_labels=LABELS,
    sections_for=sections_for,
    place_of=place_of,
    static_version=STATIC_VERSION,
    words_for=words_for,
)
TEMPLATES.filters.update(
    status_in_words=log_words.status_in_words,
    notes_in_words=log_words.notes_in_words,
    last_hop_in_words=log_words.last_hop_in_words,
    amount=amount,
    readable=readable,
    size=wording.size,
    rate=wording.rate,
    duration=wording.duration,
    counted=wording.counted,
    number="{:,}".format,
    day=_day,
    label=lambda name: name.replace("_", " ").capitalize(),
    shown=_shown,
    step_title=step_title,
    when=_when,
    from_iso=datetime.fromisoformat,
    clock=_clock,
)
