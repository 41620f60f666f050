"""The core's settings. docs/settings.md explains each."""

from datetime import timedelta
from email.utils import parseaddr
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    IPvAnyNetwork,
    SecretStr,
    model_validator,
)
from pydantic_settings import SettingsConfigDict

from harvestry_common.keys import accepted
from harvestry_common.settings import Port, Secret, ServiceSettings, ServiceUrl, WildcardUrl, url_of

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


def _directory_url(text: str) -> str:
    parts = urlsplit(text)
    if (
        parts.scheme not in ("ldap", "ldaps")
        or not parts.hostname
        or parts.port == 0
        or parts.path.strip("/")
    ):
        raise ValueError("give an address such as ldaps://directory.example.org")
    return text


def _user_filter(text: str) -> str:
    if "{username}" not in text or text[0] != "(" or text.count("(") != text.count(")"):
        raise ValueError("give a filter in brackets that holds {username}, such as (uid={username})")
    return text


class LdapSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    url: Annotated[str, AfterValidator(_directory_url)]
    authority: Path | None = None
    bind_dn: str = ""
    bind_password: Password = SecretStr("")
    base: str = Field(min_length=1)
    filter: Annotated[str, AfterValidator(_user_filter)] = "(uid={username})"
    timeout_seconds: int = Field(5, ge=1, le=60)


class CoreSettings(ServiceSettings):
    model_config = SettingsConfigDict(env_prefix="HARVESTRY_CORE_")

    folder: Path = Path("core")
    port: Port = 8080
    database: SecretStr | None = None
    store_url: ServiceUrl = "http://127.0.0.1:8082"
    store_secret: Secret
    replay_url: ServiceUrl = "http://127.0.0.1:8081"
    replayweb_url: WildcardUrl | None = None
    readers_url: ServiceUrl | None = None
    readers_title: str = Field("Web archive", min_length=1, max_length=100)
    readers_port: Port | None = None
    readers_host: str = "127.0.0.1"
    agent_secrets: dict[str, Secret] = {}  # noqa: RUF012
    logins_secret: Secret | None = None
    next_logins_secret: Secret | None = None
    previous_logins_secret: Secret | None = None
    metrics_secret: Secret | None = None
    silent_seconds: float = Field(30, ge=1, le=86400)
    trusted_proxies: list[IPvAnyNetwork] = []  # noqa: RUF012
    reader_requests_per_minute: int = Field(3000, ge=0)
    api_requests_per_minute: int = Field(6000, ge=0)
    max_downloads: int = Field(16, ge=1, le=200)
    rules_max_age: int = Field(3600, ge=10, le=30 * 86400)
    authenticator: str = "ldap"
    authenticator_options: dict[str, Any] = {}  # noqa: RUF012
    ldap: LdapSettings | None = None
    mail: MailSettings | None = None

    @classmethod
    def load(cls, path: Path, **overrides: Any) -> Self:
        settings = super().load(path, **overrides)
        if settings.ldap and settings.ldap.authority:
            authority = path.absolute().parent / settings.ldap.authority
            settings.ldap = settings.ldap.model_copy(update={"authority": authority})
        return settings

    @model_validator(mode="after")
    def _readers_have_an_address(self) -> Self:
        if (self.readers_host, self.readers_port) == (self.host, self.port):
            raise ValueError(f"port {self.port} is the core's own, so choose another readers_port")
        if self.readers_port and self.readers_host in ("0.0.0.0", "::") and not self.readers_url:
            raise ValueError(
                f"readers_host {self.readers_host} is no address to link to, so set readers_url too"
            )
        return self

    @model_validator(mode="after")
    def _replay_has_an_origin_to_itself(self) -> Self:
        replay, own = urlsplit(self.replay_url), urlsplit(self.public_url or "")
        # Archived scripts ask for addresses such as /app.js, which must reach replay too.
        if replay.path:
            raise ValueError(
                f"replay cannot lie under a path, so take {replay.path} off replay_url and give it a "
                "host name or a port to itself"
            )
        if "replay_url" in self.model_fields_set and (replay.scheme, replay.netloc) == own[:2]:
            raise ValueError(
                "replay runs harvested scripts, so give replay_url another host name than public_url has"
            )
        return self

    @property
    def logins_secrets(self) -> tuple[str, ...]:
        """All that what is stored may be encrypted under."""
        return accepted(self.logins_secret, self.next_logins_secret, self.previous_logins_secret)

    @property
    def readers_address(self) -> str:
        """What comes before /read/ and /oai in a public link. Use this, as `readers_url` may be unset."""
        if self.readers_port and not self.readers_url:
            return url_of(self.readers_host, self.readers_port, tls=self.tls is not None)
        return self.readers_url or self.url

    @property
    def database_url(self) -> str:
        return (
            self.database.get_secret_value() if self.database else f"sqlite:///{self.folder / 'core.sqlite'}"
        )

    @property
    def silence(self) -> timedelta:
        return timedelta(seconds=self.silent_seconds)
