"""WARC files for tests, written by warcio so that our reader is not checked against our writer."""

import base64
import hashlib
import uuid
from io import BytesIO

from warcio.recordloader import ArcWarcRecord
from warcio.statusandheaders import StatusAndHeaders, StatusAndHeadersParser
from warcio.warcwriter import WARCWriter

WHEN = "20200601120000"
PROFILES = "http://netpreserve.org/warc/1.1/revisit/"


def digest(content, algorithm="sha1"):
    return f"{algorithm}:{base64.b32encode(hashlib.new(algorithm, content).digest()).decode()}"


def chunked(body, size):
    chunks = [body[at : at + size] for at in range(0, len(body), size)]
    return b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in chunks) + b"0\r\n\r\n"


def iso(when):
    return f"{when[:4]}-{when[4:6]}-{when[6:8]}T{when[8:10]}:{when[10:12]}:{when[12:]}Z"


def http_head(status=200, mime="text/html", headers=()):
    lines = [f"HTTP/1.1 {status} Some Reason", *([f"Content-Type: {mime}"] if mime else []), *headers]
    return "\r\n".join([*lines, "", ""]).encode()


def record(kind, url, block, when=WHEN, content_type="application/http; msgtype=response", **fields):
    """`fields` are further WARC fields: `Payload_Digest` gives WARC-Payload-Digest."""
    named = {"Type": kind, "Record_ID": f"<urn:uuid:{uuid.uuid4()}>", "Target_URI": url, "Date": iso(when)}
    named = [(f"WARC-{name.replace('_', '-')}", value) for name, value in (named | fields).items() if value]
    header = StatusAndHeaders("", named, protocol="WARC/1.1")
    http, length = None, len(block)
    if kind == "revisit" and block:  # warcio writes a revisit's HTTP headers, and never its stream.
        http, block = StatusAndHeadersParser([], verify=False).parse(BytesIO(block)), b""
    return ArcWarcRecord("warc", kind, header, BytesIO(block), http, content_type, length)


def response(url, body=b"<p>Hello</p>", *, when=WHEN, status=200, mime="text/html", headers=(), **fields):
    body = body.encode() if isinstance(body, str) else body
    fields.setdefault("Payload_Digest", digest(body))
    return record("response", url, http_head(status, mime, headers) + body, when, **fields)


def redirect(url, location, *, when=WHEN):
    return response(url, b"", when=when, status=301, headers=[f"Location: {location}"])


def revisit(url, payload_digest, *, when=WHEN, head=b"", profile="identical-payload-digest", **fields):
    return record(
        "revisit", url, head, when, Payload_Digest=payload_digest, Profile=PROFILES + profile, **fields
    )


def write_warc(path, *records):
    """Gzipped if the name says so. Returns the offset of each record."""
    offsets = []
    with path.open("wb") as file:
        writer = WARCWriter(file, gzip=path.suffix == ".gz")
        for each in records:
            offsets.append(file.tell())
            writer.write_record(each)
    return offsets


def three_pages(path):
    return write_warc(path, *(response(f"http://a.test/{name}", f"<p>page {name}</p>") for name in "abc"))


def overwrite(path, offset, replacement):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(replacement)
