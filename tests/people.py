"""Short ways to make users, and to fill in the forms about them."""

import requests
from selectolax.lexbor import LexborHTMLParser
from sqlalchemy import select

from core_server.accounts.models import Role, User
from core_server.accounts.services import actor_for, find_user
from core_server.accounts.users import create_user
from tests.curator import PASSWORD


def role_id(library, name, agency_id=1):
    with library.database.reading() as session:
        return session.scalars(select(Role.id).where(Role.name == name, Role.agency_id == agency_id)).one()


def member(library, username, *roles, agency_id=1, in_directory=False):
    """A user with standard roles, who is past their first login."""
    role_ids = [role_id(library, each, agency_id) for each in roles]
    with library.database.writing() as session:
        password_hash = None if in_directory else session.get(User, 1).password_hash
        user = create_user(
            session,
            library.admin,
            username=username,
            password_hash=password_hash,
            role_ids=role_ids,
            agency_id=agency_id,
        )
        user.must_change_password = False
        return actor_for(user)


def stored(library, username):
    with library.database.reading() as session:
        user = find_user(session, username)
        user.roles  # noqa: B018
        return user


def post_login(library, username="admin", password=PASSWORD, *, http=requests, **options):
    form = {"username": username, "password": password}
    return http.post(f"{library.settings.url}/login", form, allow_redirects=False, timeout=60, **options)


def fields_of(response):
    """What a browser would send from the page's form."""
    form = LexborHTMLParser(response.text).css("main form")[-1]
    fields = {
        each.attributes["name"]: each.text().removeprefix("\r\n").lstrip("\n")
        for each in form.css("textarea")
    }
    for each in form.css("input"):
        name, value = each.attributes["name"], each.attributes.get("value") or ""
        if each.attributes.get("type") not in ("checkbox", "radio"):
            fields[name] = value
        elif "checked" in each.attributes:
            fields.setdefault(name, []).append(value)
    for each in form.css("select"):
        option = each.css_first("[selected]") or each.css_first("option")
        fields[each.attributes["name"]] = option.attributes["value"]
    return fields


def submit(curator, path, **changes):
    return curator.post(path, **fields_of(curator.get(path)) | changes)
