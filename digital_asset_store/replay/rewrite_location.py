"""Passing through the shim what it cannot replace in a browser: `location`, `top`, `import()` and `eval()`.

An expression is only ever wrapped in a call: `a.location` becomes `__harvestry(a).location`. The shim hands
back whatever is not a window, document or location, so a script's own things of those names are unaffected,
as are its scopes and the identity of `window`. Whatever might be a declaration is left as it is.
"""

import json
import re
from collections.abc import Iterator

from digital_asset_store.replay.script_outline import BEFORE_A_VALUE, WORD, Outline

SHIM = "__harvestry"

Wrapping = tuple[int, int, str, str]
"""A span, with what goes before and after it."""

_NAMES = ("location", "top", "postMessage", "import", "eval")
# Each starts with a plain word, which is searched for many times faster than a choice of words.
_MENTIONS = [re.compile(rf"{name}(?<![\w$#]{name})(?![\w$\x80-\xff\\])") for name in _NAMES]
_WINDOWS = (b"window", b"self", b"parent", b"globalThis", b"contentWindow", b"defaultView")
_NOT_A_RECEIVER = (b"super", b"import", b"function", b"async", b"port")

_MEMBER = re.compile(rb"\s*+(?:\.(?!\.)|\?\.|\[)")
_COMPARED = re.compile(rb"\s*+[=!]=")
_JOINED = re.compile(rb"\s*+\+(?![+=])")
_CHANGED = re.compile(rb"\s*+(?:=(?!=)|\+\+|--|(?:[-+*/%&|^]|\*\*|<<|>>>?|&&|\|\||\?\?)=|\()")
_MEASURED = re.compile(rb"\s*+(?:[-+*/%<>(]|=(?!=))")
_LISTED = re.compile(rb"\s*+[,)]")
_BODY = re.compile(rb"\s*+(?:\{|=>)")
_CALL = re.compile(rb"\s*+\((?!\s*+(?:\)|\.\.\.))")
_META_URL = re.compile(rb"\.meta\.url(?![\w$])")
_TAKEN_APART = re.compile(
    rb"\s*+[,:}](?:(?<=\})|[^{}]{0,300}+\})\s*+=\s*+([\w$.]++)(?=[ \t]*+(?:[;,)}]|\s++[\w$}]|\s*+\Z))"
)


def rewrite_location(script: str, *, url: str = "", read_as: str = "") -> str:
    """`url` is that of a script in a file of its own. `read_as` is the same script without its escapes."""
    text = read_as or script
    mentions = [found for pattern in _MENTIONS for found in pattern.finditer(text)]
    if not mentions or not (outline := Outline(text)).is_sound:
        return script
    insertions: list[tuple[int, int, int, str]] = []
    for start, end, before, after in {each for found in mentions for each in _wrappings(outline, found, url)}:
        # Where two meet, the wider goes outside.
        insertions += (start, 1, -end, before), (end, 0, -start, after)
    pieces: list[str] = []
    done = 0
    for at, _, _, inserted in sorted(insertions):
        at = max(at, done)
        # Past the padding, so that an escape is not split.
        while read_as[at : at + 1] == " " != script[at]:
            at += 1
        pieces += script[done:at], inserted
        done = at
    return "".join([*pieces, script[done:]])


def _wrappings(outline: Outline, mention: re.Match[str], url: str) -> Iterator[Wrapping]:
    code, name, (start, end) = outline.code, mention[0], mention.span()
    if code[start] != ord(name[0]):
        if name == "location" and code[start - 2 : end + 2] == b'[""""""""""]':
            yield from _receiver(outline, outline.end_before(start - 2))
        return
    if start and code[start - 1] in WORD:
        return
    if outline.follows_a_dot(start):
        dot = outline.end_before(start) - 1
        owner = outline.end_before(dot - code.endswith(b"?", 0, dot))
        # A minifier gives the window any name, so only a use as a number shows that a `top` is not its.
        is_likely = name in ("location", "postMessage") or (name == "top" and not _MEASURED.match(code, end))
        if is_likely or (name != "import" and outline.word_ending(owner) in _WINDOWS):
            yield from _receiver(outline, owner)
    elif name in ("import", "eval"):
        yield from _loading(outline, name, start, end, url)
    elif name != "postMessage" and _is_read(outline, name, start, end):
        yield start, end, f"{SHIM}.of(", ")"
    elif name == "location" and (source := _TAKEN_APART.match(code, end)):
        yield *source.span(1), f"{SHIM}(", ")"


