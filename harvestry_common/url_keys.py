"""The key under which a URL is indexed: its SURT form, as the Wayback family of tools writes it.

Spellings of one address share a key. The scheme, user, a leading `www`, a default port, case, a trailing
slash, the order of parameters, session ids and the fragment are all ignored.
"""

import re
import socket
from contextlib import suppress
from functools import lru_cache
from urllib.parse import quote_from_bytes, unquote_to_bytes

_PARTS = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*):(?://([^/?#]*))?([^?#]*)(?:\?([^#]*))?")
_REPEATED_SCHEME = re.compile(r"\A(?:https?://)+(?=https?://)")
_NEEDS_ESCAPING = re.compile(r"[^!-$&-~]")
_ESCAPE = re.compile(rb"%[0-9A-Fa-f]{2}")
_UNESCAPED = bytes(byte for byte in range(0x21, 0x7F) if byte not in b"#%")
_WWW = re.compile(r"\Awww\d*\.")
_NUMERIC_HOST = re.compile(r"[0-9]+(?:\.[0-9]+){1,3}")
_DEFAULT_PORTS = {"http": "80", "https": "443"}
_LONGEST_NAME = 1024
_BREAKS = dict.fromkeys(b"\t\r\n")

_PATH_SESSIONS = [re.compile(r"\((?:[a-z]\([0-9a-z]{24}\))+\)"), re.compile(r"\([0-9a-z]{24}\)")]
_QUERY_SESSIONS = [
    re.compile(rf"{parameter}(?:&|\Z)")
    for parameter in (
        "jsessionid=[0-9a-z]{32}",
        "phpsessid=[0-9a-z]{32}",
        "sid=[0-9a-z]{32}",
        "aspsessionid[a-z]{8}=[a-z]{24}",
        "cfid=(?:(?!cfid=)[^&])+&cftoken=[^&]+",
    )
]


def url_key(url: str) -> str:
    """`http://www.Example.com/a/?c=1&b=2` gives `com,example)/a?b=2&c=1`. Never raises; holds no space."""
    url = url.strip(" \t\r\n\f\v")
    if not url.isprintable():
        url = url.translate(_BREAKS)
    if not url:
        return "-"
    if "://http" in url:
        url = _REPEATED_SCHEME.sub("", url)
    parts = _PARTS.match(url) or _PARTS.match(f"http://{url}")
    assert parts
    scheme, authority, path, query = parts.groups("")
    if not authority and path and scheme.startswith("http"):
        authority, _, rest = path.lstrip("/").partition("/")
        path = f"/{rest}"

    host_key = _host_key if len(authority) > _LONGEST_NAME else _remembered_host_key
    host = host_key(scheme.lower(), authority)
    path = _escaped_once(path)
    if host:
        path = _resolved(path)
    if ".aspx" in path:
        path = _without_path_session(path)
    if len(path) > 1:
        path = path.removesuffix("/")
    query = query and _query_key(query)
    if query:
        path = f"{path or '/'}?{query}"
    return f"{host}){path}" if host else f"{scheme}:{path}"


def _host_key(scheme: str, authority: str) -> str:
    place = authority.rpartition("@")[2].rstrip(":")
    if place.startswith("["):
        name, _, port = place[1:].partition("]")
        port = port.removeprefix(":")
    else:
        name, _, port = place.partition(":")
    raw = _unescaped(name)
    # No real name is so long, and Punycode takes time with the square of the length.
    if not raw.isascii() and len(raw) <= _LONGEST_NAME:
        with suppress(UnicodeError):
            raw = raw.decode("utf-8", "ignore").encode("idna")
    name = quote_from_bytes(raw.replace(b"..", b".").strip(b"."), _UNESCAPED).lower()
    if name.isdigit() and len(name) < 40:
        name = socket.inet_ntoa((int(name) & 0xFFFFFFFF).to_bytes(4))
    elif _NUMERIC_HOST.fullmatch(name):
        with suppress(OSError):
            name = socket.inet_ntoa(socket.inet_aton(name))
    key = ",".join(reversed(_WWW.sub("", name).split(".")))
    port = _escaped_once(port.lstrip("0"))
    return f"{key}:{port}" if key and port and port != _DEFAULT_PORTS.get(scheme) else key


_remembered_host_key = lru_cache(maxsize=4096)(_host_key)


def _unescaped(text: str) -> bytes:
    """Undo percent-encoding until none is left."""
    raw = unquote_to_bytes(text.encode("utf-8", "surrogatepass"))
    if not _ESCAPE.search(raw):
        return raw
    # One pass with a stack: decoding again and again would take quadratic time on `%252525...`.
    done = bytearray()
    for byte in raw:
        done.append(byte)
        while _ESCAPE.fullmatch(done[-3:]):
            done[-3:] = [int(done[-2:], 16)]
    return bytes(done)


def _escaped_once(text: str) -> str:
    if _NEEDS_ESCAPING.search(text):
        text = quote_from_bytes(_unescaped(text), _UNESCAPED)
    return text.lower()


def _resolved(path: str) -> str:
    if "/." not in path and "//" not in path:
        return path or "/"
    kept: list[str] = []
    for segment in path.split("/")[1:]:
        if segment == ".." and kept:
            kept.pop()
        elif segment != ".":
            kept.append(segment)
    return "/" + "/".join(filter(None, kept))


def _without_path_session(path: str) -> str:
    """ASP.NET keeps its session in a folder name when it has no cookie."""
    for session in _PATH_SESSIONS:
        page = path.rfind(".aspx")
        folders = path[: page - 1].split("/")
        for at in range(len(folders) - 2, 0, -1):
            if session.fullmatch(folders[at]):
                path = "/".join(folders[:at] + folders[at + 1 :]) + path[page - 1 :]
                break
    return path


def _query_key(query: str) -> str:
    query = _escaped_once(query)
    if "id" in query:
        for session in _QUERY_SESSIONS:
            if found := list(session.finditer(query)):
                query = query[: found[-1].start()] + query[found[-1].end() :]
    return "&".join(sorted(query.split("&"), key=lambda parameter: parameter.partition("=")))
