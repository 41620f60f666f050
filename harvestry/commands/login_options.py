"""A login given to a command. Its password is never an argument, which other users could see."""

import getpass
import os
import sys

from harvestry_common.errors import BadSetting
from harvestry_common.site_logins import Login, make_login
from harvestry_common.urls import origin_of, parse_seed

PASSWORD_VARIABLE = "HARVESTRY_LOGIN_PASSWORD"


def login_from(
    seed: str, username: str | None, page: str, site: str, proof: str, any_certificate: bool
) -> Login | None:
    # Taken out, so that no child process inherits it.
    password = os.environ.pop(PASSWORD_VARIABLE, "")
    if username is None:
        if page or site or proof or any_certificate:
            raise BadSetting('A login needs --login USER. If its form asks for no name, give --login "".')
        return None
    if not password and not sys.stdin.isatty():
        raise BadSetting(f"Put the login's password in {PASSWORD_VARIABLE}, or run this in a terminal.")
    return make_login(
        site=site or f"{origin_of(parse_seed(seed))}/",
        page=page,
        username=username,
        password=password or getpass.getpass("The site's password: "),
        proof=proof,
        any_certificate=any_certificate,
    )
