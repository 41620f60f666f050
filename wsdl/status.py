"""The part of `asset_store` and of `harvest_agent` by which a service tells how it is."""

from typing import Protocol

from harvestry_common.service_status import ServiceStatus


class Reporting(Protocol):
    def status(self) -> ServiceStatus:
        """Its clock, version, disks, optional programs and recent warnings. Only the core may ask."""
