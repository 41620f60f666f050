"""The agent's settings. docs/settings.md explains each."""

import re
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ByteSize,
    Field,
    IPvAnyAddress,
    IPvAnyNetwork,
    SecretStr,
    model_validator,
)
from pydantic_settings import SettingsConfigDict

from harvest_agent.heritrix.program import HeritrixSetup, RunningEngine
from harvestry_common.amounts import Size
from harvestry_common.channels import MOST_CHANNELS, SELECTIVE, SNAPSHOT, channel_name
from harvestry_common.errors import BadSetting
from harvestry_common.keys import accepted
from harvestry_common.proxies import Proxy, parse_proxy
from harvestry_common.settings import Port, Secret, ServiceSettings, ServiceUrl

Network = Annotated[IPvAnyNetwork, BeforeValidator(lambda text: ip_network(str(text).strip(), strict=False))]


class AgentSettings(ServiceSettings):
    model_config = SettingsConfigDict(env_prefix="HARVESTRY_AGENT_")

    folder: Path = Path("agent")
    port: Port = 8083
    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,59}$")
    secret: Secret
    previous_secrets: list[Secret] = []  # noqa: RUF012
    core_url: ServiceUrl = "http://127.0.0.1:8080"
    slots: int = Field(5, ge=1, le=100)
    snapshot_slots: int | None = Field(None, ge=1, le=100)
    channels: list[Annotated[str, AfterValidator(channel_name)]] = Field(
        [SELECTIVE, SNAPSHOT], min_length=1, max_length=MOST_CHANNELS
    )
    allow_networks: list[Network] = []  # noqa: RUF012
    hosts: dict[str, IPvAnyAddress] = {}  # noqa: RUF012
    proxy: SecretStr = SecretStr("")
    no_proxy: list[str] = []  # noqa: RUF012
    proxy_finds_names: bool = False
    min_free: Size = ByteSize(500 * 10**6)
    warc_size: Size = Field(ByteSize(10**9), gt=0)
    browser: str = Field("auto", min_length=1)
    browser_sandbox: bool = True
    browser_memory: Size = Field(ByteSize(2 * 10**9), gt=0)
    heritrix_home: Path | None = None
    heritrix_heap: Size = Field(ByteSize(HeritrixSetup.heap_bytes), ge=64 * 10**6)
    heritrix_url: str = ""
    heritrix_login: SecretStr = SecretStr("")
    heritrix_fingerprint: str = ""
    monitor: str = "psutil"
    monitor_options: dict[str, Any] = {}  # noqa: RUF012
    heartbeat_seconds: float = Field(2.0, ge=0.1, le=10)

    @property
    def secrets(self) -> tuple[str, ...]:
        return accepted(self.secret, *self.previous_secrets)

    def outbound_proxy(self) -> Proxy | None:
        url = self.proxy.get_secret_value()
        return parse_proxy(url, self.no_proxy, finds_names=self.proxy_finds_names) if url else None

    def heritrix_setup(self) -> HeritrixSetup:
        running = RunningEngine(
            url=self.heritrix_url.rstrip("/").removesuffix("/engine"),
            login=self.heritrix_login.get_secret_value(),
            # keytool, openssl and Heritrix each print something before it, and colons in it.
            fingerprint=re.split(r"[= ]", self.heritrix_fingerprint.strip())[-1].replace(":", "").lower(),
        )
        return HeritrixSetup(
            home=self.heritrix_home, heap_bytes=self.heritrix_heap, running=running if running.url else None
        )

    @model_validator(mode="after")
    def _has_a_sound_heritrix(self) -> Self:
        if not (running := self.heritrix_setup().running):
            return self
        if not re.fullmatch(r"https://(localhost|127\.[\d.]+|\[::1\])(:\d{1,5})?", running.url):
            raise ValueError("heritrix_url must be on this machine, as https://localhost:8443 is")
        if ":" not in running.login:
            raise ValueError("with heritrix_url, give heritrix_login as USER:PASSWORD")
        if not re.fullmatch(r"[0-9a-f]{64}", running.fingerprint):
            raise ValueError("with heritrix_url, give its certificate's SHA-256 as heritrix_fingerprint")
        return self

    @model_validator(mode="after")
    def _has_a_sound_proxy(self) -> Self:
        try:
            self.outbound_proxy()
        except BadSetting as error:
            raise ValueError(str(error).rstrip(".")) from None
        return self
