"""An exclusion in curators' words, and the expression that says the same to a harvester."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from harvestry_common.errors import Invalid
from harvestry_common.expressions import check_expression
from harvestry_common.urls import host_of, parse_seed


class Reach(StrEnum):
    HOST = "host"
    FOLDER = "folder"
    CONTAINING = "containing"
    EXPRESSION = "expression"


@dataclass(frozen=True)
class Exclusion:
    words: str
    """To follow "excluded"."""
    expression: str
    host: str = ""
    """The only one whose URLs it can match, if that is known."""


def read_exclusion(reach: Reach, text: str) -> Exclusion:
    if not (text := text.strip()):
        raise Invalid("Say what to exclude.", field="text")
    exclusion = _READERS[reach](text)
    check_expression(exclusion.expression, "text")
    return exclusion


def _literally(text: str) -> str:
    # Curators read the result, and the library's own escaping would put a backslash before each slash.
    return re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", text)


def _address(text: str) -> str:
    if re.fullmatch(r"[\w-]*(/.*)?", text):
        raise Invalid(
            "Begin with the host, as in example.org/calendar/. For a folder on any host, exclude the "
            "addresses containing it.",
            field="text",
        )
    if "*" in text.partition("://")[2 if "://" in text else 0].partition("/")[0]:
        raise Invalid(
            r"Name one host. For all of a domain's, use an expression: https?://([^/]*\.)?example\.org/.*",
            field="text",
        )
    try:
        return parse_seed(text)
    except Invalid:
        raise Invalid(
            "That cannot be read as an address. Give one like example.org or example.org/calendar/.",
            field="text",
        ) from None


def _host(text: str) -> Exclusion:
    host = host_of(_address(text))
    return Exclusion(f"the host {host}", f"https?://{_literally(host)}(:[0-9]+)?/.*", host)


def _folder(text: str) -> Exclusion:
    url = _address(text)
    folder = url.partition("://")[2].partition("?")[0].rstrip("/")
    return Exclusion(f"the folder {folder}/", f"https?://{_literally(folder)}([/?].*)?", host_of(url))


_READERS: dict[Reach, Callable[[str], Exclusion]] = {
    Reach.HOST: _host,
    Reach.FOLDER: _folder,
    Reach.CONTAINING: lambda text: Exclusion(f"addresses containing “{text}”", f"(?i).*{_literally(text)}.*"),
    Reach.EXPRESSION: lambda text: Exclusion(f"addresses matching {text}", text),
}
