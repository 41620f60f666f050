"""Each agency's letter templates."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload

from core_server import text
from core_server.accounts.models import Agency
from core_server.accounts.services import user_of
from core_server.audit import editing
from core_server.audit.services import audit
from core_server.authorisations.models import Authorisation, AuthorisingAgent, Permission
from core_server.authority import Actor, InAgency, Privilege, fetch_for
from core_server.database import fetch
from core_server.letters.models import LetterTemplate, TemplateKind
from core_server.letters.placeholders import check_placeholders, fill, values_for
from core_server.paging import Page, page_of
from harvestry_common.errors import Invalid

BODY_LENGTH = 20_000
STANDARD_NAME = "Request for permission"
STANDARD_SUBJECT = "May {agency_name} archive {site_name}?"
STANDARD_BODY = """\
Dear {contact_name},

{agency_name} collects websites of lasting value, so that they can still be read after they have changed or \
gone. We would like to include {site_name}:

{urls_plain}

We ask your permission to:

1. copy the public pages and files at these addresses, now and from time to time;
2. keep the copies, and convert them to other formats when that is needed to preserve them;
3. show them to our readers, clearly marked as archived copies.

You keep your copyright, and there is no cost to you. You may withdraw your permission at any time.

If you agree, please reply to say so. Tell us too if any part should be left out, or if the copies should be \
shown only on our premises or only after a certain date. If the decision is not yours, we would be grateful \
to know whom to ask.

Yours sincerely,

{user_name}
{user_email}
{user_phone}
{agency_name}
{agency_address}
{agency_url}"""


def add_standard_template(session: Session, agency_id: int) -> None:
    """So that a new agency can write its first letter at once."""
    if _named(session, agency_id, STANDARD_NAME) is None:
        session.add(
            LetterTemplate(
                agency_id=agency_id,
                name=STANDARD_NAME,
                description="Asks a site's owner for permission to collect, keep and show it.",
                subject=STANDARD_SUBJECT,
                body=STANDARD_BODY,
            )
        )


def templates_of(session: Session, agency_id: int) -> Sequence[LetterTemplate]:
    return session.scalars(
        select(LetterTemplate).where(LetterTemplate.agency_id == agency_id).order_by(LetterTemplate.id)
    ).all()


def _named(session: Session, agency_id: int, name: str) -> LetterTemplate | None:
    return next(
        (each for each in templates_of(session, agency_id) if text.folded(each.name) == text.folded(name)),
        None,
    )


def list_templates(session: Session, actor: Actor, page: int = 1) -> Page[LetterTemplate]:
    query = select(LetterTemplate).where(actor.sees(LetterTemplate, Privilege.MANAGE_TEMPLATES))
    query = query.options(joinedload(LetterTemplate.agency)).order_by(
        LetterTemplate.agency_id, LetterTemplate.name
    )
    return page_of(session, query, page)


def get_template(session: Session, actor: Actor, template_id: int, *, lock: bool = False) -> LetterTemplate:
    return fetch_for(session, actor, Privilege.MANAGE_TEMPLATES, LetterTemplate, template_id, lock=lock)


def addresses_in(listed: str) -> list[str]:
    return [each for each in re.split(r"[\s,;]+", listed) if each]


def _checked(values: Mapping[str, Any]) -> dict[str, Any]:
    """A template is always given whole."""
    short = {
        name: values.get(name, "")
        for name in ("name", "description", "subject", "sender", "reply_to", "cc", "bcc")
    }
    checked = editing.cleaned(LetterTemplate, short, ["name", "subject"])
    checked["kind"] = TemplateKind(values.get("kind", TemplateKind.ANY))
    checked["body"] = text.note(
        values.get("body") or "", field="body", called="the letter", required=True, limit=BODY_LENGTH
    )
    for name in ("subject", "body"):
        check_placeholders(checked[name], field=name)
    for name in ("sender", "reply_to"):
        checked[name] = checked[name] and text.mail_address(checked[name], field=name)
    for name in ("cc", "bcc"):
        for each in addresses_in(checked[name]):
            text.mail_address(each, field=name)
    return checked


def _refuse_namesake(
    session: Session, agency_id: int, name: str, template: LetterTemplate | None = None
) -> None:
    if _named(session, agency_id, name) not in (None, template):
        raise Invalid("The agency has a template of that name already. Give another.", field="name")


def create_template(
    session: Session, actor: Actor, agency_id: int, values: Mapping[str, Any]
) -> LetterTemplate:
    actor.require(Privilege.MANAGE_TEMPLATES, over=InAgency(agency_id))
    values = _checked(values)
    _refuse_namesake(session, agency_id, values["name"])
    template = LetterTemplate(agency=fetch(session, Agency, agency_id), **values)
    session.add(template)
    audit(
        session,
        actor,
        "create",
        template,
        "Made the template.",
        {name: (None, value) for name, value in values.items() if value},
    )
    return template


def change_template(
    session: Session,
    actor: Actor,
    template_id: int,
    values: Mapping[str, Any],
    *,
    revision: int | None = None,
) -> None:
    template = get_template(session, actor, template_id, lock=True)
    values = _checked(values)
    _refuse_namesake(session, template.agency_id, values["name"], template)
    values["wording"] = values.pop("body")
    editing.amend(session, actor, template, values, "Changed the template.", revision=revision)


def delete_template(session: Session, actor: Actor, template_id: int) -> None:
    template = get_template(session, actor, template_id, lock=True)
    editing.delete(session, actor, template, f"Deleted the template {template}.")


def preview_template(
    session: Session, actor: Actor, agency_id: int, values: Mapping[str, Any]
) -> tuple[str, str]:
    """Its subject and body, filled in for a made-up publisher."""
    actor.require(Privilege.MANAGE_TEMPLATES, over=InAgency(agency_id))
    values = _checked(values)
    sample = Permission(
        authorisation=Authorisation(title="Example website", agency=fetch(session, Agency, agency_id)),
        authorising_agent=AuthorisingAgent(
            name="Example Publishing", address="1 Example Street\nExample Town"
        ),
        url_patterns=["example.org", "*.example.net/news"],
        file_reference="EX/1",
    )
    filling = values_for(sample, user_of(session, actor))
    return " ".join(fill(values["subject"], filling).split()), fill(values["body"], filling)
