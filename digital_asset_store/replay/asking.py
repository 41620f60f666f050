"""What a request's headers say of who is asking."""

from wsgiref.types import WSGIEnvironment

from digital_asset_store.misses import Miss
from digital_asset_store.replay.addresses import Address, Mode, as_browsers_write


def wants_a_page(environ: WSGIEnvironment) -> bool:
    return environ.get("HTTP_SEC_FETCH_DEST") != "empty" and environ.get("HTTP_ACCEPT", "").startswith(
        "text/html"
    )


def will_run_it(environ: WSGIEnvironment) -> bool:
    """Whether a browser is about to show the answer as a document, and not hand it to a script."""
    if destination := environ.get("HTTP_SEC_FETCH_DEST"):
        return destination in ("document", "iframe", "frame", "object", "embed")
    # That header is sent only over https and to this machine.
    return "HTTP_UPGRADE_INSECURE_REQUESTS" in environ


def miss_in(environ: WSGIEnvironment, address: Address, page: Address | None) -> Miss | None:
    # A harvester could not repeat a POST, and the unaltered captures are for other programs.
    if environ["REQUEST_METHOD"] != "GET" or address.mode is Mode.IDENTITY:
        return None
    framed = environ.get("HTTP_SEC_FETCH_DEST", "document") != "document"
    embedded = bool(page) and framed and "HTTP_SEC_FETCH_USER" not in environ
    return Miss(
        as_browsers_write(address.wanted),
        as_browsers_write(page.wanted) if page else "",
        is_requisite=address.mode is Mode.REWRITTEN and (embedded or not wants_a_page(environ)),
    )


def body_of(environ: WSGIEnvironment, most: int) -> bytes | None:
    """None if it is longer than `most`, or does not say how long it is."""
    stated = environ.get("CONTENT_LENGTH", "")
    if not (stated.isascii() and stated.isdigit() and len(stated) < 12 and int(stated) <= most):
        return None
    body, left = [], int(stated)
    while left and (piece := environ["wsgi.input"].read(left)):
        body.append(piece)
        left -= len(piece)
    return b"".join(body)
