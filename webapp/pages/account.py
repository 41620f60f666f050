"""Logging in and out, and one's own password."""

import re
from http import HTTPStatus

from wtforms import Form, PasswordField, StringField
from wtforms.validators import EqualTo, InputRequired

from core_server.accounts import logins, passwords
from core_server.accounts.services import change_password
from harvestry_common.errors import NotAuthenticated
from webapp.cookies import LOGIN
from webapp.forms import showing_errors
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


class LoginForm(Form):
    username = StringField("Username", [InputRequired()])
    password = PasswordField("Password", [InputRequired()])


class PasswordForm(Form):
    current_password = PasswordField("Current password", [InputRequired()])
    new_password = PasswordField(
        "New password", [InputRequired()], description=f"{passwords.SHORTEST} characters or more."
    )
    repeated = PasswordField(
        "New password again", [InputRequired(), EqualTo("new_password", "The two new passwords differ.")]
    )


@routes.get("/login")
def login_form(visit: Visit) -> Reply:
    return visit.page("login.html", form=LoginForm())


@routes.post("/login")
def log_in(visit: Visit) -> Reply:
    form = LoginForm(visit.form)
    try:
        token = logins.log_in(visit.core.database, form.username.data or "", form.password.data or "")
    except NotAuthenticated as error:
        form.form_errors.append(str(error))
        return visit.page("login.html", HTTPStatus.FORBIDDEN, form=form)
    visit.cookies.set(LOGIN, token)
    wanted = visit.query.get("next", "")
    return Redirect(wanted if re.fullmatch(r"/[a-z][!-~]*", wanted) else "/")


@routes.post("/logout")
def log_out(visit: Visit) -> Reply:
    with visit.writing() as session:
        logins.log_out(session, visit.logged_in)
    visit.cookies.set(LOGIN, "")
    return Redirect("/login")


@routes.get("/account")
def password_form(visit: Visit) -> Reply:
    return visit.page("account.html", form=PasswordForm())


@routes.post("/account")
def set_password(visit: Visit) -> Reply:
    form = PasswordForm(visit.form)
    if form.validate():
        with showing_errors(form):
            current, new = form.current_password.data or "", form.new_password.data or ""
            change_password(visit.core.database, visit.actor, current, new, keep_login=visit.logged_in.id)
            return Redirect("/", saying="Your password is changed, and your other logins have ended.")
    return visit.page("account.html", HTTPStatus.BAD_REQUEST, form=form)
