"""URLs in scripts and JSON: the modules that are imported, and the strings that look like addresses."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from harvestry_common.urls import MAX_URL_LENGTH

MAX_JSON_CHARACTERS = 1024 * 1024
"""Of an import map or web manifest. Parsed JSON takes many times the memory of its text."""
URL_SPECIFIERS = ("/", "./", "../", "http://", "https://")
"""How a module's specifier starts, unless it is a name for an import map."""

_REQUISITES = (
    "apng|avif|bmp|css|cur|eot|geojson|gif|glb|gltf|ico|jpe?g|js|json|m3u8|m4a|m4v|mjs|mov|mp3|mp4|oga|ogg|ogv|"
    "opus|otf|png|svg|swf|ttf|vtt|wasm|wav|webm|webmanifest|webp|woff2?"
)
_PAGES = r"s?html?|xhtml|php|aspx?|jsp|cfm|cgi|pdf|xml|docx?|xlsx?|pptx?|od[tsp]|epub|csv|zip"
_REQUISITE = re.compile(rf"[^?#]*[^/?#]\.(?:{_REQUISITES})(?:[?#]|\Z)", re.IGNORECASE)
_FILE = re.compile(
    rf"(?:\.\.?/)*+(?:\w|%[0-9a-f]{{2}})[^?#:]*(?<!/)\.(?:{_REQUISITES}|{_PAGES})(?:[?#]|\Z)", re.IGNORECASE
)
_FROM_HOST = re.compile(
    r"(?:https?://[\w-]++(?:\.[\w-]++)*+|//[\w-]++(?:\.[\w-]++)++)(?::\d++)?(?:[/?#]|\Z)", re.IGNORECASE
)
_FROM_ROOT = re.compile(r"/(?:[\w~-]|[@.](?=\w)|%[0-9A-F])(?:/\w|[\w.~%-]++(?:[/?#]|\Z))")
_NOT_IN_A_URL = re.compile(r"""[\s"'`<>{}\\^|*]|\$[\d(]|%[sd](?![0-9a-fA-F])|/:|[=&?+,_-]\Z""")
_NAMESPACE = re.compile(r"https?://(?:www\.w3\.org|schema\.org|purl\.org|ogp\.me|ns\.adobe\.com)\b")
_NAME_IN_CODE = re.compile(r"[A-Z][^/]*\.js|[\w.]*\.(?:prototype|fn|[A-Z]\w*+)\.[\w.]++")

# The closing quote is left unread, so that an apostrophe in a comment cannot put the search out of step.
_STRING = re.compile(r"""["'`] ( [^\s"'`./]{0,300}+ [./] [^\s"'`]{1,2000}+ ) (?=["'`])""", re.VERBOSE)
# Styles and markup that a script writes, where a URL may stand without quotes of its own.
_UNQUOTED = [
    re.compile(r"""url\( ([^\s"'`()]{1,2000}+) \)""", re.VERBOSE),
    re.compile(r"""src=(?<=\ssrc=) ([^\s"'`<>;(]{1,2000}+) (?=[\s>])""", re.VERBOSE),
    re.compile(r"""href=(?<=\shref=) ([^\s"'`<>;(]{1,2000}+) (?=[\s>])""", re.VERBOSE),
]
_SRCSET = re.compile(r"""srcset"?[=:]\\?["']([^"'\\]{1,10000}+)""")
_FETCHED = re.compile(r"""fetch\(\s*+["'`]([\w./][^\s"'`$\\]{0,2000}+)["'`]\s*+\)""")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|\\*+(/))")
# Replay reads a byte as a character, so those beyond ASCII are neither spaces nor signs.
_SPECIFIER = r"""["'`]((?a:[^\s"'`$\\]{1,2000}+))["'`]"""
_NAMES = r"(?: \* \s*+ (?:as\s++[\w$\x80-\xff]++\s++)? | \{ [^{}]{0,20000}+ \} \s*+ )"
# Each starts with a plain word, which is searched for many times faster than a choice of words.
_IMPORTS = [
    re.compile(rf"{word}(?<![\w$.]{word}) \s*+ {rest}", re.VERBOSE)
    for word, rest in (
        ("import", rf"(?: (?:[\w$\x80-\xff]{{1,200}}+ [\s,]++)? {_NAMES}? from \s*+ )? {_SPECIFIER}"),
        ("import", rf"\( \s*+ (?:/\*[^*]{{0,200}}+\*/\s*+)? {_SPECIFIER} \s*+ [,)]"),
        ("export", rf"{_NAMES} from \s*+ {_SPECIFIER}"),
    )
]
_BESIDE_THE_MODULE = re.compile(rf"URL\(\s*+{_SPECIFIER}\s*+,\s*+import\.meta\.url")
_FOR_A_WORKER = re.compile(r"""importScripts\(((?:\s*+["'][^\s"'\\]{1,2000}+["']\s*+,?){1,100}+)\s*+\)""")
_COMMENT_LINE = re.compile(r"\n[ \t]*+(?://|\*|/\*(?![^\n]*\*/))[^\n]*+\Z")


