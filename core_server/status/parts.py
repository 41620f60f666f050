"""One part of an installation, and how it is, in words."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from harvestry_common import wording
from harvestry_common.service_status import Disk, ServiceStatus

FULL_BELOW_BYTES = 10**6


class Health(StrEnum):
    WORKING = "working"
    TROUBLED = "troubled"
    DOWN = "down"
    UNKNOWN = "unknown"
    UNUSED = "unused"


_LABELS = {
    Health.WORKING: "Working",
    Health.TROUBLED: "Needs attention",
    Health.DOWN: "Down",
    Health.UNKNOWN: "Unknown",
    Health.UNUSED: "Not set up",
}


@dataclass(kw_only=True)
class Part:
    kind: str
    name: str = ""
    health: Health = Health.WORKING
    label: str = _LABELS[Health.WORKING]
    troubles: list[str] = field(default_factory=list)
    note: str = ""
    """What is worth knowing, and no trouble."""
    version: str = ""
    started_at: datetime | None = None
    disk: Disk | None = None
    times: dict[str, datetime | None] = field(default_factory=dict)
    """By label, such as when it was last heard."""
    status: ServiceStatus | None = None
    """Of a service with processes and warnings of its own."""
    duties: dict[str, str] = field(default_factory=dict)
    """Of a scheduler: the trouble of each feature's, if any."""
    path: str = ""
    """Of the page that has more."""
    report_id: int | None = None
    """Of a core that can be forgotten."""

    @property
    def title(self) -> str:
        return f"{self.kind.capitalize()} {self.name}".strip()

    @property
    def is_up(self) -> bool:
        return self.health in (Health.WORKING, Health.TROUBLED)

    @property
    def is_well(self) -> bool:
        return self.health in (Health.WORKING, Health.UNUSED)

    def become(self, health: Health, why: str = "", label: str = "") -> None:
        self.health, self.label = health, label or _LABELS[health]
        self.troubles = [why] if why else []

    def suffer(self, trouble: str) -> None:
        """Of one that is down, that alone is said."""
        if trouble and self.is_up:
            self.health, self.label = Health.TROUBLED, _LABELS[Health.TROUBLED]
            self.troubles.append(trouble)

    def take_status(self, status: ServiceStatus | None) -> None:
        if status:
            self.status, self.version, self.started_at = status, status.version, status.started_at
            self.disk = next(iter(status.disks), None)


def lack_of_space(disk: Disk | None) -> str:
    if disk is None or disk.trouble:
        return disk.trouble if disk else ""
    if disk.free >= (floor := max(disk.floor, FULL_BELOW_BYTES)):
        return ""
    return (
        f"The disk of {disk.folder} has {wording.size(disk.free)} free, and needs "
        f"{wording.size(floor)}. Free some space on it."
    )
