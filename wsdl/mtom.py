"""SOAP messages with one streamed MTOM attachment, read and written alike by servers and clients.

Neither spyne nor zeep can stream, so they see only a short placeholder where the attachment belongs.
"""

import base64
import secrets
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote

from lxml import etree
from multipart import MultipartError, MultipartSegment, PushMultipartParser, parse_options_header

from harvestry_common.errors import Malformed, TooLarge
from harvestry_common.files import BLOCK, blocks_of
from harvestry_common.limits import MAX_NESTING, too_deep

MAX_ENVELOPE_BYTES = 4 * 2**20
MAX_ATTRIBUTES = 100
# Each read passes through several layers of Python, which cost a sixth of a download at 256 KiB.
READ_BYTES = 2**20
XML = "text/xml; charset=utf-8"
PLACEHOLDER = secrets.token_bytes(18)

_PLACEHOLDER_TEXT = base64.b64encode(PLACEHOLDER).decode()
_XOP = "http://www.w3.org/2004/08/xop/include"
_ROOT_ID = "envelope@harvestry"
_ATTACHMENT_ID = "content@harvestry"


@dataclass(frozen=True)
class Attachment:
    """Bytes that can be gone through once. The size is needed to send them, and unknown on receipt."""

    blocks: Iterable[bytes]
    size: int | None = None

    @classmethod
    def of_bytes(cls, content: bytes) -> Self:
        return cls([content], len(content))

    @classmethod
    def of_file(cls, path: Path, offset: int, length: int) -> Self:
        return cls(blocks_of(path, offset, length), length)


def whole(attachment: Attachment, most: int, refusal: str) -> bytes:
    """Raises TooLarge as soon as more than `most` bytes have come."""
    content = bytearray()
    for block in attachment.blocks:
        content += block
        if len(content) > most:
            raise TooLarge(refusal)
    return bytes(content)


@dataclass(frozen=True)
class Message:
    envelope: etree._Element
    attachment: Attachment | None = None


@dataclass(frozen=True)
class Encoded:
    """A body of known length. With `__len__`, requests sends it with Content-Length instead of chunks."""

    content_type: str
    length: int
    blocks: Iterable[bytes]

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.blocks)


def encode(message: Message) -> Encoded:
    attachment = message.attachment
    if attachment is not None:
        place = next(each for each in message.envelope.iter() if each.text == _PLACEHOLDER_TEXT)
        place.text = None
        etree.SubElement(place, f"{{{_XOP}}}Include", href=f"cid:{_ATTACHMENT_ID}", nsmap={"xop": _XOP})
    xml = etree.tostring(message.envelope, encoding="utf-8", xml_declaration=True)
    if attachment is None:
        return Encoded(XML, len(xml), [xml])

    assert attachment.size is not None
    # The longest that MIME allows, which is also the quickest to search for.
    boundary = secrets.token_hex(35)
    head = (
        _part_head(boundary, 'application/xop+xml; charset=utf-8; type="text/xml"', _ROOT_ID)
        + xml
        + b"\r\n"
        + _part_head(boundary, "application/octet-stream", _ATTACHMENT_ID)
    )
    tail = f"\r\n--{boundary}--\r\n".encode()
    return Encoded(
        f'multipart/related; type="application/xop+xml"; boundary="{boundary}"; '
        f'start="<{_ROOT_ID}>"; start-info="text/xml"',
        len(head) + attachment.size + len(tail),
        chain([head], _exactly(attachment.size, attachment.blocks), [tail]),
    )


def _part_head(boundary: str, content_type: str, content_id: str) -> bytes:
    # MIME ignores the case. Told "binary" in lower case, zeep strips the line ends around a file.
    return (
        f"--{boundary}\r\nContent-Type: {content_type}\r\n"
        f"Content-Transfer-Encoding: BINARY\r\nContent-ID: <{content_id}>\r\n\r\n"
    ).encode()


def _exactly(size: int, blocks: Iterable[bytes]) -> Iterator[bytes]:
    """A short body must break the connection, or the receiver would wait for the rest."""
    for block in blocks:
        size -= len(block)
        if size < 0:
            break
        yield block
    if size:
        raise Malformed("The attachment changed in size while it was being sent.")


class _RelatedParser(PushMultipartParser):  # type: ignore[misc]
    def _create_segment(self, headerlist: list[tuple[str, str]]) -> Any:
        # The stock parser accepts only the parts of a form.
        return MultipartSegment(headerlist)


