from typing import Any, Literal

from alembic import context
from sqlalchemy import Enum, String

from core_server.columns import BLOB, LONG_TEXT, JsonText, UtcTime
from core_server.migrations import all_tables


def render_item(kind: str, item: Any, _context: object) -> str | Literal[False]:
    """A migration must not change when the models do, so it names only stored types."""
    if kind == "type":
        if isinstance(item, Enum):
            return f"sa.{String(item.length)!r}"
        if item is BLOB or item is LONG_TEXT:
            return "BLOB" if item is BLOB else "LONG_TEXT"
        return {UtcTime: "PRECISE_TIME", JsonText: "LONG_TEXT"}.get(type(item), False)
    return False


context.configure(
    connection=context.config.attributes.get("connection"),
    dialect_name=context.config.attributes.get("dialect"),
    literal_binds=context.is_offline_mode(),
    target_metadata=all_tables(),
    render_item=render_item,
    render_as_batch=True,
)
if context.is_offline_mode():
    # Or the script for Oracle would end with a variable that nothing binds.
    context.get_context().dialect.insert_returning = False
with context.begin_transaction():
    context.run_migrations()
