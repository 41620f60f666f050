"""XML as it is found on the web, read forgivingly in a stream, with no entity ever expanded or fetched."""

import codecs
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from w3lib.encoding import read_bom, resolve_encoding

from harvestry_common.links import PartlyRead
from harvestry_common.urls import MAX_URL_LENGTH

MAX_ELEMENTS = 2_000_000

_CHUNK = 64 * 1024
_LONGEST_PROLOG = 64 * 1024
_ROOT = re.compile(
    rb"""(?: [^<]++ | <!--.*?--> | <\?[^>]*+> | <!(?!--)(?:[^<>"']++|"[^"]*+"|'[^']*+')*+ )*+
    (<) (?:[\w.-]++:)?+ ([A-Za-z_][\w.-]*+)""",
    re.DOTALL | re.VERBOSE,
)
_ENCODING = re.compile(rb"""\s*+<\?xml[^>]*?encoding\s*+=\s*+["']([\w-]++)""")
_STYLE_SHEET = re.compile(rb"""<\?xml-stylesheet[^<>]*?\shref\s*+=\s*+["']([^"'<>]++)""")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_CDATA_OR_STRAY = re.compile(
    rb"""<!\[CDATA\[.*?(?:\]\]>|\Z)
    | &(?!(?:amp|lt|gt|quot|apos|\#[0-9]++|\#x[0-9a-fA-F]++);)
    | </?(?:br|hr|img|li|p)(?:\s[^<>]*+)?(?<!/)>""",
    re.DOTALL | re.VERBOSE,
)


class Element(NamedTuple):
    """Names are in lower case, without their namespaces."""

    name: str
    parent: str
    attributes: Mapping[str, str]
    text: str
    bases: tuple[str, ...]
    """Each `xml:base` in force, the outermost first."""


def root_name(content: bytes) -> str:
    """Of the first element, in lower case. Its first few kilobytes are enough to tell what a document is."""
    root = _ROOT.match(_ascii_compatible(content[:_LONGEST_PROLOG])[0])
    return root[2].decode().lower() if root else ""


def style_sheets(content: bytes) -> list[str]:
    """What `<?xml-stylesheet ...?>` names."""
    prolog, encoding = _ascii_compatible(content[:_LONGEST_PROLOG])
    hrefs = _STYLE_SHEET.findall(prolog)
    return [href.decode(encoding, "replace").replace("&amp;", "&") for href in hrefs]


def elements(content: bytes) -> Iterator[Element]:
    """Each element as it ends, so children come before their parent."""
    from lxml import etree

    content, encoding = _ascii_compatible(content)
    if not (root := _ROOT.match(content, 0, _LONGEST_PROLOG)):
        return
    reader = _Reader()
    parser = etree.XMLParser(target=reader, recover=True, encoding="utf-8")  # type: ignore[arg-type]
    # The parser starts at the root, so it never sees a document type and knows of no entity.
    chunks = (chunk for piece in _mended(content, root.start(1)) for chunk in _chunks(piece))
    try:
        for text in codecs.iterdecode(chunks, encoding, "replace"):
            parser.feed(_NOT_IN_XML.sub("", text).encode())
            yield from reader.ended
            reader.ended.clear()
            if reader.begun > MAX_ELEMENTS:
                raise PartlyRead(f"it has more than {MAX_ELEMENTS:,} elements")
        parser.close()
    except etree.XMLSyntaxError:
        # What came before the damage still counts.
        pass
    yield from reader.ended


def _ascii_compatible(content: bytes) -> tuple[bytes, str]:
    """The document in a character set that agrees with ASCII, and the name of that."""
    encoding, mark = read_bom(content)
    if encoding and encoding != "utf-8":
        return content[len(mark or b"") :].decode(encoding, "replace").encode(), "utf-8"
    declared = _ENCODING.match(content, 0, 200)
    encoding = (declared and resolve_encoding(declared[1].decode())) or "utf-8"
    return content, "utf-8" if encoding.startswith("utf") else encoding


def _mended(content: bytes, start: int) -> Iterator[memoryview]:
    """The document in pieces, with stray ampersands escaped and without the tags that HTML leaves open."""
    whole = memoryview(content)
    for found in islice(_CDATA_OR_STRAY.finditer(content, start), MAX_ELEMENTS):
        if not content.startswith(b"<!", found.start()):
            yield whole[start : found.start()]
            yield memoryview(b"&amp;" if found[0] == b"&" else b"")
            start = found.end()
    yield whole[start:]


def _chunks(piece: memoryview) -> Iterator[bytes]:
    for start in range(0, len(piece), _CHUNK):
        yield bytes(piece[start : start + _CHUNK])


def _local(name: str) -> str:
    return name.rpartition("}")[2].rpartition(":")[2].lower()


class _Reader:
    """Receives the parser's events, in place of a tree."""

    def __init__(self) -> None:
        self.ended: list[Element] = []
        self.begun = 0
        self._open = [Element("", "", {}, "", ())]
        self._text: list[str] = []

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        parent = self._open[-1]
        named = {_local(name): value for name, value in attributes.items()}
        base = named.get("base", "")
        bases = (*parent.bases[-3:], base) if 0 < len(base) <= MAX_URL_LENGTH else parent.bases
        self._open.append(Element(_local(tag), parent.name, named, "", bases))
        self._text.clear()
        self.begun += 1

    def data(self, text: str) -> None:
        self._text.append(text)

    def end(self, tag: str) -> None:
        name, parent, attributes, _, bases = self._open.pop()
        self.ended.append(Element(name, parent, attributes, "".join(self._text).strip(), bases))
        self._text.clear()

    def close(self) -> None:
        pass