def import_spans(script: str) -> list[tuple[int, int]]:
    """Where the specifiers of `import` and `export … from` are."""
    spans = {
        found.span(1)
        for pattern in _IMPORTS
        for found in pattern.finditer(script)
        if not _COMMENT_LINE.search(script, max(0, found.start() - 200), found.start())
    }
    return sorted(spans)


def module_links(script: str, import_map: Mapping[str, str] | None = None) -> Iterator[str]:
    """What a module or worker loads, relative to itself. A name such as `lib/a.js` needs an import map."""
    for start, end in import_spans(script):
        specifier = script[start:end]
        if specifier.startswith(URL_SPECIFIERS):
            yield specifier
        elif import_map:
            folders = (specifier[: at + 1] for at in reversed(range(len(specifier))) if specifier[at] == "/")
            if folder := next((each for each in folders if each in import_map), None):
                yield import_map[folder] + specifier[len(folder) :]
    yield from (link for link in _BESIDE_THE_MODULE.findall(script) if not link.endswith(("/", ".")))
    for arguments in _FOR_A_WORKER.findall(script):
        yield from re.findall(_SPECIFIER, arguments)


def import_map_entries(text: str) -> list[tuple[str, str]]:
    """Each name and its URL, those of `scopes` included."""
    content = _object(text)
    scopes = content.get("scopes")
    maps = [*(scopes.values() if isinstance(scopes, dict) else ()), content.get("imports")]
    entries = (entry for each in maps if isinstance(each, dict) for entry in each.items())
    return [(name, url) for name, url in entries if isinstance(url, str) and len(url) <= MAX_URL_LENGTH]


def manifest_links(text: str) -> list[str]:
    """The pictures of a web manifest. Nothing for other JSON."""
    content = _object(text) if '"icons"' in text or '"screenshots"' in text else {}
    pictures = objects_in(content.get("icons")) + objects_in(content.get("screenshots"))
    pictures += [
        icon for each in objects_in(content.get("shortcuts")) for icon in objects_in(each.get("icons"))
    ]
    return [source for each in pictures if isinstance(source := each.get("src"), str)]


def _object(text: str) -> dict[str, Any]:
    try:
        content = json.loads(text) if len(text) <= MAX_JSON_CHARACTERS else None
    except (ValueError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}


def objects_in(value: object) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def likely_links(script: str) -> Iterable[str]:
    """The strings of a script or of JSON that look like whole URLs."""
    strings = _STRING.findall(script)
    for pattern in _UNQUOTED:
        strings += pattern.findall(script)
    strings += [url.rstrip(",") for srcset in _SRCSET.findall(script) for url in srcset.split()]
    plain = (_unescaped(each) if "\\" in each else each for each in dict.fromkeys(strings))
    return dict.fromkeys([*filter(looks_like_url, plain), *_FETCHED.findall(script)])


def _unescaped(string: str) -> str:
    # A last backslash belongs to the quote, in markup or JSON inside a string.
    text = _ESCAPE.sub(lambda found: found[3] or chr(int(found[1] or found[2], 16)), string.rstrip("\\"))
    # An emoji is escaped as two halves.
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def looks_like_url(text: str) -> bool:
    """Not `text/html`, `Shop.com`, `Node.js`, `/g`, `/item/{id}` or `/search?q=`."""
    if len(text) > 2000:
        return False
    if not (_FILE.match(text) or _FROM_ROOT.match(text) or _FROM_HOST.match(text)):
        return False
    return not (_NOT_IN_A_URL.search(text) or _NAMESPACE.match(text) or _NAME_IN_CODE.fullmatch(text))


def looks_like_requisite(link: str) -> bool:
    """By its name, a picture, film, font, script or the like, and not a page."""
    return bool(_REQUISITE.match(link))
