"""A target's Logins tab, and its form. No page ever holds a password."""

from typing import Any

from wtforms import BooleanField, PasswordField, StringField
from wtforms.validators import InputRequired

from core_server.selection import logins as services
from core_server.site_logins.sealing import opened
from core_server.targets.finding import get_target, target_to_change
from core_server.targets.models import Target
from harvestry_common.urls import origin_of
from webapp.forms import RecordForm, form_page, showing_errors
from webapp.pages.targets.forms import trail_to
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

HELP = "logins"
_LITERAL = {"spellcheck": "false", "autocomplete": "off"}
_LEAD = (
    "Use an account made for harvesting, with no rights to change anything: the crawler follows every link."
)


class LoginForm(RecordForm):
    sections = {  # noqa: RUF012
        "": ("site", "username", "password"),
        "If the site has a login form": ("page", "proof"),
        "Certificate": ("any_certificate",),
    }

    site = StringField(
        "Used for", [InputRequired()], description="Everything at or under this address.", render_kw=_LITERAL
    )
    username = StringField("User name", render_kw=_LITERAL)
    # Or browsers would fill in the curator's own password for Harvestry.
    password = PasswordField("Password", render_kw={"autocomplete": "new-password"})
    page = StringField(
        "Login page",
        description="The page with the form. Leave it empty if the browser itself asks, in a small window.",
        render_kw=_LITERAL,
    )
    proof = StringField(
        "Words shown once logged in",
        description="Such as “Log out”. Without them, it is enough that the form does not come back.",
    )
    any_certificate = BooleanField(
        "Send the password even if the server's certificate is bad",
        description="Someone posing as the server could then read it.",
    )

    def values(self) -> dict[str, Any]:
        """A field that was not sent counts as empty."""
        return {name: "" if value is None else value for name, value in super().values().items()}


def _home(target_id: int) -> str:
    return f"/targets/{target_id}/logins"


def _form_page(visit: Visit, form: LoginForm, title: str, target: Target) -> Reply:
    trail = trail_to(target, ("Logins", _home(target.id)))
    return form_page(visit, form, title, trail, lead=_LEAD, help=HELP)


@routes.get("/targets/{target_id:int}/logins")
def logins(visit: Visit, target_id: int) -> Reply:
    settings = visit.core.settings
    with visit.reading() as session:
        target = get_target(session, visit.actor, target_id)
        if target.is_group:
            return Redirect(f"{target.path}/members")
        rows = [
            (each, opened(settings, each)) for each in services.logins_of(session, visit.actor, target_id)
        ]
        return visit.page(
            "targets/logins.html",
            target=target,
            logins=[(stored, login.username, login.trouble) for stored, login in rows],
            hindrance="" if settings.logins_secret else services.NO_SECRET,
        )


@routes.form("/targets/{target_id:int}/logins/new")
def add(visit: Visit, target_id: int) -> Reply:
    with visit.reading() as session:
        target = target_to_change(session, visit.actor, target_id, lock=False)
        site = next((f"{origin_of(seed.url)}/" for seed in target.active_seeds), "")
    form = LoginForm(visit.submitted, data={"site": site})
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            services.add_login(session, visit.actor, visit.core.settings, target_id, **form.values())
            return Redirect(_home(target_id), "The login is saved. To try it, press Check.")
    return _form_page(visit, form, "Add a login", target)


@routes.form("/targets/{target_id:int}/logins/{login_id:int}")
def edit(visit: Visit, target_id: int, login_id: int) -> Reply:
    settings = visit.core.settings
    with visit.reading() as session:
        stored = services.login_to_change(session, visit.actor, target_id, login_id, lock=False)
        target = stored.target
        form = LoginForm(visit.submitted, obj=stored, data={"username": opened(settings, stored).username})
    form.password.description = "It is never shown. Type it again, unless you change only the words shown."
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            services.change_login(
                session, visit.actor, settings, target_id, login_id, revision=form.edited, **form.values()
            )
            return Redirect(_home(target_id), "The login is saved. Harvests that start from now on use it.")
    return _form_page(visit, form, "Edit the login", target)


@routes.post("/targets/{target_id:int}/logins/{login_id:int}/delete")
def delete(visit: Visit, target_id: int, login_id: int) -> Reply:
    with visit.writing() as session:
        services.delete_login(session, visit.actor, target_id, login_id)
    return Redirect(_home(target_id), "The login is deleted.")
