"""${message}."""

import sqlalchemy as sa
from alembic import op

from core_server.columns import BLOB, LONG_TEXT, PRECISE_TIME

revision = ${repr(up_revision)}
down_revision = ${repr(down_revision)}


def upgrade() -> None:
    ${upgrades}
