"""The core's settings. conf/core.toml explains each."""

from datetime import timedelta
from pathlib import Path

from pydantic import Field, SecretStr
from pydantic_settings import SettingsConfigDict

from harvestry_common.settings import Port, Secret, ServiceSettings, ServiceUrl


class CoreSettings(ServiceSettings):
    model_config = SettingsConfigDict(env_prefix="HARVESTRY_CORE_")

    folder: Path = Path("core")
    port: Port = 8080
    database: SecretStr | None = None
    store_url: ServiceUrl = "http://127.0.0.1:8082"
    store_secret: Secret
    replay_url: ServiceUrl = "http://127.0.0.1:8081"
    agent_secrets: dict[str, Secret] = {}  # noqa: RUF012
    silent_seconds: float = Field(30, ge=1, le=86400)

    @property
    def database_url(self) -> str:
        return (
            self.database.get_secret_value() if self.database else f"sqlite:///{self.folder / 'core.sqlite'}"
        )

    @property
    def silence(self) -> timedelta:
        return timedelta(seconds=self.silent_seconds)
