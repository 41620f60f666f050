"""The outbox: every message, how it fared, and a test message."""

from wtforms import EmailField, Form
from wtforms.validators import InputRequired

from core_server.accounts.services import user_of
from core_server.authority import Privilege
from core_server.mail import services
from core_server.mail.outbox import standing_of
from core_server.mail.robots import NO_SERVER
from core_server.system.records import changes_to
from harvestry_common.wording import counted
from webapp.forms import form_page, showing_errors
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


class TestMessageForm(Form):
    to = EmailField("Send it to", [InputRequired()])


@routes.get("/outbox")
def outbox(visit: Visit) -> Reply:
    query = visit.query
    with visit.reading() as session:
        page = services.list_mail(
            session, visit.actor, query.words("status"), query.words("q"), query.number("page")
        )
        return visit.page(
            "outbox/list.html",
            page=page,
            standings=standing_of(session, page.rows),
            statuses={"": "Any"} | {name: name.capitalize() for name in services.STATUSES},
            any_failed=session.scalar(services.mails_that_are("failed").limit(1)),
            server=visit.core.settings.mail,
            no_server=NO_SERVER,
        )


@routes.get("/outbox/{mail_id:int}")
def message(visit: Visit, mail_id: int) -> Reply:
    with visit.reading() as session:
        mail = services.get_mail(session, visit.actor, mail_id)
        standing = standing_of(session, [mail])[mail.id]
        may_read = visit.actor.may(Privilege.VIEW_RECORDS, mail)
        return visit.page(
            "outbox/mail.html",
            mail=mail,
            standing=standing,
            no_server=NO_SERVER,
            content=services.content_of(mail) if may_read else None,
            history=changes_to(session, mail),
            live=standing.status == "waiting",
        )


@routes.form("/outbox/test")
def test_message(visit: Visit) -> Reply:
    visit.actor.require_everywhere(Privilege.CONFIGURE_PARAMETERS)
    with visit.reading() as session:
        form = TestMessageForm(visit.submitted, to=user_of(session, visit.actor).email)
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            mail = services.send_test(session, visit.actor, form.to.data or "", visit.core.settings.url)
            return Redirect(f"/outbox/{mail.id}")
    lead = "It goes through the outbox like any other, and the next page shows how it fares."
    return form_page(visit, form, "Send a test message", [("Outbox", "/outbox")], button="Send", lead=lead)


@routes.post("/outbox/retry")
def retry_all(visit: Visit) -> Reply:
    with visit.writing() as session:
        count = services.retry_failed(session, visit.actor)
    return Redirect("/outbox", f"{counted(count, 'message')} will be tried again.")


@routes.post("/outbox/{mail_id:int}/retry")
def retry(visit: Visit, mail_id: int) -> Reply:
    with visit.writing() as session:
        services.retry_mail(session, visit.actor, mail_id)
    return Redirect(f"/outbox/{mail_id}")


@routes.post("/outbox/{mail_id:int}/cancel")
def cancel(visit: Visit, mail_id: int) -> Reply:
    with visit.writing() as session:
        services.cancel_mail(session, visit.actor, mail_id)
    return Redirect("/outbox", "The message is cancelled.")
