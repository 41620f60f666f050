"""The line with which a service that was started alone says where it listens."""

from harvestry_common.settings import ServiceSettings, url_of


def announce(service: str, settings: ServiceSettings, more: str = "") -> None:
    address = url_of(settings.host, settings.port, tls=settings.tls is not None)
    public = "" if settings.url == address else f" (reached as {settings.url})"
    print(f"{service} is listening at {address}{public}{more}.", flush=True)
