"""`harvestry replay`: serve the captures in some files, on this machine only."""

import sys
from contextlib import ExitStack, closing
from pathlib import Path

from digital_asset_store.catalogue import Catalogue, build_catalogue
from digital_asset_store.replay.app import open_replay
from digital_asset_store.viewers.app import open_viewers
from digital_asset_store.viewers.authority import Authority
from digital_asset_store.viewers.proxy import Proxy, proxying
from harvestry.commands.archive_files import checked, progress_over
from harvestry_common.errors import NotFound
from harvestry_common.leavings import scratch_folder
from harvestry_common.processes import wait_for_stop
from harvestry_common.serving import check_port_free, listening
from harvestry_common.wording import counted

HOST = "127.0.0.1"


def run(files: list[Path], port: int, proxy_port: int | None = None) -> None:
    files = checked(files)
    check_port_free(HOST, port)
    if proxy_port:
        check_port_free(HOST, proxy_port)
    with closing(_catalogue_of(files)) as catalogue, ExitStack() as servers:
        totals = catalogue.totals
        if not totals.captures:
            raise NotFound("There is nothing to replay: these files hold no readable captures of web URLs.")
        authority = Authority.new() if proxy_port else None
        app = open_viewers(open_replay(catalogue), catalogue, files, authority)
        url = f"http://{HOST}:{servers.enter_context(listening(app, HOST, port))}/"
        said = [f"Replaying {counted(totals.captures, 'capture')} at {url} until you press Ctrl-C."]
        if authority and proxy_port:
            servers.enter_context(proxying(Proxy(lambda password: catalogue, authority), HOST, proxy_port))
            said += [
                f"The viewer proxy is http://{HOST}:{proxy_port}. "
                f"For https, trust {url}proxy-authority.pem, or run:",
                f'  chromium --user-data-dir="$(mktemp -d)" --proxy-server=http://{HOST}:{proxy_port} '
                f"--proxy-bypass-list='<-loopback>' --ignore-certificate-errors-spki-list={authority.pin}",
            ]
        print(*said, sep="\n", file=sys.stderr)
        wait_for_stop()


def _catalogue_of(files: list[Path]) -> Catalogue:
    # The open catalogue outlives its name, so nothing is left behind however the command ends.
    with scratch_folder("harvestry-replay-") as folder:
        path = Path(folder, "catalogue.sqlite")
        with progress_over(files, "Indexing") as progress:
            build_catalogue(path, files, progress=progress)
        return Catalogue(path)
