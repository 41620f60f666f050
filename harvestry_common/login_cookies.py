"""Cookies that a curator has exported from a browser, in whichever form the browser or its extension gave."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import accumulate
from typing import Any
from urllib.parse import urlsplit

from harvestry_common.domains import domain_of
from harvestry_common.errors import Invalid
from harvestry_common.urls import host_of, origin_of, resolve

MOST_FILE_BYTES = 5 * 10**6
MOST_COOKIES = 150
MOST_BYTES = 32_000

Stored = tuple[str, str, str]
"""An origin, and a name and value in its `localStorage`."""

_LATEST = 253402214400  # The end of the year 9999.
_FORMS = "a cookies.txt file, the JSON of a browser's extension or of Playwright, or the Cookie header"
_HEADER = re.compile(r"""(?:^[ \t]*|-H \$?['"])cookie:[ \t]*\n?|(?:-b|--cookie) \$?['"]""", re.I | re.M)
_NAME = re.compile(r"[^\s;=,\"\x00-\x1f\x7f]+")
_SPOILS_A_VALUE = re.compile(r"[;\x00-\x1f\x7f\ud800-\udfff]")
_DOMAIN = re.compile(r"[a-z0-9._:\[\]-]{1,253}")
_EXPIRY = ("expires raw", "expirationdate", "expires", "expiry")


@dataclass(frozen=True, kw_only=True)
class Cookie:
    name: str
    value: str = field(repr=False)
    domain: str
    subdomains: bool = False
    path: str = "/"
    secure: bool = False
    expires: int = 0
    """In seconds since 1970. 0 leaves it to the site."""

    @property
    def expires_at(self) -> datetime | None:
        return datetime.fromtimestamp(self.expires, UTC) if self.expires else None

    @property
    def has_expired(self) -> bool:
        return 0 < self.expires <= time.time()

    @property
    def line(self) -> bytes:
        """In Netscape's format, which libcurl reads."""
        flags = [str(each).upper() for each in (self.subdomains, self.secure)]
        domain = f".{self.domain}" if self.subdomains else self.domain
        return "\t".join(
            [domain, flags[0], self.path, flags[1], str(self.expires), self.name, self.value]
        ).encode()

    def is_of(self, site: str) -> bool:
        """Of the site's registered domain, since its pages may call on api.example.org."""
        host = host_of(site).strip("[]")
        return self.domain == host or domain_of(self.domain) == domain_of(host)


def text_of(content: bytes) -> str:
    """Of a file of cookies or steps."""
    from charset_normalizer import from_bytes

    encodings = ["utf_8", "utf_16", "cp1252"]
    return str(from_bytes(content, cp_isolation=encodings, threshold=10).best() or "")


def read_cookies(content: bytes, site: str) -> tuple[Cookie, ...]:
    """Only the site's: an export may hold a whole browser's. A refusal never repeats a value."""
    if len(content) > MOST_FILE_BYTES:
        raise _refusal("The cookies take more than 5 MB. Export only those of the site.")
    text = text_of(content).replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff").strip("\n ")
    found = list(_in_any_form(text, site))
    if not found:
        raise _refusal(f"No cookie was found. Give {_FORMS}.")
    if not (own := [each for each in found if each.is_of(site)]):
        others = ", ".join(sorted({each.domain for each in found})[:3])
        raise _refusal(
            f"None of the cookies is for {host_of(site)}: they are for sites such as {others}. Export them "
            "while that site is open, or correct the address that the login is used for."
        )
    if not all(map(is_sound, own)):
        raise _refusal(
            "One of the cookies holds a stray semicolon, equals sign or control character. "
            "Export them again, unedited."
        )
    live = {(each.domain, each.path, each.name): each for each in own if not each.has_expired}
    if not live:
        raise _refusal(
            "The site's cookies have all expired. Log in again in the browser, and export them anew."
        )
    if len(live) > MOST_COOKIES or sum(len(each.line) for each in live.values()) > MOST_BYTES:
        raise _refusal(
            f"A login holds at most {MOST_COOKIES} cookies and {MOST_BYTES // 1000} kB. Log in afresh in a "
            "private window, and export the cookies of that."
        )
    return tuple(live.values())


def storage_in(state: Any, site: str) -> tuple[Stored, ...]:
    """The site's `localStorage`, from Playwright's storage state. Whatever else it is given holds none."""
    items: list[Stored] = []
    with suppress(TypeError, KeyError, AttributeError):
        for each in state["origins"]:
            if (origin := resolve(each["origin"], "/")) and domain_of(host_of(origin)) == domain_of(
                host_of(site)
            ):
                items += [
                    (origin_of(origin), str(it["name"]), str(it["value"])) for it in each["localStorage"]
                ]
    # Tokens are short, and caches long.
    items.sort(key=lambda item: len(item[2]))
    sizes = accumulate(sum(map(len, item)) for item in items)
    return tuple(item for item, size in zip(items, sizes, strict=True) if size <= MOST_BYTES)


def read_storage(content: bytes, site: str) -> tuple[Stored, ...]:
    with suppress(ValueError, RecursionError):
        return storage_in(json.loads(content), site)
    return ()


def _in_any_form(text: str, site: str) -> Iterator[Cookie]:
    if text.lstrip().startswith(("[", "{")):
        return _in_json(text, site)
    if header := _HEADER.search(text):
        line = text[header.end() :].partition("\n")[0]
        if quote := re.search("['\"]", header[0]):
            line = line.partition(quote[0])[0]
        return _in_header(line, site)
    lines = [
        (number, line)
        for number, each in enumerate(text.split("\n"), 1)
        if (line := each.lstrip().removeprefix("#HttpOnly_")).strip() and not line.startswith("#")
    ]
    if lines and all(_NAME.fullmatch(line.partition("=")[0]) and "=" in line for _, line in lines):
        return _in_header(";".join(line for _, line in lines), site)
    return (_in_netscape_line(number, line) for number, line in lines)


def _in_header(line: str, site: str) -> Iterator[Cookie]:
    for pair in line.split(";"):
        name, equals, value = pair.strip().partition("=")
        if equals:
            secure = site.startswith("https:")
            yield cookie_from({"name": name, "value": value, "secure": secure}, site)


def _in_netscape_line(number: int, line: str) -> Cookie:
    # Pasting often turns the tabs into spaces.
    columns = [
        each.strip() for each in (line.split("\t", 6) if "\t" in line.rstrip() else line.split(None, 6))
    ]
    if len(columns) < 6 or {columns[1].upper(), columns[3].upper()} - {"TRUE", "FALSE"}:
        raise _refusal(
            f"Line {number} is not a cookie, with the seven columns of cookies.txt. Give {_FORMS}."
        )
    domain, subdomains, path, secure, expires, name, value = [*columns, ""][:7]
    given = {
        "domain": domain,
        "path": path,
        "secure": secure,
        "expires": expires,
        "name": name,
        "value": value,
    }
    return cookie_from(given | {"hostOnly": subdomains.upper() == "FALSE"}, "")


def _in_json(text: str, site: str) -> Iterator[Cookie]:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        where = f" at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise _refusal(f"The JSON is broken{where}. Export the cookies again, and give all of it.") from None
    if isinstance(data, dict):
        data = data.get("cookies", [data])
    if not (isinstance(data, list) and all(isinstance(each, dict) for each in data)):
        raise _refusal(f"The JSON is not a list of cookies. Give {_FORMS}.")
    for each in data:
        # Browsers keep cookies without a name, which libcurl cannot.
        if each.get("name") != "":
            yield cookie_from(each, site)


def cookie_from(given: Mapping[str, Any], site: str) -> Cookie:
    """By the names that Chromium, Playwright, Selenium and Firefox's Cookie Quick Manager use."""
    fields = {name.lower(): value for name, value in given.items() if isinstance(value, str | int | float)}

    def first(*names: str) -> str:
        return next((str(fields[name]) for name in names if name in fields), "")

    name, value, path = first("name", "name raw"), first("value", "content raw"), first("path", "path raw")
    domain = first("domain", "host", "host raw", "url").strip().lower() or site
    with suppress(ValueError):
        domain = urlsplit(domain).hostname or "" if "://" in domain else domain
        domain = (
            domain
            # Punycode takes time with the square of the length.
            if domain.isascii() or len(domain) > 253
            else "." * domain.startswith(".") + domain.strip(".").encode("idna").decode()
        )
    if not name.strip() or not fields.keys() & {"value", "content raw"} or not _DOMAIN.fullmatch(domain):
        raise _refusal(f"One of the cookies lacks a name, a value or a domain. Give {_FORMS}.")
    host_only = first("hostonly", "this domain only raw").lower()
    return Cookie(
        name=name.strip(),
        value=value,
        domain=domain.lstrip(".").strip("[]"),
        subdomains=host_only == "false" if host_only else domain.startswith("."),
        path=path if path.startswith("/") else "/",
        secure=first("secure", "send for raw").lower() in ("true", "1"),
        expires=0 if fields.get("session") is True else _seconds(first(*_EXPIRY)),
    )


def is_sound(cookie: Cookie) -> bool:
    """Whether it can stand in a header."""
    return "=" not in cookie.name and not _SPOILS_A_VALUE.search(cookie.name + cookie.value + cookie.path)


def _seconds(expiry: str) -> int:
    with suppress(ValueError, OverflowError):
        seconds = float(expiry)
        # Firefox counts in milliseconds.
        return int(min(max(seconds / 1000 if seconds > _LATEST else seconds, 0), _LATEST))
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(expiry)
        return int(min(max(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), 1), _LATEST))
    if expiry.lower() in ("", "session"):
        return 0
    raise _refusal("The expiry of one of the cookies cannot be read. Export them again, without editing.")


def _refusal(message: str) -> Invalid:
    return Invalid(message, field="cookies")
