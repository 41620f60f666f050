"""Finding the seeds in a cell."""

import re

from core_server.importing.sheets import Cell
from harvestry_common.errors import Invalid
from harvestry_common.urls import parse_seed

_HOST = r"(?:(?:[\w-]{1,63}\.){1,20}[^\W\d_][\w-]{1,62}\.?|\d{1,3}(?:\.\d{1,3}){3}|localhost)(?::\d+)?"
# Any word would pass for a host name, so without a scheme it takes a domain.
_ADDRESS = re.compile(rf"https?://\S|(?://)?{_HOST}(?:[/?#]|$)", re.IGNORECASE)
_PLAINLY_NEW = re.compile(r"https?://|www\.", re.IGNORECASE)
_HOST_ALONE = re.compile(rf"(?:https?://)?{_HOST}/?", re.IGNORECASE)
_WORD = re.compile(r"<[^<>\s]+>|\S+")
_SEPARATORS = ",;|"


def is_address(text: str) -> bool:
    return bool(_ADDRESS.match(text))


def holds_addresses(text: str) -> bool:
    """Whether there is nothing else in it."""
    found = _split(text[:10_000])
    return bool(found) and all(map(is_address, found))


def _split(text: str) -> list[str]:
    found = []
    for word in _WORD.findall(text):
        if word.startswith("<") and word.endswith(">"):
            found.append(word[1:-1])
        elif word := word.strip(f'{_SEPARATORS}"“”'):
            found += _split_word(word)
    return found


def _split_word(word: str) -> list[str]:
    """Addresses hold commas and semicolons too, so one separates only where another address must follow."""
    first, *rest = re.split(f"([{_SEPARATORS}]+)", word, maxsplit=2000)
    found = [first]
    for separator, piece in zip(rest[::2], rest[1::2], strict=True):
        in_a_path = separator == "," or "?" in found[-1]
        if _PLAINLY_NEW.match(piece) or (
            is_address(piece) and (not in_a_path or _HOST_ALONE.fullmatch(found[-1]))
        ):
            found.append(piece)
        else:
            found[-1] += separator + piece
    return found


def as_written(seed: str) -> str:
    """So that `seeds_in` reads it back whole."""
    return seed if _split(seed) == [seed] else f"<{seed}>"


def seeds_in(cell: Cell) -> list[str]:
    if cell.link and not holds_addresses(cell.text):
        return [_seed(cell.link)]
    seeds = [seed for line in cell.text.splitlines() for seed in _seeds_in_line(line)]
    if is_address(cell.link) and len(seeds) == 1:
        linked = _seed(cell.link)
        if gist(linked) != gist(seeds[0]):
            raise Invalid(
                f"The cell shows {cell.text[:200]} but links to {cell.link[:200]}. "
                "Correct the one that is wrong, or remove the link."
            )
    return seeds


def _seeds_in_line(line: str) -> list[str]:
    found = _split(line)
    if not all(map(is_address, found)) and " " in line and not any(map(is_address, found)):
        found = [line]
    seeds = [_seed(each) for each in found]
    for before, after in zip(line.split(), line.split()[1:], strict=False):
        has_path = "/" in before.rpartition("://")[2].rstrip("/") and before[-1] not in f"{_SEPARATORS}>"
        if "://" in before and has_path and is_address(after) and not _PLAINLY_NEW.match(after):
            raise Invalid(
                f"“{before[:200]} {after[:200]}” may be one address or two. "
                "Write the space as %20, or begin the second with https://."
            )
    return seeds


def _seed(text: str) -> str:
    if not is_address(text) and "://" not in text:
        raise Invalid(f"“{text[:80]}” is not a web address. Give one such as https://example.org/.")
    return parse_seed(text)


def gist(seed: str) -> str:
    return seed.partition("://")[2].removeprefix("www.").rstrip("/")


def spellings(seed: str) -> list[str]:
    """The seeds that have the same gist."""
    starts = ("http://", "https://", "http://www.", "https://www.")
    return [f"{start}{gist(seed)}{end}" for start in starts for end in ("", "/")]
