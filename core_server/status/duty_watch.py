"""How a scheduler's duties fare: which fail, and which are stuck in a turn."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

from core_server.columns import now
from core_server.core import Core
from core_server.setbacks import lasting_setbacks
from core_server.status.models import REPORT_SECONDS, Reporter
from core_server.status.reports import changing_report, core_mark, core_name
from core_server.workflow.duty import Duty
from core_server.workflow.robots import Turn
from harvestry_common import wording
from harvestry_common.errors import HarvestryError
from harvestry_common.log_secrets import without_secrets

STUCK_SECONDS = 1800


@dataclass
class _Watched:
    feature: str
    duty: Duty
    began: float | None = None
    failure: str = ""

    def turn(self) -> bool | Turn | None:
        self.began = time.monotonic()
        try:
            busy = self.duty.turn()
        except Exception as error:
            said = str(error) if isinstance(error, HarvestryError) else f"{type(error).__name__}: {error}"
            self.failure = f"Its last turn failed. {without_secrets(said)[:300]}"
            raise
        finally:
            self.began = None
        self.failure = ""
        return busy

    def trouble(self) -> str:
        began = self.began
        if began is not None and (taken := time.monotonic() - began) > STUCK_SECONDS:
            return f"Its turn has lasted {wording.duration(taken)}. If nothing moves, restart this core."
        return self.failure


def watched(core: Core, by_feature: Mapping[str, list[Duty]]) -> list[Duty]:
    """The same duties, and a last one that reports on them."""
    every = [_Watched(feature, duty) for feature, duties in by_feature.items() for duty in duties]
    mark, name, started_at = core_mark(core.settings), core_name(core.settings), now()

    def report_duties() -> None:
        troubles = dict.fromkeys(by_feature, "")
        troubles |= {it.feature: said for it in every if (said := it.trouble())}
        troubles |= {
            key: without_secrets(said)[:400] for key, said in lasting_setbacks(core.database).items()
        }
        with changing_report(core.database, Reporter.SCHEDULER, mark, name) as report:
            report.heard_at, report.heard_by = now(), mark
            report.content = {
                "started_at": started_at.isoformat(),
                "duties": troubles,
                "store_url": core.settings.store_url,
            }

    return [*(replace(each.duty, turn=each.turn) for each in every), Duty(report_duties, REPORT_SECONDS)]