def _loading(outline: Outline, name: str, start: int, end: int, url: str) -> Iterator[Wrapping]:
    code = outline.code
    if name == "import" and (meta := _META_URL.match(code, end)):
        if not _CHANGED.match(code, meta.end()):
            yield start, meta.end(), f"{SHIM}.original(", ")"
    elif call := _CALL.match(code, end):
        closing = outline.closing_around(call.end(), farthest=len(code))
        first = outline.closing_around(call.end(), or_comma=True, farthest=len(code))
        if first and closing and not _BODY.match(code, closing + 1):
            if name == "eval":
                yield call.end(), first, f"{SHIM}.script(", ")"
            else:
                yield call.end(), first, f"{SHIM}.module(", f",{json.dumps(url)})" if url else ")"


def _is_read(outline: Outline, name: str, start: int, end: int) -> bool:
    """Whether a bare name is certainly a value here, and neither declared nor assigned to."""
    code, before = outline.code, outline.end_before(start)
    word = outline.word_ending(before)
    if word in (b"new", b"var", b"let", b"const", b"get", b"set", b"static", b"as", b"break", b"continue"):
        return False
    if _MEMBER.match(code, end):
        # After a line break, a bracket may start a statement or a class's member.
        return b"\n" not in code[end : end + 2] or not code[end : end + 200].lstrip().startswith(b"[")
    if _CHANGED.match(code, end) or word == b"delete" or code.endswith((b"++", b"--"), 0, before):
        return False
    if word == b"typeof":
        return False
    if _COMPARED.match(code, end) or code.endswith((b"==", b"!="), 0, before):
        return True
    if name == "top" and _MEASURED.match(code, end):
        return False
    if _JOINED.match(code, end) or code.endswith((b"=", b"=>", b"+", b"||", b"&&", b"?"), 0, before):
        return True
    if word == b"return":
        return b"\n" not in code[before:start]
    if not (code.endswith((b"(", b",", b":"), 0, before) and _LISTED.match(code, end)):
        return False
    opening, closing = outline.opening_around(start), outline.closing_around(end)
    if opening is None or closing is None or code[opening] != ord("("):
        return False
    return not (outline.opens_a_condition(opening) or _BODY.match(code, closing + 1))


def _receiver(outline: Outline, end: int) -> Iterator[Wrapping]:
    """Wraps the chain of names, calls and subscripts that ends here, if its start is beyond doubt."""
    start = None if outline.is_spent(0) else _chain_start(outline, end)
    if start is None or outline.is_spent(end - start) or outline.word_ending(end) in _NOT_A_RECEIVER:
        return
    chain = outline.code[start:end]
    if chain.startswith(SHIM.encode()) or outline.word_ending(outline.end_before(start)) == b"new":
        return
    if b"?." not in chain or outline.code.startswith(b"?.", end):
        yield start, end, f"{SHIM}(", ")"


def _chain_start(outline: Outline, end: int) -> int | None:
    code, group = outline.code, None
    for _ in range(32):
        if word := outline.word_ending(end):
            start = end - len(word)
            if not outline.follows_a_dot(start):
                if word in BEFORE_A_VALUE or word in _NOT_A_RECEIVER or word[:1] in b"#0123456789":
                    return None
                return start
            dot = outline.end_before(start) - 1
            end, group = outline.end_before(dot - code.endswith(b"?", 0, dot)), None
        elif code.endswith((b")", b"]"), 0, end):
            group = outline.opening_around(end - 1)
            if group is None or outline.opens_a_condition(group):
                return None
            end = outline.end_before(group)
        else:
            return group if end and code[end - 1] in b"=(,[:?&|!+;{" else None
    return None
