"""One's own details, preferences, password and privileges."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from wtforms import BooleanField, EmailField, Form, PasswordField, StringField, TextAreaField
from wtforms.validators import EqualTo, InputRequired

from core_server.accounts import passwords
from core_server.accounts.areas import AREAS, SCOPE_LABELS
from core_server.accounts.credentials import change_password
from core_server.accounts.services import user_of
from core_server.accounts.throttle import Throttled
from core_server.accounts.users import change_own_details
from webapp.forms import RecordForm, showing_errors, status_of
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

PREFERENCES = ("general_notifications", "notifications_by_email", "tasks_by_email")


class DetailsForm(RecordForm):
    full_name = StringField("Full name")
    email = EmailField("Email")
    phone = StringField("Phone")
    address = TextAreaField("Address", render_kw={"rows": 3})
    general_notifications = BooleanField(
        "Receive notifications", default=True, description="Such as news that a harvest has finished."
    )
    notifications_by_email = BooleanField("Also send notifications by email")
    tasks_by_email = BooleanField("Send new tasks by email")

    sections: ClassVar[Mapping[str, Sequence[str]]] = {
        "Details": ("full_name", "email", "phone", "address"),
        "Notifications": PREFERENCES,
    }


class PasswordForm(Form):
    current_password = PasswordField(
        "Current password", [InputRequired()], render_kw={"autocomplete": "current-password"}
    )
    new_password = PasswordField(
        "New password",
        [InputRequired()],
        description=f"{passwords.SHORTEST} characters or more. A few unrelated words do well.",
        render_kw={"autocomplete": "new-password"},
    )
    repeated = PasswordField(
        "New password again",
        [InputRequired(), EqualTo("new_password", "The two new passwords differ.")],
        render_kw={"autocomplete": "new-password"},
    )


@routes.form("/account")
def details(visit: Visit) -> Reply:
    with visit.reading() as session:
        form = DetailsForm(visit.submitted, obj=user_of(session, visit.actor))
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            change_own_details(session, visit.actor, revision=form.edited, **form.values())
            return Redirect("/account", "Your details are saved.")
    with visit.reading() as session:
        return visit.page(
            "people/account.html", status_of(form), user=user_of(session, visit.actor), form=form
        )


@routes.form("/account/password")
def password(visit: Visit) -> Reply:
    form = PasswordForm(visit.submitted)
    if visit.submitted and form.validate():
        current, new = form.current_password.data or "", form.new_password.data or ""
        try:
            with showing_errors(form):
                change_password(visit.core.database, visit.actor, current, new, keep_login=visit.logged_in.id)
                return Redirect("/", saying="Your password is changed, and your other logins have ended.")
        except Throttled as error:
            form.form_errors.append(str(error))
    with visit.reading() as session:
        return visit.page(
            "people/password.html", status_of(form), user=user_of(session, visit.actor), form=form
        )


@routes.get("/account/privileges")
def privileges(visit: Visit) -> Reply:
    with visit.reading() as session:
        user = user_of(session, visit.actor)
        return visit.page("people/own_privileges.html", user=user, areas=AREAS, scope_labels=SCOPE_LABELS)
