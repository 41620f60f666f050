"""The forms of the do-not-harvest, slow-down and trap lists."""

from datetime import date, datetime
from typing import Any

from wtforms import BooleanField, FileField, StringField, TextAreaField
from wtforms.validators import InputRequired

from core_server.importing.sheets import MAX_BYTES
from core_server.restrictions.drafts import Terms, read_seconds
from core_server.restrictions.entries import MAX_ENTRIES
from core_server.restrictions.models import Entry, Kind
from harvestry_common import wording
from harvestry_common.restrictions import LONGEST_REST, SHORTEST_REST
from webapp.forms import Day, RecordForm
from webapp.visit import Visit

_AS_TYPED = {"spellcheck": "false", "autocapitalize": "none"}
_PATTERNS = {
    Kind.BAN: "example.org is that host, with or without www. *.example.org adds every host under it, and "
    "example.org/folder is only that folder or page.",
    Kind.SLOW_DOWN: "example.org is that host, with or without www. *.example.org adds every host under it.",
}
_FILES = {
    kind: "A list of sites, one to a line; or CSV, TSV or xlsx with the heading Site and, if you like, "
    f"{others}. Up to {MAX_ENTRIES:,} rows and {wording.size(MAX_BYTES)}."
    for kind, others in ((Kind.BAN, "Reason and Date"), (Kind.SLOW_DOWN, "Reason, Date and Seconds"))
}


class _TermsForm(RecordForm):
    seconds = StringField(
        "Seconds between requests",
        description=f"From {SHORTEST_REST} to {LONGEST_REST}. Requests are also made one at a time.",
        default="10",
        render_kw={"inputmode": "decimal"},
    )
    reason = StringField(
        "Reason", description="Such as who asked, and how. All agencies' curators and harvest logs show it."
    )
    dated = Day("Date", description="When the owner asked, or the decision was made.")

    def __init__(self, visit: Visit, kind: Kind, first: str, entry: Entry | None = None) -> None:
        self._today: date = datetime.now(visit.logged_in.zone).date()
        super().__init__(visit.submitted, obj=entry, dated=self._today)
        self.sections = {"": [first, "seconds", "reason", "dated"]}  # type: ignore[misc]
        self._kind = kind
        if kind is Kind.BAN:
            del self["seconds"]
        elif entry and not visit.submitted:
            self.seconds.data = f"{entry.seconds:g}"
        if first == "file":
            self[first].description = _FILES[kind]
        else:
            self[first].description = _PATTERNS[kind]
            self.reason.render_kw = {"required": True}

    def terms(self) -> Terms:
        seconds = read_seconds(self.seconds.data or "") if self._kind is Kind.SLOW_DOWN else 0
        return Terms(reason=self.reason.data or "", dated=self.dated.data or self._today, seconds=seconds)


class NewEntriesForm(_TermsForm):
    patterns = TextAreaField("Sites, one to a line", [InputRequired()], render_kw={"rows": 4, **_AS_TYPED})


class EntryForm(_TermsForm):
    pattern = StringField("Site", [InputRequired()], render_kw=_AS_TYPED)


class ImportForm(_TermsForm):
    file = FileField("File")


class TrapListForm(RecordForm):
    name = StringField("Name", [InputRequired()])
    description = TextAreaField(
        "Reason", description="What these traps are, or where the list is from.", render_kw={"rows": 2}
    )
    lines = TextAreaField(
        "Expressions",
        description=r"One regular expression to a line. It must match the whole URL, as .*/calendar/\d+.* "
        "does. A line that begins with # is a comment.",
        render_kw={"rows": 14, "class": "patterns", "wrap": "off", **_AS_TYPED},
    )
    file = FileField("Add those in a file", description="A text file, with one expression to a line.")
    active = BooleanField(
        "Switched on",
        default=True,
        description="It then binds all harvests. Untick it to try addresses against the list first.",
    )

    def details(self) -> dict[str, Any]:
        return {name: self[name].data or "" for name in ("name", "description", "lines")} | {
            "active": self.active.data
        }
