"""A capture's body, as a browser would have saved it."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from digital_asset_store.catalogue import Catalogue
from digital_asset_store.catalogue.records import ANSWERS
from digital_asset_store.replay.selection import nearest
from harvestry_common.errors import Invalid, NotFound
from harvestry_common.warc.http import is_chunked, media_type
from wsdl.exploring import Payload
from wsdl.mtom import Attachment


def payload_at(path: Path, url: str, timestamp: str | None) -> Payload:
    with closing(Catalogue(path)) as catalogue:
        record = catalogue.explain(url)
        if record.outcome not in ANSWERS:
            raise NotFound(f"The result holds no capture of {url[:200]}. {record.reason}")
        if timestamp and not (len(timestamp) == 14 and timestamp.isascii() and timestamp.isdecimal()):
            raise Invalid("Give a capture's time as 14 digits, such as 20260302091504.", field="timestamp")
        when = timestamp or record.timestamp
        with nearest(catalogue, when, url, exact=True) as archived:
            kind = "".join(filter(str.isprintable, archived.header("content-type")))
            if archived.header("content-encoding") or is_chunked(archived.payload_head, archived.block):
                # The size is sent first, and reading twice needs no room on the disk.
                size = sum(map(len, archived.body()))
            else:
                size = archived.block.remaining

    def blocks() -> Iterator[bytes]:
        with closing(Catalogue(path)) as catalogue, nearest(catalogue, when, url, exact=True) as archived:
            yield from archived.body()

    return Payload(media_type(kind), kind, size, Attachment(blocks(), size))
