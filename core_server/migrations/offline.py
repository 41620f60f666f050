"""`python -m core_server.migrations.offline DIALECT` prints the SQL that makes the schema."""

import sys
from io import StringIO

from alembic import command
from alembic.config import Config

from core_server.migrations import SCRIPTS


def schema_script(dialect: str) -> str:
    config = Config(output_buffer=(script := StringIO()), attributes={"dialect": dialect})
    config.set_main_option("script_location", SCRIPTS)
    command.upgrade(config, "head", sql=True)
    return script.getvalue()


if __name__ == "__main__":
    if sys.argv[1:] not in (["oracle"], ["postgresql"]):
        sys.exit("Give the kind of database: oracle or postgresql.")
    print(schema_script(sys.argv[1]))
