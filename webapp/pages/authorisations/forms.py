"""The forms for authorisations, permissions and authorising agents."""

from collections.abc import Sequence
from typing import Any, ClassVar

from sqlalchemy.orm import Session
from wtforms import BooleanField, EmailField, Form, RadioField, SelectField, StringField, TextAreaField
from wtforms.validators import InputRequired

from core_server.authorisations.delegation import delegate, delegates
from core_server.authorisations.lifecycle import UNDECIDED
from core_server.authorisations.models import AccessStatus, Permission, PermissionStatus, Scheme
from core_server.authorisations.services import Consent
from core_server.authority import Actor, Owned, Privilege
from webapp.forms import Day, RecordForm, options

NOBODY, ANYONE = -1, 0
PATTERN_HELP = (
    "example.org is that host, *.example.org adds all hosts under it, and example.org/folder is a part."
)
SCHEME_HELP = (
    "A: it is in the public domain. B: you may collect it, and tell the owner afterwards. "
    "C: the owner must agree first."
)
_DATES = ["starts_on", "ends_on", "requested_on", "granted_on"]
_ACCESS = [
    "scheme",
    "waives_robots",
    "access_status",
    "open_access_on",
    "available",
    "special_restrictions",
    "copyright_statement",
    "copyright_url",
]
_CONTACT = ["agent_contact", "agent_phone", "agent_fax", "agent_address"]
_FILING = ["file_reference", "quick_pick"]


def delegate_choices(session: Session, over: Owned) -> dict[int, str]:
    return {ANYONE: "Anyone who may confirm permissions"} | {
        each.id: str(each) for each in delegates(session, over)
    }


class ConsentFields(Form):
    """The least that records a permission, for forms that are mainly about something else."""

    granted_by = StringField("Granted by", description="The owner, the publisher, or the law that allows it.")
    evidence = TextAreaField("Evidence", description="Such as the date and sender of a letter, or its text.")
    ends_on = Day("Last day", description="If empty, the permission does not end.")
    scheme = SelectField(
        "Rights scheme",
        choices=options({each.value: each.label for each in Scheme}),
        default=Scheme.REQUIRED.value,
        description=SCHEME_HELP,
    )
    access_status = SelectField(
        "Who may see the harvests",
        choices=options({each.value: each.label for each in AccessStatus}),
        default=AccessStatus.OPEN.value,
    )

    def consent(self, patterns: Sequence[str] = ()) -> Consent:
        return Consent(
            granted_by=self.granted_by.data or "",
            evidence=self.evidence.data or "",
            patterns=patterns,
            ends_on=self.ends_on.data,
            scheme=Scheme(self.scheme.data),
            access_status=AccessStatus(self.access_status.data),
        )


class AgentForm(RecordForm):
    name = StringField("Name", [InputRequired()], description="The owner, the publisher, or the law.")
    description = TextAreaField("Description")
    contact = StringField("Contact", description="The person whom letters greet.")
    email = EmailField("Email")
    phone = StringField("Phone")
    fax = StringField("Fax")
    address = TextAreaField("Postal address", render_kw={"rows": 4})


class AuthorisationForm(RecordForm):
    title = StringField(
        "Title", description="The name of the site or the agreement, as letters should give it."
    )
    description = TextAreaField("Description")
    order_number = StringField("Order number")
    notes = TextAreaField("Notes")
    published = BooleanField("Published", description="The site counts as a publication.")


class PermissionForm(RecordForm):
    patterns = TextAreaField(
        "URL patterns", [InputRequired()], description=f"One to a line. {PATTERN_HELP}", render_kw={"rows": 3}
    )
    agent_name = StringField(
        "Authorising agent",
        [InputRequired()],
        description="The owner, the publisher, or the law. A name that is on record uses that record.",
        render_kw={"list": "agents", "autocomplete": "off"},
    )
    evidence = TextAreaField(
        "Response or evidence", description="What they answered, or the law that allows it."
    )
    starts_on = Day("First day")
    ends_on = Day("Last day", description="If empty, the permission does not end.")
    requested_on = Day("Requested on")
    granted_on = Day("Granted on")
    scheme = SelectField(
        "Rights scheme",
        choices=options({each: each.label for each in Scheme}),
        default=Scheme.REQUIRED.value,
        description=SCHEME_HELP,
    )
    waives_robots = BooleanField(
        "Covers what robots.txt excludes", description="The owner, or the law, lets you ignore robots.txt."
    )
    access_status = SelectField(
        "Access status",
        choices=options({each: each.label for each in AccessStatus}),
        default=AccessStatus.OPEN.value,
    )
    open_access_on = Day("Open access from", description="The day that any restriction on readers ends.")
    available = BooleanField(
        "Available", default=True, description="The copies may be made available to readers."
    )
    special_restrictions = TextAreaField("Special restrictions")
    copyright_statement = TextAreaField("Copyright statement")
    copyright_url = StringField("Copyright URL")
    file_reference = StringField(
        "File reference", description="Where your own records system keeps the papers."
    )
    quick_pick = StringField(
        "Quick pick name",
        description="With a short name, such as Legal deposit, it is offered wherever seeds are linked.",
        render_kw={"maxlength": 32},
    )

    sections: ClassVar = {
        "Permission": ["patterns", "agent_name", "evidence"],
        "Dates": _DATES,
        "Access and copyright": _ACCESS,
        "Filing and quick pick": _FILING,
    }

    def values(self) -> dict[str, Any]:
        values = super().values()
        return values | {"patterns": (values["patterns"] or "").split()} if "patterns" in values else values


class NewPermissionForm(PermissionForm):
    agent_email = EmailField("Their email", description="Needed only if you will ask them by email.")
    agent_contact = StringField("Contact", description="The person whom letters greet.")
    agent_phone = StringField("Phone")
    agent_fax = StringField("Fax")
    agent_address = TextAreaField("Postal address")
    status = RadioField("Status", default=PermissionStatus.PENDING.value)
    delegate = SelectField(
        "Delegate the asking to",
        coerce=int,
        default=NOBODY,
        description="It becomes a task in their in tray.",
    )

    unfolded = 1
    sections: ClassVar = {
        "Permission": ["patterns", "title", "agent_name", "agent_email", "status", "delegate", "evidence"],
        "Dates": _DATES,
        "The agent's other details": _CONTACT,
        "Access and copyright": _ACCESS,
        "Filing and quick pick": [*_FILING, "order_number", "description", "notes", "published"],
    }

    def offer(self, session: Session, actor: Actor, over: Owned) -> None:
        statuses = {
            "pending": "Pending: still to be asked for",
            "requested": "Requested: waiting for an answer",
        }
        if actor.may(Privilege.CONFIRM_PERMISSION, over):
            statuses["approved"] = "Approved: it has been given"
        self.status.choices = options(statuses)
        self.delegate.choices = options({NOBODY: "Nobody"} | delegate_choices(session, over))

    def hand_on(self, session: Session, actor: Actor, permission: Permission) -> None:
        if self.delegate.data != NOBODY and permission.status in UNDECIDED:
            delegate(session, actor, permission.id, self.delegate.data)


class NewAuthorisationForm(NewPermissionForm, AuthorisationForm):
    title = StringField(
        "Title", description="The name of the site or the agreement. If empty, its first pattern."
    )
