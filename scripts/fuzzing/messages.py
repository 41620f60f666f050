"""SOAP messages with MTOM attachments. An input is a Content-Type, a line end and the body."""

from base64 import b64encode
from collections.abc import Iterable

from lxml import etree

from fuzzing import Target, chance_of, cut, words
from harvestry_common.errors import HarvestryError
from wsdl import mtom

INCLUDE = b'<x:Include xmlns:x="http://www.w3.org/2004/08/xop/include" href="cid:f%40t"/>'


def received(content_type: str, blocks: Iterable[bytes]) -> tuple[bytes, bytes | None] | None:
    source = filter(None, blocks)
    try:
        message = mtom.decode(content_type, lambda _: next(source, b""))
        return etree.tostring(message.envelope), message.attachment and b"".join(message.attachment.blocks)
    except HarvestryError:
        return None


def check(data: bytes) -> None:
    first, _, body = data.partition(b"\n")
    content_type, chance = first.decode("latin-1"), chance_of(data)
    whole, in_pieces = received(content_type, [body]), received(content_type, cut(body, chance))
    # The library refuses some faults in the framing only when it sees them in one block.
    assert whole == in_pieces or None in (whole, in_pieces)

    envelope = etree.fromstring(b"<e><file>%b</file></e>" % b64encode(mtom.PLACEHOLDER))
    expected = etree.tostring(envelope), data
    sent = mtom.encode(mtom.Message(envelope, mtom.Attachment.of_bytes(data)))
    wire = b"".join(sent)
    assert len(wire) == len(sent)
    assert received(sent.content_type, cut(wire, chance)) == expected
    assert received(sent.content_type, [wire[: chance.randrange(len(wire) - 2)]]) is None


def seeds() -> list[bytes]:
    related = b'multipart/related; boundary="B"; start="<r>"\n'
    root = b"--B\r\nContent-Type: application/xop+xml; charset=utf-8\r\nContent-ID: <r>\r\n\r\n"
    part = b"\r\n--B\r\nContent-Transfer-Encoding: binary\r\nContent-ID: <f@t>\r\n\r\n"
    return [
        b'text/xml; charset=utf-8\n<?xml version="1.0"?><s:E xmlns:s="urn:s" a="1"><b>text</b></s:E>',
        related + root + b"<e/>\r\n--B--\r\n",
        related + root + b"<e><f>" + INCLUDE + b"</f></e>" + part + b"\r\n--\0\xff\r\n--B--\r\n",
    ]


MTOM = Target(
    check,
    seeds,
    words(
        "\r\n--B\r\n \r\n--B-- \r\n\r\n \r\n· Content-Length:·4\r\n Content-Length:·²\r\n Content-ID: base64 "
        "Content-Disposition:·form-data\r\n ;charset= utf-16 utf-7 latin-1 hex idna <!DOCTYPE·e> <![CDATA[ "
        f"&#0; &amp; <!--c--> <?p?> ·xmlns:a='u' %00 %ff {INCLUDE.decode().replace(' ', '·')}"
    ),
)
