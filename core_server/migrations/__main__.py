import sys

from alembic import command
from alembic.script import ScriptDirectory
from sqlalchemy import create_engine

from core_server.migrations import configuration

with create_engine("sqlite://").begin() as connection:
    config = configuration(connection)
    command.upgrade(config, "head")
    number = int(ScriptDirectory.from_config(config).get_current_head() or 0) + 1
    command.revision(config, sys.argv[1], autogenerate=True, rev_id=f"{number:04}")
