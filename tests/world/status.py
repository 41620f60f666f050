from dataclasses import replace
from datetime import timedelta

from core_server.columns import now
from core_server.status.models import Reporter
from core_server.status.reports import changing_report, core_status, take_status
from harvestry_common.recent_warnings import RecentWarning


def add(library, name):
    warning = RecentWarning(
        first_at=now() - timedelta(hours=8), last_at=now(), count=40, is_error=True, message=name, harvest=1
    )
    with changing_report(library.database, Reporter.CORE, "another", "elsewhere:8080") as report:
        take_status(report, replace(core_status(library.settings), warnings=[warning] * 7), "another")
        report.stopped = True
