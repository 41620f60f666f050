"""A profile's settings in curators' words: as form fields, and as a summary."""

from collections.abc import Mapping
from typing import Any

from wtforms import Form, RadioField, SelectField, StringField

from harvestry_common import wording
from harvestry_common.profile import Profile, make_profile
from webapp.forms import options

CHOICES = {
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
    "politeness": "Politeness",
    "robots": "robots.txt",
    "max_documents": "Document limit",
    "max_bytes": "Size limit",
    "max_time": "Time limit",
    "max_hops": "Link depth",
    "contact": "Contact address",
}


def _select(name: str, default: str) -> SelectField:
    return SelectField(LABELS[name], choices=options(CHOICES[name]), default=default, description=_help(name))


def _limit(name: str, default: str) -> StringField:
    return StringField(LABELS[name], default=default, description=f"{_help(name)} 0 means no limit.")


def _help(name: str) -> str:
    return Profile.model_fields[name].description or ""


_DEFAULT = Profile()


class ProfileForm(Form):
    scope = RadioField("What to collect", choices=options(CHOICES["scope"]), default=_DEFAULT.scope)
    offsite = _select("offsite", "yes" if _DEFAULT.offsite else "no")
    politeness = _select("politeness", _DEFAULT.politeness)
    robots = _select("robots", _DEFAULT.robots)
    max_documents = _limit("max_documents", f"{_DEFAULT.max_documents:,}")
    max_bytes = _limit("max_bytes", f"{_DEFAULT.max_bytes // 10**9} GB")
    max_time = _limit("max_time", f"{_DEFAULT.max_time // 86400} days")
    max_hops = _limit("max_hops", str(_DEFAULT.max_hops))
    contact = StringField(LABELS["contact"], description=_help("contact"))

    def profile(self) -> Profile:
        """A field left empty takes its default."""
        typed = {name: (self[name].data or "").strip() for name in LABELS}
        return make_profile({name: text for name, text in typed.items() if text})

    @property
    def settings_at_fault(self) -> bool:
        return any(self[name].errors for name in LABELS)


def describe_settings(settings: Mapping[str, Any]) -> dict[str, str]:
    profile = make_profile(settings)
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
        "politeness": profile.politeness.capitalize(),
        "robots": "Obeyed" if profile.robots == "obey" else "Ignored",
        **{name: text if getattr(profile, name) else "None" for name, text in limits.items()},
        "contact": profile.contact,
    }
    return {LABELS[name]: text for name, text in shown.items() if text}
