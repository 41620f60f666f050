"""Writing to authorising agents. Each letter is kept, and goes to the outbox in the same transaction."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID, uuid4

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server import text
from core_server.accounts.services import user_of
from core_server.audit import editing
from core_server.audit.services import audit
from core_server.authorisations.agents import fax_digits
from core_server.authorisations.lifecycle import LIFECYCLE, PermissionAction
from core_server.authorisations.models import AuthorisingAgent, Permission
from core_server.authorisations.services import get_permission, permissions_where
from core_server.authority import Actor, Privilege
from core_server.letters.models import Channel, Letter, LetterTemplate
from core_server.letters.placeholders import fill, values_for
from core_server.letters.templates import addresses_in
from core_server.mail.outbox import send_mail
from core_server.system.parameters import parameters
from harvestry_common.errors import Conflict, Invalid, NotFound

MOST_LETTERS = 500


@dataclass(frozen=True)
class Draft:
    permission: Permission
    destination: str
    subject: str
    body: str
    obstacle: str
    """Why it cannot go this way, if it cannot."""


def permissions_to_ask(session: Session, actor: Actor, permission_ids: Sequence[int]) -> Sequence[Permission]:
    actor.require(Privilege.SEND_LETTERS)
    if len(permission_ids) > MOST_LETTERS:
        raise Invalid(f"Write at most {MOST_LETTERS} letters at once. Narrow the list with its filters.")
    found = session.scalars(
        permissions_where(Permission.id.in_(permission_ids)).order_by(Permission.id)
    ).all()
    for permission in found:
        actor.require(Privilege.SEND_LETTERS, over=permission)
    if missing := set(permission_ids) - {each.id for each in found}:
        raise NotFound(f"There is no permission {min(missing)}.")
    if len({each.agency_id for each in found}) > 1:
        raise Invalid(
            "These permissions belong to several agencies, each with its own templates. Choose those of one."
        )
    return found


def _destination(agent: AuthorisingAgent, channel: Channel) -> tuple[str, str]:
    """Where it goes, and what stands in its way. A printed letter may be addressed by hand."""
    if channel is Channel.PRINT:
        return agent.address, ""
    where, called = (agent.email, "email address") if channel is Channel.EMAIL else (agent.fax, "fax number")
    return where, "" if where else f"{agent} has no {called}."


def _template(session: Session, agency_id: int, template_id: int, channel: Channel) -> LetterTemplate:
    template = session.get(LetterTemplate, template_id)
    if template is None or template.agency_id != agency_id:
        raise Invalid("Choose one of the agency's templates.", field="template")
    if not template.kind.suits(channel):
        raise Invalid(
            f"That template is for {template.kind.label.lower()}. Choose another, or another way to send it.",
            field="template",
        )
    if channel is Channel.FAX and not parameters(session).fax_address:
        raise Invalid(
            "No mail-to-fax address is set. An administrator can set one under Parameters.", field="channel"
        )
    return template


def draft_letters(
    session: Session, actor: Actor, permission_ids: Sequence[int], template_id: int, channel: Channel
) -> list[Draft]:
    permissions = permissions_to_ask(session, actor, permission_ids)
    if not permissions:
        raise Invalid("Select the permissions to ask for.")
    template = _template(session, permissions[0].agency_id, template_id, channel)
    user = user_of(session, actor)
    drafts = []
    for permission in permissions:
        values = values_for(permission, user)
        destination, obstacle = _destination(permission.authorising_agent, channel)
        subject = " ".join(fill(template.subject, values).split())
        drafts.append(Draft(permission, destination, subject, fill(template.body, values), obstacle))
    return drafts


def write_letters(
    session: Session,
    actor: Actor,
    permission_ids: Sequence[int],
    template_id: int,
    channel: Channel,
    *,
    batch: UUID | None = None,
) -> Sequence[Letter]:
    """Those with an obstacle are left out. A batch that is given twice, as by a double click, goes once."""
    drafts = draft_letters(session, actor, permission_ids, template_id, channel)
    for draft in drafts:
        get_permission(session, actor, draft.permission.id, Privilege.SEND_LETTERS, lock=True)
    batch = batch or uuid4()
    earlier = select(Letter).where(Letter.batch == batch, Letter.permission_id.in_(permission_ids))
    if written := session.scalars(earlier.order_by(Letter.id)).all():
        return written
    if all(each.obstacle for each in drafts):
        raise Conflict(
            f"{drafts[0].obstacle} Add it under Authorising agents, or send the letter another way."
        )
    template = _template(session, drafts[0].permission.agency_id, template_id, channel)
    return [_write(session, actor, each, template, channel, batch) for each in drafts if not each.obstacle]


def _write(
    session: Session, actor: Actor, draft: Draft, template: LetterTemplate, channel: Channel, batch: UUID
) -> Letter:
    permission = draft.permission
    letter = Letter(
        agency_id=permission.agency_id,
        permission=permission,
        batch=batch,
        channel=channel,
        template_name=template.name,
        addressee=permission.authorising_agent.name,
        contact=permission.authorising_agent.contact,
        destination=draft.destination,
        subject=draft.subject,
        body=draft.body,
        search_text=text.folded(f"{permission.authorising_agent} {draft.destination} {draft.subject}"),
        written_by=actor.name,
    )
    if channel is not Channel.PRINT:
        _post(session, actor, letter, template)
    session.add(letter)
    message = f"Wrote “{template}” to {letter.addressee}, by {channel}."
    request = LIFECYCLE[PermissionAction.REQUEST]
    # A reminder, or a letter of thanks, leaves the status as it is.
    if permission.status in request.sources:
        values = {"status": request.target, "requested_on": permission.authorisation.agency.today}
        editing.amend(session, actor, permission, values, message, action="write_letter")
    else:
        audit(session, actor, "write_letter", permission, message)
    return letter


def _post(session: Session, actor: Actor, letter: Letter, template: LetterTemplate) -> None:
    to = letter.destination
    if letter.channel is Channel.FAX:
        to = parameters(session).fax_address.replace("{number}", fax_digits(to))
    cc, bcc = addresses_in(template.cc), addresses_in(template.bcc)
    letter.copies_to = ", ".join([*cc, *bcc])
    letter.mail_uuid = send_mail(
        session,
        letter.agency_id,
        [to],
        letter.subject,
        letter.body,
        sender=template.sender,
        cc=cc,
        bcc=bcc,
        reply_to=template.reply_to or user_of(session, actor).email,
        writer_id=actor.user_id,
        writer_path="/letters",
    ).uuid