def decode(content_type: str, read: Callable[[int], bytes]) -> Message:
    """Read the envelope. The attachment stays on the wire until its blocks are asked for."""
    media_type, options = parse_options_header(content_type)
    if media_type == "text/xml":
        envelope = _parse(iter(lambda: read(BLOCK), b""), options.get("charset"))
        if _includes(envelope):
            raise Malformed("The envelope refers to an attachment, so send it as multipart/related (MTOM).")
        return Message(envelope)
    if media_type != "multipart/related":
        raise Malformed(
            f"SOAP 1.1 travels as text/xml or, with MTOM, multipart/related; this is {media_type[:80]!r}."
        )

    events = _events(options.get("boundary", ""), read)
    root = next(events, None)
    if root is None or _content_id(root) != options.get("start", _content_id(root)).strip("<> "):
        raise Malformed("The envelope must be the first part of an MTOM message.")
    envelope = _parse(iter(lambda: next(events), None), root.charset)
    includes = _includes(envelope)
    if not includes:
        _expect_end(events)
        return Message(envelope)
    place = includes[0].getparent()
    if len(includes) > 1 or place is None:
        raise Malformed("A message carries at most one attachment.")
    place.remove(includes[0])
    place.text = _PLACEHOLDER_TEXT
    content_id = unquote(includes[0].get("href", "")).removeprefix("cid:")
    return Message(envelope, Attachment(_attachment(events, content_id)))


def _includes(envelope: etree._Element) -> list[etree._Element]:
    return list(envelope.iter(f"{{{_XOP}}}Include"))


def _content_id(part: Any) -> str:
    return str(part.header("Content-Id", "")).strip("<> ")


def _events(boundary: str, read: Callable[[int], bytes]) -> Iterator[Any]:
    """For each part: its headers, its blocks, then None."""
    try:
        parser = _RelatedParser(boundary, max_header_count=16)
        overhead = 0
        while not parser.closed:
            block = read(READ_BYTES)
            overhead += len(block)
            for event in parser.parse(block):
                overhead -= len(event) if isinstance(event, bytes) else 0
                yield event
            if overhead > BLOCK:
                raise Malformed("The MTOM message has data outside its parts. Check its boundary.")
    except MultipartError as error:
        raise Malformed(f"The MTOM message is cut short or malformed: {error}.") from None


def _attachment(events: Iterator[Any], content_id: str) -> Iterator[bytes]:
    part = next(events, None)
    if part is None or _content_id(part) != content_id:
        raise Malformed(f"The part after the envelope must be its attachment, {content_id[:80]!r}.")
    if part.header("Content-Transfer-Encoding", "binary").strip().lower() not in ("binary", "8bit", "7bit"):
        raise Malformed("Send the attachment with Content-Transfer-Encoding: binary.")
    while (block := next(events)) is not None:
        yield block
    _expect_end(events)


def _expect_end(events: Iterator[Any]) -> None:
    if next(events, None) is not None:
        raise Malformed("The MTOM message has a part that its envelope does not refer to.")


def _parse(blocks: Iterable[bytes], charset: str | None) -> etree._Element:
    xml = bytearray()
    for block in blocks:
        xml += block
        if len(xml) > MAX_ENVELOPE_BYTES:
            raise envelope_too_large()
    try:
        parser = etree.XMLParser(
            encoding=charset, resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
        )
        envelope = etree.fromstring(bytes(xml), parser)
    except (etree.XMLSyntaxError, LookupError, ValueError) as error:
        if "Excessive depth" in str(error):
            raise too_deep("An envelope") from None
        raise Malformed(f"The envelope is not well-formed XML: {str(error)[:200]}.") from None
    if envelope.getroottree().docinfo.doctype:  # type: ignore[union-attr]
        raise Malformed("A SOAP envelope may not have a DOCTYPE.")
    if envelope.xpath(f"boolean({'/*' * (MAX_NESTING + 1)})"):
        raise too_deep("An envelope")
    if envelope.xpath(f"boolean(//*/@*[{MAX_ATTRIBUTES + 1}])") or _has_too_many_prefixes(envelope):
        raise Malformed(f"An element may have {MAX_ATTRIBUTES} attributes and as many namespaces in scope.")
    return envelope


def _has_too_many_prefixes(envelope: etree._Element) -> bool:
    """Copying an element takes time with the square of their number."""
    in_scope = 0
    for event, _ in etree.iterwalk(envelope, events=("start-ns", "end-ns")):
        in_scope += 1 if event == "start-ns" else -1
        if in_scope > MAX_ATTRIBUTES:
            return True
    return False


def envelope_too_large() -> TooLarge:
    return TooLarge(
        f"The envelope is over the limit of {MAX_ENVELOPE_BYTES // 2**20} MiB. Send files by MTOM."
    )
