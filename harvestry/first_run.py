"""Getting the core's database ready: its schema, and its first user."""

import logging
import os
import sys
import threading
from contextlib import closing

import tzlocal

from core_server.accounts import passwords
from core_server.accounts.services import ADMIN
from core_server.administration.setting_up import is_set_up, set_up
from core_server.database import Database
from core_server.migrations import migrate
from core_server.migrations.turns import taking_turns
from core_server.settings import CoreSettings
from harvestry_common.errors import Conflict, Unavailable
from harvestry_common.files import make_folder

PASSWORD_VARIABLE = "HARVESTRY_ADMIN_PASSWORD"
RESTORING = "restoring"

log = logging.getLogger(__name__)


def prepare_database(settings: CoreSettings) -> None:
    make_folder(settings.folder)
    refuse_half_restored(settings)
    with closing(Database(settings.database_url)) as database:
        migrate(database, settings.folder / "before-upgrades")
        with taking_turns(database):
            with database.reading() as session:
                if is_set_up(session):
                    return
            password = new_password()
            set_up(database, password, agency_name="Library", time_zone=tzlocal.get_localzone_name() or "UTC")
    announce(ADMIN, password)


def await_database(settings: CoreSettings, stop: threading.Event) -> bool:
    """After a power cut, a core may be up before its database server. False if it is stopped meanwhile."""
    while True:
        try:
            prepare_database(settings)
            return True
        except Unavailable as error:
            if settings.database_url.startswith("sqlite"):
                raise
            log.warning("%s Trying again. If this lasts, check the setting database.", error)
        if stop.wait(1):
            return False


def refuse_half_restored(settings: CoreSettings) -> None:
    if (mark := settings.folder / RESTORING).exists():
        raise Conflict(
            f"The restore of the database has not ended. If it was cut short, run it again. To give it up, "
            f"remove {mark}."
        )


def new_password() -> str:
    return os.environ.get(PASSWORD_VARIABLE) or passwords.random_password()


def announce(username: str, password: str) -> None:
    if os.environ.get(PASSWORD_VARIABLE):
        message = f"The password for {username} is the one in {PASSWORD_VARIABLE}."
    else:
        message = (
            f"The password for {username} is {password}\n"
            "It is shown only now. If you lose it, run `harvestry reset-password`."
        )
    print(message, file=sys.stderr)
