"""A profile's settings in curators' words: as form fields, and as a summary."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from sqlalchemy import select
from sqlalchemy.orm import Session, object_session
from wtforms import Form, RadioField, SelectField, StringField, TextAreaField

from core_server.agents.models import Agent
from core_server.targets.models import Target
from harvestry_common import wording
from harvestry_common.errors import BadSetting
from harvestry_common.plugins import plugin_names
from harvestry_common.profile import LIST_SETTINGS, Profile, make_profile
from webapp.forms import RecordForm, options
from webapp.visit import Fields

CHOICES = {
    "harvester": {name: name.capitalize() for name in plugin_names("harvestry.harvesters")}
    | {"builtin": "Built-in crawler"},
    "scope": {
        "page": "Only the pages that I list",
        "folder": "Everything in or under their folders",
        "host": "The whole of their hosts",
    },
    "offsite": {"yes": "Fetch them", "no": "Never leave the seeds' hosts"},
    "politeness": {
        "polite": "Polite: long pauses, for small servers",
        "medium": "Medium: short pauses",
        "aggressive": "Aggressive: hardly a pause",
        "none": "None: only for your own servers",
    },
    "robots": {"obey": "Obey it", "ignore": "Ignore it, as the permission allows"},
}
LABELS = {
    "scope": "Scope",
    "offsite": "Embedded files on other hosts",
    "exclude": "Addresses to exclude",
    "include": "Addresses to include",
    "politeness": "Politeness",
    "robots": "robots.txt",
    "max_documents": "Document limit",
    "max_bytes": "Size limit",
    "max_time": "Time limit",
    "max_hops": "Link depth",
    "contact": "Contact address",
    "harvester": "Harvester",
}
SECTIONS = {
    "Scope and exclusions": ["scope", "offsite", "exclude", "include"],
    "Limits": ["max_documents", "max_bytes", "max_time", "max_hops"],
    "How to crawl": ["politeness", "robots", "contact", "harvester"],
}

_UNITS = {
    "max_bytes": {"TB": 10**12, "GB": 10**9, "GiB": 2**30, "MB": 10**6, "MiB": 2**20, "kB": 1000, "byte": 1},
    "max_time": {"day": 86400, "hour": 3600, "minute": 60, "second": 1},
}


def as_typed(settings: Mapping[str, Any]) -> dict[str, str]:
    """Each setting as its field shows it, which reads back as exactly the same value."""
    return {name: _as_typed(name, value) for name, value in settings.items()}


def _as_typed(name: str, value: Any) -> str:
    if name in LIST_SETTINGS:
        return "\n".join(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if name in _UNITS and value:
        unit, size = next(each for each in _UNITS[name].items() if value % each[1] == 0)
        return wording.counted(value // size, unit) if unit.islower() else f"{value // size:,} {unit}"
    return f"{value:,}" if isinstance(value, int) else str(value)


_DEFAULTS = as_typed(Profile().model_dump(mode="json"))


def _help(name: str) -> str:
    return Profile.model_fields[name].description or ""


def _select(name: str) -> SelectField:
    return SelectField(
        LABELS[name], choices=options(CHOICES[name]), default=_DEFAULTS[name], description=_help(name)
    )


def _limit(name: str) -> StringField:
    return StringField(LABELS[name], default=_DEFAULTS[name], description=f"{_help(name)} 0 means no limit.")


def _patterns(name: str) -> TextAreaField:
    look = {"rows": 3, "spellcheck": "false", "class": "patterns"}
    return TextAreaField(LABELS[name], description=f"{_help(name)} One to a line.", render_kw=look)


class ProfileForm(Form):
    scope: SelectField = RadioField(
        "What to collect", choices=options(CHOICES["scope"]), default=_DEFAULTS["scope"]
    )
    offsite = _select("offsite")
    exclude = _patterns("exclude")
    include = _patterns("include")
    politeness = _select("politeness")
    robots = _select("robots")
    max_documents = _limit("max_documents")
    max_bytes = _limit("max_bytes")
    max_time = _limit("max_time")
    max_hops = _limit("max_hops")
    contact = StringField(LABELS["contact"], description=_help("contact"))
    harvester = _select("harvester")

    def offer_harvesters(self, session: Session | None, *in_use: str) -> None:
        """An agent may have a harvester that is not installed beside the core."""
        of_agents = (
            [name for each in session.scalars(select(Agent)) for name in each.harvesters] if session else []
        )
        others = {name: name.capitalize() for name in (*of_agents, *in_use) if name}
        self.harvester.choices = options(others | CHOICES["harvester"])

    def validate(self, extra_validators: Any = None) -> bool:
        """Every bad setting is marked at once."""
        super().validate(extra_validators)
        for name, text in self._given().items():
            try:
                make_profile({name: text})
            except BadSetting as error:
                self[name].errors = [str(error).replace(f"The setting {name}", "This", 1)]
        return not self.errors

    def profile(self) -> Profile:
        """A field left empty takes its default."""
        return make_profile(self._given())

    def _given(self) -> dict[str, Any]:
        typed = {name: self[name].data or "" for name in LABELS if name in self}
        return {
            # A list keeps its empty lines, so that a refusal counts them as the user sees them.
            name: text if name in LIST_SETTINGS else text.strip()
            for name, text in typed.items()
            if text.strip()
        }

    @property
    def settings_at_fault(self) -> bool:
        return any(self[name].errors for name in LABELS if name in self)


class OverridesForm(RecordForm, ProfileForm):
    """A target's departures from its profile. A field left empty means the profile's setting."""

    scope = _select("scope")

    sections: ClassVar[Mapping[str, Sequence[str]]] = SECTIONS

    @classmethod
    def of(cls, submitted: Fields | None, target: Target) -> Self:
        form = cls(submitted, obj=target, data=dict.fromkeys(LABELS, "") | as_typed(target.overrides))
        form.offer_harvesters(object_session(target), target.overrides.get("harvester", ""))
        inherited = describe_settings(target.profile.settings)
        for name, label in LABELS.items():
            field, theirs = form[name], inherited.get(label, "None")
            if isinstance(field, SelectField):
                field.choices = [*options({"": f"As in the profile: {theirs}"}), *(field.choices or ())]  # type: ignore[assignment]
            elif name in LIST_SETTINGS:
                field.description = f"{field.description} If you give any, they replace the profile's."
                field.render_kw = {**field.render_kw, "placeholder": f"As in the profile: {theirs}"}
            else:
                field.render_kw = {"placeholder": f"As in the profile: {theirs}"}
        return form

    def overrides(self) -> dict[str, Any]:
        """Call it inside `showing_errors`: a refusal names its field."""
        given = self._given()
        return make_profile(given).model_dump(mode="json", include=set(given))


def describe_settings(settings: Mapping[str, Any]) -> dict[str, str]:
    profile = make_profile(settings)
    typed = as_typed(profile.model_dump(mode="json"))
    limits = {
        "max_documents": f"{profile.max_documents:,}",
        "max_bytes": wording.size(profile.max_bytes),
        "max_time": wording.duration(profile.max_time),
        "max_hops": wording.counted(profile.max_hops, "hop"),
    }
    shown = {
        "scope": {"page": "The seeds alone", "folder": "The seeds' folders", "host": "The seeds' hosts"}[
            profile.scope
        ],
        "offsite": "Fetched" if profile.offsite else "Left out",
        **{name: typed[name] for name in LIST_SETTINGS},
        "politeness": profile.politeness.capitalize(),
        "robots": "Obeyed" if profile.robots == "obey" else "Ignored",
        **{name: text if getattr(profile, name) else "None" for name, text in limits.items()},
        "contact": profile.contact,
        "harvester": CHOICES["harvester"].get(profile.harvester, profile.harvester.capitalize()),
    }
    return {LABELS[name]: text for name, text in shown.items() if text}
