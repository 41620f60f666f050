"""Rewriting the URLs in HTML, leaving every other character as it is.

A parser would write the page out in its own way, so this finds tags as the HTML tokenizer does. Most
tags need no change, and one regular expression passes over them without a step in Python.
"""

import html
import re
from functools import cache

from digital_asset_store.replay.rewrite_scripts import rewrite_handler, rewrite_import_map, rewrite_script
from digital_asset_store.replay.rewrite_urls import (
    UrlRewriter,
    backslashes_as_slashes,
    rewrite_css,
    rewrite_spans,
)
from harvestry_common.links.html import URL_ATTRIBUTES, Role, refresh_spans, srcset_spans
from harvestry_common.links.scripts import looks_like_requisite

_FLAGS = re.ASCII | re.DOTALL | re.VERBOSE
_DEEPEST_SHORTCUT = 6
_DEEPEST_SRCDOC = 5

# A rewritten file fails its integrity check, and a path that escapes the prefix needs its Referer.
_DROPPED = {"integrity", "referrerpolicy"}
_POLICIES = {
    "content-security-policy",
    "content-security-policy-report-only",
    "referrer-policy",
    "set-cookie",
}
_RAW_TEXT = {
    name: re.compile(rf"</{name}[\s/>]", re.IGNORECASE | re.ASCII)
    for name in ("script", "style", "textarea", "title", "xmp")
}
_WATCHED = {name for names in URL_ATTRIBUTES.values() for name in names} | _DROPPED | {"style", "srcdoc"}

_VALUE = r""" "[^"]*+"?+ | '[^']*+'?+ | [^\s>]*+ """
_TAG_NAME = re.compile(r"<([A-Za-z][^\s/>]*+)", _FLAGS)
_ATTRIBUTE = re.compile(rf"[\s/]*+ ([^\s/>][^\s/>=]*+) (?: \s*+ = \s*+ ((?>{_VALUE})) )?", _FLAGS)
_TAG_END = re.compile(r"[\s/]*+>", _FLAGS)
_REST_OF_TAG = rf"(?: [^>=]++ | = \s*+ (?>{_VALUE}) )*+ >"
_OPENING = re.compile(
    rf"""(?:\xef\xbb\xbf|\ufeff)? (?: \s*+ < (?>
        !--(?: -?> | .*?--!?> ) | (?!!--)[!?][^>]*+> | (?:html|head|meta)(?=[\s/>]) {_REST_OF_TAG}
    )){{0,200}}+""",
    _FLAGS | re.IGNORECASE,
)
_XML_OPENING = re.compile(
    r"""(?: [^<]++ | <!--.*?(?:-->|\Z) | <[!?][^<>]*+ )*+
        <[\w:]++ (?: [^>"']++ | "[^"]*+" | '[^']*+' )*+ >""",
    _FLAGS,
)
_CODE = re.compile(r"|module|[\w/.-]*(?:java|ecma|j)script.*", re.DOTALL)
_REFERENCE = re.compile(r"&(?:#[0-9]{1,7};?|#[xX][0-9a-fA-F]{1,6};?|[a-zA-Z]{2,8};)")
_STRUCTURAL = re.compile(r"[A-Za-z0-9/:.\\]")
_ASCII_BUT_AMPERSAND = re.compile(r"[ -%'-~]")
_ELSEWHERE = re.compile(r"(?:https?:)?//\S+", re.ASCII)
_STRUCTURAL_OR_QUOTE = re.compile(r"""[A-Za-z0-9/:.\\"'(),]""")


@cache
def _unchanging(depth: int | None) -> re.Pattern[str]:
    """Matches a stretch of text, comments and plainly written tags that hold nothing to rewrite."""
    relative = "(?!)"
    if depth is not None:
        relative = rf"""(?:\.\./){{0,{depth}}} (?:[\w-]++[./]?){{0,32}} (?:[?\#][^"]*+)?"""
    special = "|".join([*_RAW_TEXT, "base", "meta"])
    watched = "|".join(sorted(_WATCHED))
    return re.compile(
        rf"""(?: [^<]*+ < (?>
              /[^>]*+>
            | (?!(?:{special})[\s/>]) [a-z][a-z0-9]*+ (?>(?: \s++ (?>
                  class="[^"]*+" | (?:href|src)="{relative}"
                  | (?!(?:{watched})=|on|data-[a-z0-9-]*+="[^"]*?//) [a-z0-9:-]++="[^"]*+"
              )){{0,32}}) \s*+ /?>
            | !--(?: -?> | .*?(?:--!?>|\Z) )
            | [!?][^>]*+>
            | (?![A-Za-z/!?])
        )){{0,500}} [^<]*+""",
        _FLAGS,
    )


