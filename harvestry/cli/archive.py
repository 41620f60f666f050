"""`harvestry archive`."""

from pathlib import Path
from typing import Annotated

import typer

from harvestry.cli.options import DEFAULT_DATA, CoreConfig, Data, group

app = group("Restore from the digital archive, or stand in for one.")


@app.command()
def restore(
    harvest: Annotated[
        int, typer.Argument(metavar="HARVEST", min=1, max=10**9, help="The harvest's number.")
    ],
    folder: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="DIR", help="The bag, on the store's machine, in place of the archive."
        ),
    ] = None,
    wait: Annotated[bool, typer.Option(help="Stay until it is restored, or has failed.")] = True,
    data: Data = DEFAULT_DATA,
    config: CoreConfig = None,
) -> None:
    """Bring a purged harvest back from the archive, checked against the checksums of its deposit.

    The core and the store do the work, so they must be running. Run again after a failure, it continues.
    """
    from harvestry.commands import archive_restore

    archive_restore.run(data, config, harvest, folder, wait=wait)


@app.command()
def receive(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Gets the packages. It is made if need be.")],
    port: Annotated[int, typer.Option(metavar="N", min=1, max=65535)] = 8090,
    host: Annotated[str, typer.Option(metavar="ADDRESS")] = "127.0.0.1",
    tls_certificate: Annotated[Path | None, typer.Option(metavar="FILE", help="To speak only HTTPS.")] = None,
    tls_key: Annotated[Path | None, typer.Option(metavar="FILE")] = None,
) -> None:
    """Serve the digital_archive contract: take packages in, check them and give receipts.

    Callers need the secret in DIR/secret, which the first run makes.
    """
    from harvestry.commands import archive_receive

    archive_receive.run(
        folder, host, port, (tls_certificate, tls_key or tls_certificate) if tls_certificate else None
    )
