"""How the store is: its volumes, its replay and its archive."""

import http.client
import ssl
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec

from digital_asset_store.archives.filesystem import FileSystemArchive
from digital_asset_store.calls import Call
from digital_asset_store.settings import StoreSettings
from digital_asset_store.volumes import Volume, volumes_of
from harvestry_common.service_status import (
    Disk,
    Program,
    ServiceStatus,
    disk_at,
    one_look_at_a_time,
    own_status,
)

REPLAY_PATIENCE_SECONDS = 1.5
_EXTRAS = {"s3": "boto3", "dask": "distributed"}
_OWN_ADDRESSES = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class StatusCalls(Call):
    def status(self) -> ServiceStatus:
        self._require_core()
        store, settings = self.store, self.store.settings
        # First, so that the clock is read last.
        replay_trouble = _replay_trouble(settings) if settings else ""
        with one_look_at_a_time():
            disks = [_disk_of(volume, store.intake.min_free) for volume in volumes_of(store.folder)]
            archive_disk = store.archive.disk() if isinstance(store.archive, FileSystemArchive) else None
            return replace(
                own_status(store.folder, disks, self._programs()),
                replay_trouble=replay_trouble,
                archive_adapter=settings.archive.adapter if settings else "",
                archive_disk=archive_disk,
            )

    def _programs(self) -> list[Program]:
        lacks = {
            extra: "" if find_spec(module) else f"Install the extra harvestry[{extra}] there."
            for extra, module in _EXTRAS.items()
        }
        lacks["replayweb"] = (
            "" if self.store.viewers.has_replayweb else "Set replayweb_folder in its settings."
        )
        return [Program(name=name, lack=lack) for name, lack in lacks.items()]


def _disk_of(volume: Volume, min_free: int) -> Disk:
    if absence := volume.absence():
        return Disk(name=volume.name, folder=str(volume.folder.absolute()), trouble=absence)
    if volume.read_only:
        return replace(disk_at(volume.name, volume.folder), takes_files=False)
    disk = disk_at(volume.name, volume.folder, volume.reserve(min_free))
    return replace(disk, trouble=disk.trouble or volume.refusal())


def _replay_trouble(settings: StoreSettings) -> str:
    host, port = _OWN_ADDRESSES.get(settings.host, settings.host), settings.replay_port
    connection = http.client.HTTPConnection(host, port, timeout=REPLAY_PATIENCE_SECONDS)
    if settings.tls:
        # It is the store's own process, is told nothing, and has a certificate for another name.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection = http.client.HTTPSConnection(host, port, timeout=REPLAY_PATIENCE_SECONDS, context=context)
    try:
        with closing(connection):
            connection.request("GET", "/health")
            code = connection.getresponse().status
    except (OSError, http.client.HTTPException) as error:
        reason = str(getattr(error, "strerror", None) or error).lower()
        return f"Replay does not answer on port {port} ({reason}). See the store's warnings."
    return "" if code == http.HTTPStatus.OK else f"Replay answers HTTP {code} on port {port}."
