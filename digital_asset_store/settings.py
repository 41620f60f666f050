"""The store's settings. conf/store.toml explains each."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ByteSize, ConfigDict
from pydantic_settings import SettingsConfigDict

from harvestry_common.amounts import Size
from harvestry_common.settings import Port, Secret, ServiceSettings, ServiceUrl


class ArchiveSettings(BaseModel):
    """All but `adapter` are the adapter's own."""

    model_config = ConfigDict(extra="allow")

    adapter: str = "filesystem"

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class StoreSettings(ServiceSettings):
    model_config = SettingsConfigDict(env_prefix="HARVESTRY_STORE_")

    folder: Path = Path("store")
    port: Port = 8082
    replay_port: Port = 8081
    proxy_port: Port | None = None
    replayweb_folder: Path | None = None
    secret: Secret
    core_urls: list[ServiceUrl] = ["http://127.0.0.1:8080"]  # noqa: RUF012
    min_free: Size = ByteSize(200 * 10**6)
    archive: ArchiveSettings = ArchiveSettings()
