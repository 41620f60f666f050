"""The links of a PDF. PDFium reads it in a process of its own, which may hang or crash at no cost."""

import ctypes
import resource
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from tempfile import TemporaryFile
from typing import IO
from urllib.parse import quote

from harvestry_common.links import PartlyRead

SIGNATURE = b"%PDF-"
MAX_SECONDS = 10
MAX_MEMORY = 512 * 1024 * 1024
MAX_LINKS = 100_000

_LONGEST_LINK = 4096
_PRINTABLE = bytes(range(0x20, 0x7F))


def pdf_links(blocks: Iterable[bytes]) -> Iterator[str]:
    """Of its link annotations, as written."""
    try:
        with TemporaryFile() as document, TemporaryFile() as found:
            if not _copy(blocks, document):
                return
            trouble = _read_apart(document, found)
            found.seek(0)
            yield from (line[:-1].decode() for line in found if line.endswith(b"\n"))
    except OSError as error:
        trouble = f"the PDF could not be opened for reading ({error.strerror})"
    if trouble:
        raise PartlyRead(trouble)


def _copy(blocks: Iterable[bytes], document: IO[bytes]) -> bool:
    """Whether it may have links. These are named `/URI`, unless they are compressed in object streams."""
    may_link, tail = False, b""
    for block in blocks:
        document.write(block)
        joined = tail + block
        may_link, tail = may_link or b"/URI" in joined or b"/ObjStm" in joined, joined[-8:]
    document.seek(0)
    return may_link


def _read_apart(document: IO[bytes], found: IO[bytes]) -> str:
    command = [sys.executable, "-P", "-m", __name__]
    try:
        # In a session of its own, so that Ctrl-C does not make a sound PDF look damaged.
        ended = subprocess.run(
            command,
            stdin=document,
            stdout=found,
            stderr=subprocess.DEVNULL,
            timeout=MAX_SECONDS,
            start_new_session=True,
        )
    except subprocess.TimeoutExpired:
        return f"the PDF took more than {MAX_SECONDS} s to read"
    return "the PDF is damaged, locked or too complex" if ended.returncode else ""


def _links_in(file: IO[bytes]) -> Iterator[bytes]:
    import pypdfium2
    from pypdfium2 import raw

    document = pypdfium2.PdfDocument(file)
    link, text = raw.FPDF_LINK(), ctypes.create_string_buffer(_LONGEST_LINK)
    for page in document:
        position = ctypes.c_int(0)
        while raw.FPDFLink_Enumerate(page, ctypes.byref(position), ctypes.byref(link)):
            action = raw.FPDFLink_GetAction(link)
            if action and 1 < raw.FPDFAction_GetURIPath(document, action, text, len(text)) <= len(text):
                yield text.value
        page.close()


def _main() -> None:
    # The limit on processor time ends this process even if the crawl has been killed.
    limits = {resource.RLIMIT_CPU: MAX_SECONDS, resource.RLIMIT_AS: MAX_MEMORY, resource.RLIMIT_CORE: 0}
    for kind, limit in limits.items():
        # Refused where the operator has set a lower one.
        with suppress(ValueError):
            resource.setrlimit(kind, (limit, limit))
    links = _links_in(sys.stdin.buffer)
    for link in islice(links, MAX_LINKS):
        print(quote(link.translate(None, b"\t\r\n"), _PRINTABLE), flush=True)
    sys.exit(1 if next(links, None) else 0)


if __name__ == "__main__":
    _main()
