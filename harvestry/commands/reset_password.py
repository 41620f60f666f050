"""`harvestry reset-password`."""

import sys
from contextlib import closing
from pathlib import Path

from core_server.accounts.credentials import reset_password
from core_server.authority import Actor
from core_server.database import Database
from core_server.settings import CoreSettings
from harvestry.first_run import announce, new_password, prepare_database


def run(user: str, config: Path) -> None:
    settings = CoreSettings.load(config)
    prepare_database(settings)
    password = new_password()
    with closing(Database(settings.database_url)) as database:
        remarks = reset_password(database, Actor.system("The operator"), user, password)
    announce(user, password)
    for remark in remarks:
        print(remark, file=sys.stderr)
