"""URL patterns: which URLs a permission covers.

`example.org` is that host, with or without www. `*.example.org` adds every host under it, and
`example.org/docs` narrows it to a folder. http and https are alike; labels and path segments match whole.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Self
from urllib.parse import urlsplit

from harvestry_common.domains import without_www
from harvestry_common.errors import Invalid
from harvestry_common.urls import parse_seed

_LONGEST_HOST = 253
_LONGEST_PATTERN = 2000


def _parts(url: str) -> tuple[str, int | None, str]:
    parts = urlsplit(url)
    host = (parts.hostname or "").rstrip(".")
    return (f"[{host}]" if ":" in host else host), parts.port, parts.path


def hosts_above(url: str) -> list[str]:
    """Every host that a pattern covering this URL can have."""
    labels = _parts(url)[0].split(".")
    return [".".join(labels[start:]) for start in range(len(labels))]


@dataclass(frozen=True)
class Pattern:
    host: str
    port: int | None = None
    subdomains: bool = False
    path: str = ""

    @classmethod
    @lru_cache(10_000)
    def parse(cls, text: str) -> Self:
        scheme, rest = re.fullmatch(r"(?is)(https?://)?(.*)", text.strip()).groups()  # type: ignore[union-attr]
        subdomains = rest.startswith("*.")
        rest = rest.removeprefix("*.").removesuffix("/*")
        if re.search(r"[?#]", rest):
            raise Invalid(
                f"{text[:200]!r} is not a URL pattern, which names a host or a folder. Leave off the ? or # "
                "and all after it.",
                field="patterns",
            )
        try:
            if re.search(r"[*\s]", rest) or "://" in rest:
                raise Invalid("")
            host, port, path = _parts(parse_seed(f"{scheme or 'https://'}{rest}"))
        except Invalid:
            raise Invalid(
                f"{text[:200]!r} is not a URL pattern. Write example.org for a host, *.example.org for all "
                "hosts under it too, or example.org/folder for a part of it.",
                field="patterns",
            ) from None
        # Reading it as a URL drops a port that is the scheme's default.
        typed_port = re.match(r"[^/]*:([0-9]+)(/|$)", rest)
        port = int(typed_port[1]) if typed_port else port
        return cls(host if subdomains else without_www(host), port, subdomains, path.rstrip("/"))

    @classmethod
    def for_host_of(cls, url: str) -> Self:
        host, port, _ = _parts(url)
        return cls(without_www(host), port)

    def covers(self, url: str) -> bool:
        host, port, path = _parts(url)
        under = self.subdomains and host.endswith(f".{self.host}")
        return (
            (under or self.host in (host, without_www(host)))
            and self.port in (None, port or (443 if url.startswith("https:") else 80))
            and f"{path}/".startswith(f"{self.path}/")
        )

    def __str__(self) -> str:
        return (
            f"{'*.' if self.subdomains else ''}{self.host}{f':{self.port}' if self.port else ''}{self.path}"
        )


def parse_listed(typed: str, *, whole_host: bool) -> Pattern:
    """For the do-not-harvest and slow-down lists, where a slip would leave a site unprotected unnoticed."""
    if len(typed) > _LONGEST_PATTERN:
        raise Invalid(f"A site takes at most {_LONGEST_PATTERN:,} characters. Give a folder above it.")
    if "@" in typed.rpartition("://")[2].partition("/")[0]:
        raise Invalid("That is a mail address, or holds a login. Give the site alone, such as example.org.")
    pattern = Pattern.parse(typed)
    if len(pattern.host) > _LONGEST_HOST:
        raise Invalid(f"A host name has at most {_LONGEST_HOST} characters. Check the address.")
    if any(mark in pattern.host for mark in ",;") or "" in pattern.host.split("."):
        raise Invalid(f"{pattern} is no host name. Put each site on a line of its own, without commas.")
    if not any(mark in typed for mark in ".:"):
        raise Invalid(f"“{typed.strip()}” has no domain. Write a site such as example.org.")
    if whole_host and (pattern.path or pattern.port):
        whole = Pattern(pattern.host, subdomains=pattern.subdomains)
        raise Invalid(f"A slow-down holds for a whole host, so write {whole} without a port or a folder.")
    return pattern
