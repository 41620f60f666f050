"""The store's settings. docs/settings.md explains each."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ByteSize,
    ConfigDict,
    Field,
    IPvAnyNetwork,
    NonNegativeInt,
    ValidationError,
)
from pydantic_settings import SettingsConfigDict

from digital_asset_store.batch.settings import BatchSettings
from harvestry_common.amounts import Size
from harvestry_common.errors import BadSetting
from harvestry_common.keys import accepted
from harvestry_common.limits import MAX_TRANSFERS
from harvestry_common.settings import Port, Secret, ServiceSettings, ServiceUrl

MAIN = "main"
"""The store's own folder, as a volume."""

M = TypeVar("M", bound=BaseModel)


class VolumeSettings(BaseModel):
    model_config = ConfigDict(extra="allow")

    folder: Path | None = None
    read_only: bool = False
    min_free: Size | None = None


def _usable(volumes: dict[str, VolumeSettings]) -> dict[str, VolumeSettings]:
    for name, volume in volumes.items():
        if not re.fullmatch("[a-z0-9][a-z0-9_-]{0,39}", name):
            raise BadSetting(
                f"A volume cannot be called {name[:60]!r}. Use up to 40 small letters, digits, dashes or "
                "underscores."
            )
        if unknown := next(iter(volume.model_extra or {}), None):
            choices = ", ".join(VolumeSettings.model_fields)
            raise BadSetting(f"There is no setting called volumes.{name}.{unknown}. Choose from: {choices}.")
        if name == MAIN and volume.folder:
            raise BadSetting(f"The volume {MAIN} is the store's own folder. Give the other one another name.")
        if name != MAIN and not volume.folder:
            raise BadSetting(f"The setting volumes.{name}.folder is missing.")
    return volumes


class ArchiveSettings(BaseModel):
    """All but `adapter` are the adapter's own."""

    model_config = ConfigDict(extra="allow")

    adapter: str = "filesystem"

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


def read_options(model: type[M], table: str, options: Mapping[str, Any]) -> M:
    """An adapter's own, from a table such as `archive` or `replicas.NAME`."""
    try:
        return model.model_validate(options)
    except ValidationError as errors:
        error = min(errors.errors(), key=lambda each: each["type"] != "extra_forbidden")
    setting = ".".join([table, *map(str, error["loc"][:1])])
    if error["type"] == "extra_forbidden":
        others = (
            f"Choose from: {', '.join(model.model_fields)}"
            if model.model_fields
            else "Its adapter takes none"
        )
        raise BadSetting(f"There is no setting {setting}. {others}.")
    if error["type"] == "missing":
        raise BadSetting(f"The setting {setting} is missing.")
    reason = error["msg"].removeprefix("Value error, ")
    raise BadSetting(f"The setting {setting} cannot work: {reason[0].lower()}{reason[1:]}.")


class ReplicaSettings(ArchiveSettings):
    adapter: str = "disk"


def _replica_names(replicas: dict[str, ReplicaSettings]) -> dict[str, ReplicaSettings]:
    for name in replicas:
        if name == "primary" or not re.fullmatch("[a-z0-9][a-z0-9_-]{0,39}", name):
            raise BadSetting(
                f"A replica cannot be called {name[:60]!r}. Use up to 40 small letters, digits, dashes or "
                "underscores, and not the word primary."
            )
    return replicas


class StoreSettings(ServiceSettings):
    model_config = SettingsConfigDict(env_prefix="HARVESTRY_STORE_")

    folder: Path = Path("store")
    port: Port = 8082
    replay_port: Port = 8081
    proxy_port: Port | None = None
    replayweb_folder: Path | None = None
    secret: Secret
    previous_secret: Secret | None = None
    core_urls: list[ServiceUrl] = ["http://127.0.0.1:8080"]  # noqa: RUF012
    trusted_proxies: list[IPvAnyNetwork] = []  # noqa: RUF012
    reader_requests_per_minute: NonNegativeInt = 30_000
    max_transfers: int = Field(MAX_TRANSFERS, ge=1, le=200)
    min_free: Size = ByteSize(200 * 10**6)
    warn_free: Size = ByteSize(2 * 10**9)
    volumes: Annotated[dict[str, VolumeSettings], AfterValidator(_usable)] = Field({})
    archive: ArchiveSettings = ArchiveSettings()
    batch: BatchSettings = BatchSettings()
    replicas: Annotated[dict[str, ReplicaSettings], AfterValidator(_replica_names)] = Field({}, repr=False)
    must_confirm: NonNegativeInt | None = None
    replica_secret: Secret | None = None
    previous_replica_secret: Secret | None = None
    checksums_only: bool = False

    @property
    def secrets(self) -> tuple[str, ...]:
        return accepted(self.secret, self.previous_secret)

    def confirmations(self, possible: int) -> int:
        """How many replicas must hold a result's bytes before it is safe."""
        if self.must_confirm is None:
            return min(1, possible)
        if self.must_confirm > possible:
            raise BadSetting(
                f"The setting must_confirm is {self.must_confirm}, but the number of replicas that hold "
                f"bytes is {possible}. Lower it, or add a replica."
            )
        return self.must_confirm

    @classmethod
    def load(cls, path: Path, **overrides: Any) -> Self:
        settings = super().load(path, **overrides)
        for volume in settings.volumes.values():
            volume.folder = volume.folder and path.absolute().parent / volume.folder
        for replica in settings.replicas.values():
            for name, value in replica.options.items():
                if name in ("folder", "authority") and isinstance(value, str):
                    setattr(replica, name, path.absolute().parent / value)
        return settings
