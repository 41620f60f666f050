"""A service's settings: a TOML file, overridden by the environment."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, ByteSize, Field, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from harvestry_common.amounts import Size
from harvestry_common.errors import BadSetting
from harvestry_common.files import check_format
from harvestry_common.installations import installation_name

FORMAT = 1


def _service_url(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("give an address such as http://127.0.0.1:8080")
    return text.rstrip("/")


def _wildcard(url: str) -> str:
    parts = urlsplit(url)
    if not parts.netloc.startswith("*.") or url.count("*") > 1 or parts.path:
        raise ValueError("give an address whose host starts with a star, such as https://*.example.org")
    return url


def _long_enough(secret: SecretStr) -> SecretStr:
    if len(secret.get_secret_value()) < 24:
        raise ValueError("a secret needs 24 characters or more; `openssl rand -hex 24` makes one")
    return secret


ServiceUrl = Annotated[str, AfterValidator(_service_url)]
WildcardUrl = Annotated[ServiceUrl, AfterValidator(_wildcard)]
Secret = Annotated[SecretStr, AfterValidator(_long_enough)]
Port = Annotated[int, Field(ge=1, le=65535)]


def url_of(host: str, port: int, *, tls: bool) -> str:
    return f"{'https' if tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


class ServiceSettings(BaseSettings):
    model_config = SettingsConfigDict(extra="forbid", env_nested_delimiter="__")

    format: int = FORMAT
    installation: Annotated[str, AfterValidator(installation_name)] = ""
    folder: Path
    host: str = "127.0.0.1"
    port: Port
    public_url: ServiceUrl | None = None
    tls_certificate: Path | None = None
    tls_key: Path | None = None
    tls_authority: Path | None = None
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["info", "warning", "error"] | None = None
    log_file: Path | None = None
    log_file_size: Size = Field(ByteSize(20 * 10**6), ge=10**5)
    log_old_files: int = Field(4, ge=0, le=100)

    @property
    def tls(self) -> tuple[Path, Path] | None:
        return (self.tls_certificate, self.tls_key or self.tls_certificate) if self.tls_certificate else None

    @property
    def url(self) -> str:
        return self.public_url or url_of(self.host, self.port, tls=self.tls is not None)

    @model_validator(mode="after")
    def _has_an_address(self) -> Self:
        if self.host in ("0.0.0.0", "::") and not self.public_url:
            raise ValueError(f"host {self.host} is no address to be called at, so set public_url too")
        return self

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings

    @classmethod
    def load(cls, path: Path, **overrides: Any) -> Self:
        """Relative paths are taken from the folder of the settings file."""
        try:
            with path.open("rb") as file:
                values = tomllib.load(file)
        except OSError as error:
            raise BadSetting(f"Cannot read the settings in {path}: {error.strerror}.") from None
        except ValueError as error:
            raise BadSetting(f"{path} is not valid TOML in UTF-8: {error}.") from None
        check_format(values.get("format"), FORMAT, path)
        return cls.from_values(values | overrides, path)

    @classmethod
    def from_values(cls, values: dict[str, Any], path: Path) -> Self:
        try:
            settings = cls(**values)
        except ValidationError as errors:
            raise BadSetting(f"{path}: {cls._explain(errors)}.") from None
        except SettingsError as error:
            raise BadSetting(f"In the environment, {error}: write lists and tables as JSON.") from None
        base = path.absolute().parent
        return settings.model_copy(
            update={name: base / value for name, value in settings if isinstance(value, Path)}
        )

    @classmethod
    def _explain(cls, errors: ValidationError) -> str:
        # A misspelt name also shows as a missing one, and is the better thing to report.
        error = min(errors.errors(), key=lambda each: each["type"] != "extra_forbidden")
        name = ".".join(str(part) for part in error["loc"][:2] if isinstance(part, str) and "[" not in part)
        reason = error["msg"].removeprefix("Value error, ")
        reason = reason[0].lower() + reason[1:]
        if error["type"] == "extra_forbidden":
            service = cls.__name__.removesuffix("Settings").lower()
            return (
                f"there is no setting called {name}. Check that this is the {service}'s file, "
                f"and choose from: {', '.join(cls.model_fields)}"
            )
        if error["type"] == "missing":
            return f"the setting {name} is missing"
        if not name:
            return reason
        value = "that" if "secret" in name or "database" in name else repr(error["input"])
        variable = f"{cls.model_config.get('env_prefix')}{name.upper().replace('.', '__')}"
        return f"the setting {name} (or {variable}) cannot be {value}: {reason}"
