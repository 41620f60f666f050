"""The table as the scheduler and the agents read it."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.bandwidth.models import BandwidthRules, Window
from core_server.columns import now
from harvestry_common.bandwidth.week import BandwidthTable, second_of_week


def all_windows(session: Session) -> Sequence[Window]:
    return sorted(session.scalars(select(Window)), key=lambda window: (window.days[0], window.starts))


def current_table(session: Session) -> BandwidthTable:
    """Without windows it has no version, like that of an agent that has never heard of one."""
    rules = session.get(BandwidthRules, 1)
    if not (rules and (windows := all_windows(session))):
        return BandwidthTable()
    table = BandwidthTable(
        zone=rules.time_zone,
        spans=sorted((span for window in windows for span in window.spans), key=lambda span: span.start),
        max_percent=rules.max_percent,
        minimum=rules.minimum,
    )
    # Of the content, as a counter would repeat itself in a database restored from a backup.
    return replace(table, version=hashlib.sha256(repr(table).encode()).hexdigest()[:16])


def allows_early_starts(session: Session) -> bool:
    if not (rules := session.get(BandwidthRules, 1)):
        return True
    second = second_of_week(now(), rules.time_zone)
    barring = (window for window in all_windows(session) if not window.early_starts)
    return not any(span.start <= second < span.end for window in barring for span in window.spans)
