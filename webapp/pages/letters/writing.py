"""Writing to the authorising agents of one permission or many."""

from collections.abc import Sequence
from uuid import NAMESPACE_URL, uuid4, uuid5

from sqlalchemy.orm import Session
from wtforms import Form, HiddenField, RadioField, SelectField

from core_server.authorisations.models import Permission
from core_server.authorisations.services import list_permissions
from core_server.authority import Privilege
from core_server.letters.models import Channel
from core_server.letters.templates import templates_of
from core_server.letters.writing import MOST_LETTERS, Draft, draft_letters, permissions_to_ask, write_letters
from core_server.system.parameters import parameters
from harvestry_common.wording import counted
from webapp.forms import options, records, showing_errors, status_of
from webapp.pages.authorisations.listing import filter_of
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


class LetterForm(Form):
    nonce = HiddenField(default=lambda: uuid4().hex)
    template = SelectField("Template", coerce=int)
    channel = RadioField("Send it by")

    def offer(self, session: Session, permissions: Sequence[Permission]) -> None:
        templates = templates_of(session, permissions[0].agency_id)
        channels = {Channel.EMAIL: "Email", Channel.FAX: "Fax", Channel.PRINT: "Post: make a page to print"}
        if not parameters(session).fax_address:
            del channels[Channel.FAX]
        self.template.choices, self.channel.choices = records(templates), options(channels)
        if not self.channel.data:
            by_email = any(each.authorising_agent.email for each in permissions)
            self.channel.data = (Channel.EMAIL if by_email else Channel.PRINT).value
        if not self.template.data and self.channel.data in channels:
            suiting = [each for each in templates if each.kind.suits(Channel(self.channel.data))] or templates
            self.template.data = suiting[0].id if suiting else 0


def _chosen(visit: Visit, session: Session) -> list[int]:
    if visit.submitted:
        return visit.form.numbers("selected")
    if visit.query.get("scope") != "all":
        return visit.query.numbers("selected")
    return [
        each.id
        for each in list_permissions(session, visit.actor, filter_of(visit), size=MOST_LETTERS + 1).rows
    ]


@routes.form("/letters/new")
def write(visit: Visit) -> Reply:
    visit.actor.require(Privilege.SEND_LETTERS)
    form = LetterForm(visit.submitted)
    with visit.reading() as session:
        numbers = _chosen(visit, session)
        if permissions := permissions_to_ask(session, visit.actor, numbers):
            form.offer(session, permissions)
    usable = bool(permissions) and bool(form.template.choices) and (not visit.submitted or form.validate())
    if usable and "send" in visit.form:
        with showing_errors(form), visit.writing() as session:
            return _send(visit, session, form, numbers)
    drafts: list[Draft] = []
    with visit.reading() as session:
        if usable:
            with showing_errors(form):
                drafts = draft_letters(
                    session, visit.actor, numbers, form.template.data, Channel(form.channel.data)
                )
        return visit.page(
            "letters/write.html",
            status_of(form),
            form=form,
            numbers=numbers,
            drafts=drafts,
            has_mail=visit.core.settings.mail is not None,
        )


def _send(visit: Visit, session: Session, form: LetterForm, numbers: list[int]) -> Redirect:
    channel = Channel(form.channel.data)
    batch = uuid5(NAMESPACE_URL, repr((form.nonce.data or uuid4(), form.template.data, channel, numbers)))
    letters = write_letters(session, visit.actor, numbers, form.template.data, channel, batch=batch)
    if channel is Channel.PRINT:
        return Redirect(f"/letters/{letters[0].id}/print?all=1")
    saying = f"Put {counted(len(letters), 'letter')} in the outbox."
    if left_out := len(numbers) - len(letters):
        saying += f" {counted(left_out, 'permission')} got none, for want of an address."
    return Redirect(f"/letters/{letters[0].id}" if len(numbers) == 1 else "/letters", saying)