def rewrite_html(page: str, urls: UrlRewriter, *, xml: bool = False) -> str:
    pieces: list[str] = []
    done = at = 0
    based = False
    while True:
        depth = None if urls.depth is None else min(urls.depth, _DEEPEST_SHORTCUT)
        passed = _unchanging(depth).match(page, at)
        assert passed
        if not (opening := _TAG_NAME.match(page, passed.end())):
            if passed.end() == at:
                break
            at = passed.end()
            continue

        tag, at = opening[1].lower(), opening.end()
        attributes = []
        while attribute := _ATTRIBUTE.match(page, at):
            attributes.append(attribute)
            at = attribute.end()
        if not (closing := _TAG_END.match(page, at)):
            break
        at = closing.end()

        refresh = tag == "meta" and any(_says(found, "http-equiv") == "refresh" for found in attributes)
        for attribute in attributes:
            name, (quote, value) = attribute[1].lower(), _value_of(attribute)
            if name in _DROPPED or (tag == "meta" and _sets_policy(attribute)):
                pieces += page[done : attribute.start()], " " if page[attribute.end()] not in " >" else ""
                done = attribute.end()
                continue
            if tag == "base" and name == "href" and not based and attribute[2] is not None:
                based, changed = True, urls.rebase(_plain_url(value))
            else:
                changed = _rewritten(tag, name, value, quote, urls, refresh) if value else value
            if changed != value:
                pieces += page[done : attribute.start(2)], quote, changed, quote
                done = attribute.end(2)

        # `<title/>` and `<style/>` are empty in SVG, but HTML never lets a script close itself.
        if tag in _RAW_TEXT and not (closing[0].endswith("/>") and (xml or tag != "script")):
            ending = _RAW_TEXT[tag].search(page, at)
            end = ending.start() if ending else len(page)
            if tag in ("style", "script"):
                kind = "".join(_says(found, "type") for found in attributes)
                pieces += page[done:at], _content(tag, kind, page[at:end], urls)
                done = end
            at = end
    return "".join([*pieces, page[done:]])


def with_shim(page: str, source: str, *, xml: bool) -> str:
    """The shim goes before all that could run, and after what declares the character set."""
    if not xml:
        opening = _OPENING.match(page)
        assert opening
        return f'{opening[0]}<script src="{source}"></script>{page[opening.end() :]}'
    root = _XML_OPENING.match(page)
    if not root or root[0].endswith("/>"):
        return page
    return f'{root[0]}<script xmlns="http://www.w3.org/1999/xhtml" src="{source}"/>{page[root.end() :]}'


def _content(tag: str, kind: str, text: str, urls: UrlRewriter) -> str:
    if tag == "style":
        return rewrite_css(text, urls)
    if kind == "importmap":
        return rewrite_import_map(text, urls)
    return rewrite_script(text, urls) if text and _CODE.fullmatch(kind) else text


def _value_of(attribute: re.Match[str]) -> tuple[str, str]:
    """Its quote, if any, and what is inside."""
    value = attribute[2] or ""
    return (value[0], value[1:-1]) if value[:1] in ("'", '"') else ("", value)


def _says(attribute: re.Match[str], name: str) -> str:
    return _value_of(attribute)[1].strip().lower() if attribute[1].lower() == name else ""


def _sets_policy(attribute: re.Match[str]) -> bool:
    """Without this attribute, its `meta` does nothing."""
    return _says(attribute, "http-equiv") in _POLICIES or _says(attribute, "name") == "referrer"


def _rewritten(tag: str, name: str, value: str, quote: str, urls: UrlRewriter, refresh: bool) -> str:
    if name.startswith("on") and name != "on":
        return rewrite_handler(value)
    role = URL_ATTRIBUTES[tag].get(name) if tag in URL_ATTRIBUTES else None
    if role and value[:11].lower() == "javascript:":
        return value[:11] + rewrite_handler(value[11:], is_url=True)
    if not role and name.startswith("data-") and "//" in value:
        # A script that loads pictures late keeps them in attributes of its own choosing.
        if value.startswith("url("):
            name = "style"
        elif name.endswith("set") and _ELSEWHERE.match(value):
            role = Role.SRCSET
        elif _ELSEWHERE.fullmatch(value) and looks_like_requisite(value):
            role = Role.EMBED
    inline = name == "srcdoc" and bool(quote) and urls.nesting < _DEEPEST_SRCDOC
    if inline or name == "style" or role is Role.SRCSET or (refresh and name == "content"):
        plain = _unescaped(value, _ASCII_BUT_AMPERSAND if inline else _STRUCTURAL_OR_QUOTE)
        if inline:
            changed = rewrite_html(plain, urls.nested())
            if urls.shim:
                changed = with_shim(changed, urls.shim, xml=False)
        elif name == "style":
            changed = rewrite_css(plain, urls)
        else:
            changed = rewrite_spans(
                plain, srcset_spans(plain) if role else refresh_spans(plain), urls.rewrite
            )
        if changed == plain:
            return value
        return changed.replace(quote, html.escape(quote)) if quote else changed
    if role or (tag == "base" and name == "href"):
        plain = _plain_url(value)
        changed = urls.rewrite(plain)
        return value if changed == plain else changed
    return value


def _plain_url(value: str) -> str:
    return backslashes_as_slashes(_unescaped(value, _STRUCTURAL))


def _unescaped(value: str, wanted: re.Pattern[str]) -> str:
    """Resolve only the character references that hide the shape of a URL. Others suit any character set."""

    def resolved(reference: re.Match[str]) -> str:
        character = html.unescape(reference[0])
        return character if wanted.fullmatch(character) else reference[0]

    return _REFERENCE.sub(resolved, value) if "&" in value else value
