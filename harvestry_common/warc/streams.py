"""The bytes under an archive's records: a plain file, or one gzip member at a time."""

import re
from typing import IO

from zlib_ng import zlib_ng

GZIP_MAGIC = b"\x1f\x8b\x08"
READ_SIZE = 32 * 1024
INFLATE_SIZE = 512 * 1024


class Damage(Exception):
    """The bytes of the current record make no sense. Whoever catches this knows the file and offset."""


class Stream:
    """A plain file, with look-ahead."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._buffer = b""
        self._at = 0
        self._position = file.tell()

    def _read(self) -> bytes:
        piece = self._file.read(READ_SIZE)
        self._position += len(piece)
        return piece

    def _more(self) -> bytes:
        return self._read()

    def _extend(self) -> bool:
        more = self._more()
        if more:
            self._buffer = self._buffer[self._at :] + more
            self._at = 0
        return bool(more)

    def seek(self, offset: int) -> None:
        self._position = self._file.seek(offset)
        self._buffer, self._at = b"", 0

    def tell(self) -> int:
        return self._position - (len(self._buffer) - self._at)

    def start_record(self) -> int | None:
        """The offset of the next record, or None at the end of the file."""
        self.skip_line_ends()
        return self.tell() if self.peek(1) else None

    def peek(self, size: int) -> bytes:
        while len(self._buffer) - self._at < size and self._extend():
            pass
        return self._buffer[self._at : self._at + size]

    def peek_through(self, ending: re.Pattern[bytes], limit: int) -> bytes | None:
        """The next bytes up to and including `ending`, if it comes within `limit`."""
        while not (found := ending.search(self._buffer, self._at, self._at + limit)):
            if len(self._buffer) - self._at >= limit or not self._extend():
                return None
        return self._buffer[self._at : found.end()]

    def take(self, most: int) -> bytes:
        """Up to `most` bytes; none only at the end."""
        if self._at == len(self._buffer):
            self._buffer, self._at = self._more(), 0
        piece = self._buffer[self._at : self._at + most]
        self._at += len(piece)
        return piece

    def skip(self, size: int) -> int:
        """Returns how many bytes there were to skip."""
        left = size
        while left > len(self._buffer) - self._at:
            left -= len(self._buffer) - self._at
            self._buffer, self._at = self._more(), 0
            if not self._buffer:
                return size - left
        self._at += left
        return size

    def skip_line_ends(self) -> bytes:
        """Returns the first few of them."""
        first = b""
        while True:
            ahead = self.peek(8)
            count = len(ahead) - len(ahead.lstrip(b"\r\n"))
            self._at += count
            first = first or ahead[:count]
            if count < 8:
                return first


class GzipStream(Stream):
    """Ends where the current gzip member ends, until `start_record` opens the next."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self._unread = b""
        self._inflater = zlib_ng.decompressobj(31)

    def _more(self) -> bytes:
        inflater = self._inflater
        while not inflater.eof:
            packed = self._unread or self._read()
            try:
                piece = inflater.decompress(packed, INFLATE_SIZE)
            except zlib_ng.error as error:  # type: ignore[misc]  # Its stub is not typed as a class.
                raise Damage(f"the gzip data is damaged ({str(error).rpartition(': ')[2]})") from None
            self._unread = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
            if piece:
                return piece
            if not packed and not inflater.eof:
                raise Damage("the file is cut off in the middle of this record")
        return b""

    def seek(self, offset: int) -> None:
        super().seek(offset)
        self._unread = b""

    def tell(self) -> int:
        """A position in the compressed file, meaningful between members."""
        return self._position - len(self._unread)

    @property
    def inflated(self) -> bool:
        """Whether the member has been read to its end, and its checksum was right."""
        return self._inflater.eof

    def ends_with(self, closing: bytes) -> bool:
        """Whether the member is known to hold just this more."""
        left = len(self._buffer) - self._at
        return self._inflater.eof and left == len(closing) and self._buffer.endswith(closing)

    def start_record(self) -> int | None:
        self._unread = self._unread or self._read()
        if not self._unread:
            return None
        self._inflater = zlib_ng.decompressobj(31)
        self._buffer, self._at = b"", 0
        return self.tell()


def find(file: IO[bytes], pattern: re.Pattern[bytes], start: int, longest: int) -> int | None:
    """The offset of the first match at or after `start`. No match is longer than `longest`."""
    while True:
        file.seek(start)
        window = file.read(READ_SIZE + longest)
        if found := pattern.search(window):
            return start + found.start()
        if len(window) < READ_SIZE + longest:
            return None
        start += READ_SIZE
