"""What the core's database says, asked directly."""

from typing import Any

import psycopg

# Steps that are planned for another day, such as the next audit, are not awaited.
_OPEN_STEPS = """
    FROM steps LEFT JOIN results ON results.id = steps.subject_id
    WHERE status = 'exception' OR status IN ('waiting', 'running') AND not_before < now() + interval '1 hour'
"""


class Records:
    def __init__(self, url: str) -> None:
        self._url = url
        self._connection: psycopg.Connection[Any] | None = None

    def rows(self, query: str) -> list[Any]:
        """Raises psycopg.OperationalError while the database is down."""
        if self._connection is None or self._connection.closed:
            self._connection = psycopg.connect(self._url, autocommit=True, options="-c timezone=UTC")
        return self._connection.execute(query.encode()).fetchall()

    def archived(self) -> int:
        return int(self.rows("SELECT count(*) FROM harvests WHERE state = 'archived'")[0][0])

    def unfinished(self) -> list[str]:
        """Each harvest, job, step and copy that is not at its end, with its reason."""
        queries = (
            "SELECT 'harvest', id, state, explanation FROM harvests WHERE state != 'archived'",
            "SELECT 'job of harvest', harvest_id, phase, waiting FROM attempts WHERE NOT closed",
            f"SELECT 'step of harvest', harvest_id, name, status, message {_OPEN_STEPS}",
            "SELECT 'copy of', result_id, state, message FROM copies WHERE state != 'good'",
        )
        return [" ".join(map(str, row)) for query in queries for row in self.rows(query)]
