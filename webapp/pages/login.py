"""Logging in and out."""

import re
from http import HTTPStatus

from wtforms import Form, PasswordField, StringField
from wtforms.validators import InputRequired

from core_server.accounts import logging_in, logins
from core_server.accounts.authenticators import open_authenticator
from core_server.accounts.throttle import Throttled
from core_server.system.parameters import parameters
from harvestry_common.errors import NotAuthenticated
from webapp.clients import client_address
from webapp.cookies import LOGIN, MARK
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

MARK_DAYS = 365

_STATUSES = {
    NotAuthenticated: HTTPStatus.FORBIDDEN,
    Throttled: HTTPStatus.TOO_MANY_REQUESTS,
    logging_in.DirectoryDown: HTTPStatus.SERVICE_UNAVAILABLE,
}


class LoginForm(Form):
    username = StringField("Username", [InputRequired()])
    password = PasswordField("Password", [InputRequired()])


@routes.get("/login")
def login_form(visit: Visit) -> Reply:
    with visit.reading() as session:
        return visit.page(
            "login.html",
            form=LoginForm(),
            timed_out=logins.has_timed_out(session, visit.cookies.values(LOGIN))
            and logins.idle_limit(session),
            first_time=not logins.anyone_has_logged_in(session),
        )


@routes.post("/login")
def log_in(visit: Visit) -> Reply:
    form = LoginForm(visit.form)
    try:
        token = logging_in.log_in(
            visit.core.database,
            form.username.data or "",
            form.password.data or "",
            address=client_address(visit.core.settings),
            marks=visit.cookies.values(MARK),
            directory=open_authenticator(visit.core.settings),
        )
    except (NotAuthenticated, Throttled, logging_in.DirectoryDown) as error:
        with visit.reading() as session:
            form.form_errors.append(
                f"{error} For help, contact {parameters(session).login_contact.rstrip('.')}."
            )
            first_time = not logins.anyone_has_logged_in(session)
        return visit.page(
            "login.html", _STATUSES[type(error)], form=form, timed_out=False, first_time=first_time
        )
    visit.cookies.set(LOGIN, token)
    visit.cookies.set(MARK, logins.mark_of(token), days=MARK_DAYS, under="/login")
    wanted = visit.query.get("next", "")
    return Redirect(wanted if re.fullmatch(r"/[a-z][!-~]*", wanted) else "/")


@routes.post("/logout")
def log_out(visit: Visit) -> Reply:
    with visit.writing() as session:
        logins.log_out(session, visit.logged_in)
    visit.cookies.set(LOGIN, "")
    return Redirect("/login")
