"""`harvestry archive receive`: the reference receiver."""

import secrets
import socket
from pathlib import Path

from digital_asset_store.archives.receiver import Receiver
from harvestry_common.errors import BadSetting
from harvestry_common.files import lock, make_folder, write_durably
from harvestry_common.logs import log_as
from harvestry_common.processes import stop_event
from harvestry_common.serving import listening, routing
from harvestry_common.settings import url_of
from wsdl.digital_archive import DIGITAL_ARCHIVE
from wsdl.server import SoapEndpoint


def run(folder: Path, host: str, port: int, tls: tuple[Path, Path] | None) -> None:
    log_as("archive")
    stop = stop_event()
    make_folder(folder)
    with lock(folder / "receiver.lock", f"Another receiver is using {folder}."):
        url = url_of(socket.gethostname() if host in ("0.0.0.0", "::") else host, port, tls=tls is not None)
        receiver = Receiver(folder, _secret_in(folder / "secret"))
        app = routing({DIGITAL_ARCHIVE.path: SoapEndpoint(DIGITAL_ARCHIVE, url, receiver.serve)})
        with listening(app, host, port, tls=tls):
            print(f"The archive is listening at {url}. Its secret is in {folder / 'secret'}.", flush=True)
            while not stop.wait(0.5):
                pass


def _secret_in(path: Path) -> str:
    if not path.exists():
        write_durably(path, f"{secrets.token_hex(24)}\n".encode(), mode=0o600)
    if len(secret := path.read_text(errors="replace").strip()) < 24:
        raise BadSetting(
            f"The secret in {path} needs 24 characters or more. Remove the file to get a new one."
        )
    return secret
