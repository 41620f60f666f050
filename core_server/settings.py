"""The core's settings. conf/core.toml explains each."""

from datetime import timedelta
from email.utils import parseaddr
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr
from pydantic_settings import SettingsConfigDict

from harvestry_common.settings import Port, Secret, ServiceSettings, ServiceUrl

# A password typed without quotes would otherwise be refused, and shown in the refusal.
Password = Annotated[SecretStr, BeforeValidator(lambda it: it if isinstance(it, SecretStr) else str(it))]


def _sender(text: str) -> str:
    name, _, domain = parseaddr(text)[1].partition("@")
    if not (name and domain and text.isprintable()):
        raise ValueError("give an address such as harvestry@example.org")
    return text


class MailSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    host: str = Field("127.0.0.1", min_length=1)
    port: Port = 587
    security: Literal["none", "starttls", "tls"] = "starttls"
    username: str = ""
    password: Password = SecretStr("")
    sender: Annotated[str, AfterValidator(_sender)]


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
    mail: MailSettings | None = None

    @property
    def database_url(self) -> str:
        return (
            self.database.get_secret_value() if self.database else f"sqlite:///{self.folder / 'core.sqlite'}"
        )

    @property
    def silence(self) -> timedelta:
        return timedelta(seconds=self.silent_seconds)
