"""What a crawl's logs say of its URLs. A line that cannot be read is passed over."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from digital_asset_store.catalogue.places import host_in, place_of

_LONGEST_LINE = 65536
_STATUS = re.compile(r"-?[0-9]{1,5}")
_SIZE = re.compile(r"[0-9]{1,15}")


def fetches_in(logs: Sequence[Path]) -> Iterator[tuple[str, int, int | None, str, str, str]]:
    """URL, status, size, hops, referrer and seed, from each crawl.log in Heritrix's columns."""
    for line in _lines(logs, "crawl.log"):
        if len(fields := line.split(None, 11)) < 11:
            continue
        _, status, size, url, hops, via, _, _, _, _, seed = fields[:11]
        if _STATUS.fullmatch(status) and host_in(url):
            known_size = int(size) if _SIZE.fullmatch(size) else None
            yield url, int(status), known_size, _given(hops), _given(via), _given(seed)


def refusals_in(logs: Sequence[Path]) -> Iterator[tuple[str, str, str, str, str]]:
    """Place, URL, referrer, rule and reason, from each left-out.log."""
    for line in _lines(logs, "left-out.log"):
        if len(fields := line.split("\t", 2)) == 3 and host_in(fields[0]):
            rule, _, reason = fields[2].partition(":")
            yield place_of(fields[0]), fields[0], _given(fields[1]), rule[:100] or "unknown", reason.strip()


def _lines(logs: Sequence[Path], ending: str) -> Iterator[str]:
    # Replay must not wait for a log that has been lost. The result's check reports it.
    for path in (each for each in logs if each.name.endswith(ending) and each.is_file()):
        with path.open(encoding="utf-8", errors="replace", newline="\n") as file:
            while line := file.readline(_LONGEST_LINE):
                yield line.rstrip("\r\n")


def _given(field: str) -> str:
    return "" if field == "-" else field
